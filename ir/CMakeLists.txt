add_folder(ir . PUBLIC fmt::fmt PkgConfig::GMP)
file(GLOB core_sources CONFIGURE_DEPENDS arith/*.cpp ops/*.cpp)
target_sources(ir PRIVATE ${core_sources})

add_folder(ir_expand expand PUBLIC ir)
add_folder(ir_text text PUBLIC ir_expand)
add_folder(ir_passes passes PUBLIC ir)

# The library is built into the program, so that it needs no files at run time.
file(GLOB library_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/library/*.shard)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library_files})
foreach(path IN LISTS library_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND library_entries "{\"${name}\", R\"shard(${text})shard\"},\n")
endforeach()
configure_file(text/library.cpp.in library.cpp @ONLY)
target_sources(ir_text PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/library.cpp)
