add_folder(verify_smt smt PUBLIC ir PRIVATE PkgConfig::Z3 Threads::Threads)
add_folder(verify_proof proof PUBLIC sim verify_smt PRIVATE ir_text)
add_folder(verify_parity parity PUBLIC sim PRIVATE nlohmann_json::nlohmann_json)
add_folder(verify_report report PUBLIC sim PRIVATE ir_text nlohmann_json::nlohmann_json pugixml::pugixml)
