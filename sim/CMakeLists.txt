add_folder(sim . PUBLIC runtime)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/*.cpp)
target_sources(sim PRIVATE ${kernel_sources})
target_link_libraries(sim PRIVATE PkgConfig::CBLAS)
# GCC vectorises few of the kernels' loops at -O2.
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS
                            "-fno-math-errno;$<$<CONFIG:Release>:-O3>")
