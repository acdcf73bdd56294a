add_folder(ir . PUBLIC fmt::fmt PkgConfig::GMP)
file(GLOB core_sources CONFIGURE_DEPENDS arith/*.cpp ops/*.cpp)
target_sources(ir PRIVATE ${core_sources})

add_folder(ir_text text PUBLIC ir)
add_folder(ir_passes passes PUBLIC ir)
