set(nccl_hints ${NCCL_ROOT} $ENV{NCCL_ROOT} ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
find_path(SHARDPROOF_NCCL_HEADERS nccl.h HINTS ${nccl_hints} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
          PATH_SUFFIXES include)
find_library(SHARDPROOF_NCCL nccl HINTS ${nccl_hints} PATH_SUFFIXES lib)
if(NOT SHARDPROOF_NCCL_HEADERS OR NOT SHARDPROOF_NCCL)
  message(STATUS "No NCCL, so no --backend cuda; NCCL_ROOT says where it is")
  return()
endif()

# It does not link NCCL itself, so that the tests can give it a double.
add_library(nccl_wire STATIC gpu_sharing.cpp nccl_wire.cpp)
target_include_directories(nccl_wire SYSTEM PUBLIC ${SHARDPROOF_NCCL_HEADERS}
                                                   ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(nccl_wire PUBLIC runtime)

add_backend_program(cuda main.cpp launch_rank nccl_wire cuda_device cuda_runtime ${SHARDPROOF_NCCL})
if(MPI_CXX_FOUND)
  target_link_libraries(shardproof-cuda PRIVATE launch_mpi)
  target_compile_definitions(shardproof-cuda PRIVATE SHARDPROOF_HAS_MPI)
endif()
