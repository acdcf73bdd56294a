#pragma once

#include <memory>
#include <string>
#include <vector>

#include "launch/rank/arguments.h"
#include "launch/rank/line.h"

namespace shardproof::launch {

// This process's place in its MPI job, from MPI_Init to MPI_Finalize.
class MpiWorld {
 public:
  MpiWorld();
  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;
  ~MpiWorld();

  int process() const { return process_; }
  int processes() const { return processes_; }
  // All processes call these two together. The first gives each one's text, which must be short.
  std::vector<std::string> all_gather(std::string text) const;
  std::unique_ptr<Line> connect(const RankArguments& arguments) const;

 private:
  int process_ = 0;
  int processes_ = 1;
};

// Throws unless an MPI call has succeeded.
void require_mpi(int status);

}  // namespace shardproof::launch
