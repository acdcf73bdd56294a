#pragma once

#include <cstdint>
#include <vector>

#include "ir/module.h"

namespace shardproof::runtime {

struct Block;

struct Statement {
  const Op* op = nullptr;
  // One for each of the op's regions.
  std::vector<Block> blocks;
  // The values that nothing reads once the op has finished.
  std::vector<ValueId> dying;
};

struct Block {
  const Region* region = nullptr;
  std::vector<Statement> statements;
  // The values that last until the block has yielded.
  std::vector<ValueId> dying;
};

// A function with its values' storage and lifetimes worked out, once for all ranks. Regions that
// never run at the same time share slots, so a branch for each rank costs the others nothing.
struct Program {
  explicit Program(const Function& source);

  const Function& function;
  Block body;
  // By ValueId.
  std::vector<uint32_t> slots;
  uint32_t slot_count = 0;
  bool has_loops = false;
};

}  // namespace shardproof::runtime
