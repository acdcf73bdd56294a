#pragma once

#include <map>
#include <string>
#include <vector>

namespace shardproof::cuda {

// Where a process runs.
struct Seat {
  std::string machine;
  // The PCI bus id, by which NCCL tells GPUs apart.
  std::string gpu;
};

// The environment that process `own` needs before its first NCCL call. NCCL refuses two ranks on
// one GPU, unless they seem to be on two machines; they then talk through sockets.
std::map<std::string, std::string> nccl_environment(const std::vector<Seat>& seats, int own);

}  // namespace shardproof::cuda
