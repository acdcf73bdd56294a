#include "launch/mpi/world.h"

#include <mpi.h>

#include <array>
#include <exception>
#include <stdexcept>

#include "launch/mpi/relayed_line.h"

namespace shardproof::launch {

void require_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error("MPI failed: " + std::string(text.data(), length));
}

MpiWorld::MpiWorld() {
  int granted = 0;
  require_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted));
  require_mpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  require_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &process_));
  require_mpi(MPI_Comm_size(MPI_COMM_WORLD, &processes_));
}

// After an error the others would not join in.
MpiWorld::~MpiWorld() {
  if (std::uncaught_exceptions() == 0) MPI_Finalize();
}

std::vector<std::string> MpiWorld::all_gather(std::string text) const {
  constexpr size_t kSize = 256;
  text.resize(kSize - 1);
  std::string all(kSize * processes_, '\0');
  require_mpi(
      MPI_Allgather(text.c_str(), kSize, MPI_CHAR, all.data(), kSize, MPI_CHAR, MPI_COMM_WORLD));
  std::vector<std::string> texts;
  for (size_t start = 0; start < all.size(); start += kSize) texts.emplace_back(&all[start]);
  return texts;
}

std::unique_ptr<Line> MpiWorld::connect(const RankArguments& arguments) const {
  if (arguments.mode == RankArguments::Mode::kDirect)
    return std::make_unique<DirectLine>(arguments.address, process_);
  int granted = 0;
  require_mpi(MPI_Query_thread(&granted));
  if (granted < MPI_THREAD_MULTIPLE)
    throw std::runtime_error("this MPI was built without MPI_THREAD_MULTIPLE");
  if ((process_ == 0) == arguments.address.empty()) {
    throw std::runtime_error(
        "MPI does not see the job that started this process; try srun --mpi=pmix, or the mpirun of "
        "the MPI that shardproof was built with");
  }
  return relayed_line(*this, arguments.address);
}

}  // namespace shardproof::launch
