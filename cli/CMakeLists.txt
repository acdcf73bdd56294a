file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(shardproof ${sources})
target_link_libraries(shardproof PRIVATE ir ir_text ir_passes sim launch verify_proof verify_parity verify_report
                                         CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads
                                         PkgConfig::YAML)
target_compile_definitions(shardproof PRIVATE SHARDPROOF_VERSION="${PROJECT_VERSION}")
set_target_properties(shardproof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(programs shardproof)
install(TARGETS shardproof)
