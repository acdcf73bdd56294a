# The device's logic needs no toolkit, so it is built and tested everywhere.
add_folder(gpu_device device PUBLIC runtime)

if(NOT SHARDPROOF_HAS_CUDA)
  return()
endif()

# The toolkit's headers and its runtime, which is static so that a program starts without it.
add_library(cuda_runtime INTERFACE)
target_include_directories(cuda_runtime SYSTEM INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
                                                         ${SHARDPROOF_CUBLAS_HEADERS})
target_link_libraries(cuda_runtime INTERFACE ${SHARDPROOF_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)

add_folder(cuda_device . PUBLIC runtime PRIVATE gpu_device cuda_runtime)
target_sources(cuda_device PRIVATE run_body.cu)
target_compile_options(cuda_device PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
cmake_path(GET SHARDPROOF_CUBLAS PARENT_PATH cublas_folder)
set_source_files_properties(cublas.cpp PROPERTIES COMPILE_DEFINITIONS
                            SHARDPROOF_CUBLAS_FOLDER="${cublas_folder}")

add_subdirectory(nccl)
