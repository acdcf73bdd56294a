add_folder(launch . PUBLIC sim ir_text Threads::Threads PRIVATE ir_passes cereal::cereal)
target_compile_definitions(launch PRIVATE SHARDPROOF_MPIEXEC="${MPIEXEC_EXECUTABLE}")
add_folder(launch_rank rank PUBLIC launch)

if(MPI_CXX_FOUND)
  add_library(launch_mpi STATIC mpi/mpi_wire.cpp mpi/relayed_line.cpp mpi/world.cpp)
  target_link_libraries(launch_mpi PUBLIC launch_rank PRIVATE MPI::MPI_CXX)
  add_backend_program(mpi mpi/main.cpp launch_mpi)
endif()
