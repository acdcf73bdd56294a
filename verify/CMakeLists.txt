add_folder(verify_smt smt PUBLIC ir PRIVATE PkgConfig::Z3 Threads::Threads)
add_folder(verify_proof proof PUBLIC sim verify_smt)
add_folder(verify_report report PUBLIC sim PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
