#include "cuda_backend/nccl/gpu_sharing.h"

#include <fmt/core.h>

#include <set>

namespace shardproof::cuda {

std::map<std::string, std::string> nccl_environment(const std::vector<Seat>& seats, int own) {
  std::set<std::string> machines;
  std::set<std::pair<std::string, std::string>> gpus;
  for (const Seat& seat : seats) {
    machines.insert(seat.machine);
    gpus.emplace(seat.machine, seat.gpu);
  }
  if (gpus.size() == seats.size()) return {};
  // The last two keep NCCL from probing for NVLink between machines, and from one fixed port.
  std::map<std::string, std::string> settings{{"NCCL_HOSTID", fmt::format("shardproof-{}", own)},
                                              {"NCCL_MNNVL_ENABLE", "0"},
                                              {"NCCL_RAS_ENABLE", "0"}};
  if (machines.size() == 1) settings.insert({{"NCCL_NET", "Socket"}, {"NCCL_SOCKET_IFNAME", "lo"}});
  return settings;
}

}  // namespace shardproof::cuda
