add_folder(runtime . PUBLIC ir)
target_link_libraries(runtime PRIVATE nlohmann_json::nlohmann_json)
