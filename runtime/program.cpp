#include "runtime/program.h"

#include <algorithm>

namespace shardproof::runtime {
namespace {

class Lifetimes {
 public:
  explicit Lifetimes(Program& program)
      : program_(program), lives_(program.function.values.size()) {}

  void lay_out(const Region& region, Block& block, uint32_t next_slot) {
    block.region = &region;
    block.statements.resize(region.ops.size());
    open_.push_back(&block.dying);
    define(region.arguments, next_slot);
    for (size_t i = 0; i < region.ops.size(); ++i) {
      const Op& op = region.ops[i];
      Statement& statement = block.statements[i];
      statement.op = &op;
      open_.back() = &statement.dying;
      program_.has_loops |= op.kind == OpKind::kFor;
      use_operands(op);
      define(op.results, next_slot);
      statement.blocks.resize(op.regions.size());
      for (size_t j = 0; j < op.regions.size(); ++j) {
        lay_out(op.regions[j], statement.blocks[j], next_slot);
      }
    }
    open_.back() = &block.dying;
    for (const ValueId value : region.yields) use(value);
    open_.pop_back();
  }

  void record_deaths() {
    for (ValueId value = 0; value < lives_.size(); ++value) {
      if (lives_[value].end != nullptr) lives_[value].end->push_back(value);
    }
  }

 private:
  struct Life {
    size_t depth = 0;
    std::vector<ValueId>* end = nullptr;
  };

  void define(const std::vector<ValueId>& values, uint32_t& next_slot) {
    for (const ValueId value : values) {
      lives_[value] = {open_.size() - 1, open_.back()};
      program_.slots[value] = next_slot++;
    }
    program_.slot_count = std::max(program_.slot_count, next_slot);
  }

  // A use in an inner region keeps the value until the op that holds that region has finished.
  void use(ValueId value) { lives_[value].end = open_.at(lives_[value].depth); }

  void use_operands(const Op& op) {
    for (const ValueId value : op.operands) use(value);
    for_each_read(op, [&](ValueId value) { use(value); });
  }

  Program& program_;
  std::vector<Life> lives_;
  // For each enclosing region, the `dying` list of the op that the walk is in.
  std::vector<std::vector<ValueId>*> open_;
};

}  // namespace

Program::Program(const Function& source) : function(source), slots(source.values.size()) {
  Lifetimes lifetimes(*this);
  lifetimes.lay_out(source.body, body, 0);
  lifetimes.record_deaths();
}

}  // namespace shardproof::runtime
