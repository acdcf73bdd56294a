if(NOT SHARDPROOF_HAS_CUDA)
  return()
endif()

# The toolkit's headers and its runtime, which is static so that a program starts without it.
add_library(cuda_runtime INTERFACE)
target_include_directories(cuda_runtime SYSTEM INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
                                                         ${SHARDPROOF_CUBLAS_HEADERS})
target_link_libraries(cuda_runtime INTERFACE ${SHARDPROOF_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)

add_folder(cuda_device . PUBLIC runtime PRIVATE cuda_runtime)
