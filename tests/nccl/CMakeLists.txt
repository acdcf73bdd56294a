add_library(nccl_double OBJECT nccl_double.cpp post_box.cpp)
target_link_libraries(nccl_double PUBLIC nccl_wire)
set(doubles nccl_double toolkit_double host_gpu)

add_executable(nccl_double_tests double_test.cpp)
target_link_libraries(nccl_double_tests PRIVATE catch_main ${doubles})
add_test(NAME nccl_double COMMAND nccl_double_tests)

# The real `shardproof-cuda` on both doubles, which tests/cli/test_backends.py runs.
add_executable(doubled_cuda_program doubled_program.cpp)
target_link_libraries(doubled_cuda_program PRIVATE cuda_program ${doubles})
set_target_properties(doubled_cuda_program PROPERTIES OUTPUT_NAME shardproof-cuda ENABLE_EXPORTS ON)
