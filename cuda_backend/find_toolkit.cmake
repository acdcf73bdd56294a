# Enables the CUDA language and sets SHARDPROOF_HAS_CUDA, if there is a toolkit that works.
if(NOT DEFINED CMAKE_CUDA_COMPILER)
  find_program(SHARDPROOF_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
               PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT DEFINED ENV{CUDACXX} AND SHARDPROOF_NVCC)
    set(ENV{CUDACXX} ${SHARDPROOF_NVCC})
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
if(NOT nvcc_banner MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
  message(STATUS "${CMAKE_CUDA_COMPILER} is passed over: C++20 needs CUDA 12 or later")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # The last one also leaves PTX, which the driver compiles for newer GPUs.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
# CMake knows this flag only from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)

find_library(SHARDPROOF_CUDART cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
# The toolkit's stubs folder has a cuBLAS too, which cannot run.
cmake_path(GET SHARDPROOF_CUDART PARENT_PATH toolkit_libraries)
find_library(SHARDPROOF_CUBLAS cublas HINTS ${toolkit_libraries})
find_path(SHARDPROOF_CUBLAS_HEADERS cublas_v2.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
if(SHARDPROOF_CUDART AND SHARDPROOF_CUBLAS AND SHARDPROOF_CUBLAS_HEADERS)
  set(SHARDPROOF_HAS_CUDA ON)
endif()
