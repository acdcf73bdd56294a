set(nccl_hints ${NCCL_ROOT} $ENV{NCCL_ROOT} ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
find_path(SHARDPROOF_NCCL_HEADERS nccl.h HINTS ${nccl_hints} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
          PATH_SUFFIXES include)
find_library(SHARDPROOF_NCCL nccl HINTS ${nccl_hints} PATH_SUFFIXES lib)
if(NOT SHARDPROOF_NCCL_HEADERS OR NOT SHARDPROOF_NCCL)
  message(STATUS "No NCCL, so no --backend cuda; NCCL_ROOT says where it is")
  return()
endif()

# Only the program itself links NCCL, so that the tests can give the rest a double.
add_library(nccl_wire STATIC gpu_sharing.cpp nccl_wire.cpp)
target_include_directories(nccl_wire SYSTEM PUBLIC ${SHARDPROOF_NCCL_HEADERS}
                                                   ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(nccl_wire PUBLIC runtime)

add_library(cuda_program OBJECT main.cpp)
target_link_libraries(cuda_program PUBLIC launch_rank nccl_wire cuda_device cuda_runtime)
if(MPI_CXX_FOUND)
  target_link_libraries(cuda_program PUBLIC launch_mpi)
  target_compile_definitions(cuda_program PRIVATE SHARDPROOF_HAS_MPI)
endif()

add_backend_program(cuda "" cuda_program nccl_wire ${SHARDPROOF_NCCL})
