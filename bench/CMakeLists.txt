add_executable(verify_bench verify_bench.cpp)
target_link_libraries(verify_bench PRIVATE ir_text verify_proof)

if(SHARDPROOF_HAS_CUDA)
  add_executable(cuda_bench cuda_bench.cpp)
  target_link_libraries(cuda_bench PRIVATE cuda_device)
endif()
