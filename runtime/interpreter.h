#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "ir/deadline.h"
#include "ir/scope.h"
#include "runtime/program.h"
#include "runtime/transport.h"

namespace shardproof::runtime {

// Hears of each op that is called by name, as a rank reaches it.
using Observer = std::function<void(int64_t rank, const Call& call)>;

// Is shown each value that an annotation with a label passes on, and null where it is absent.
// The rank is empty in a func.
using Watcher =
    std::function<void(std::optional<int64_t> rank, const Op& annotation, const Tensor& value)>;

// What the ranks of one run share.
struct Context {
  const Module& module;
  const Sizes& sizes;
  Device& device;
  const Deadline& deadline;
  Observer observer;
  Watcher watcher;
};

// Runs one rank of a plan, or a func on whole tensors. It stops wherever the rank must communicate
// and can be resumed, so one thread can drive any number of ranks.
class Interpreter final : public Scope {
 public:
  // `rank` is empty for a func. The context and the program must outlive the interpreter.
  Interpreter(const Context& context, const Program& program, std::optional<int64_t> rank,
              const std::vector<Tensor>& arguments);

  // Runs on to the next step, or to the end and then returns null.
  // Throws FaultError, InputError past a limit, and TimedOut.
  const Step* advance();
  // Hands over what the step has received, as in Completion.
  void complete(const std::vector<Tensor>& received);

  // Empty if the function ended with no return.
  const std::vector<Tensor>& results() const { return results_; }
  // Of the return, or else of the function.
  Location ended_at() const { return ended_at_; }

  Term size(size_t index) override { return context_.sizes.at(index); }
  Term rank() override { return rank_.value(); }
  Term position(size_t mesh) override;
  Term integer_value(ValueId value, Location use) override;
  std::optional<Scalar> scalar_value(ValueId value, Location use) override;
  const LocalType& type_of(ValueId value, Location use) override;

 private:
  struct Absent {};
  // A tensor that the step has yet to receive, as an index into Completion::received.
  struct Pending {
    size_t receive = 0;
  };
  using Slot = std::variant<Absent, Tensor, Scalar, Pending>;

  struct Frame {
    const Block* block = nullptr;
    size_t next = 0;
    // Of a loop's body.
    int64_t counter = 0;
    int64_t stop = 0;
  };

  Slot& slot(ValueId value) { return slots_[program_.slots[value]]; }
  const Slot& usable(ValueId value, Location use);
  std::vector<Slot> read(const std::vector<ValueId>& values);
  void bind(const std::vector<ValueId>& values, std::vector<Slot> contents, size_t first = 0);
  void release(const std::vector<ValueId>& values);

  void execute(const Statement& statement);
  void watch(const Op& annotation);
  void finish_statement();
  void enter_loop(const Statement& statement);
  void iterate(Frame frame, std::vector<Slot> carried);
  void leave_block();
  void return_from(const Op& op);
  void call_by_name(const Op& op);
  void add_to_batch(const Call& call, const std::vector<Tensor>& operands);
  bool must_communicate() const;

  const Context& context_;
  const Program& program_;
  std::optional<int64_t> rank_;
  std::vector<Slot> slots_;
  std::vector<Frame> frames_;
  int open_batches_ = 0;
  int64_t loop_steps_ = 0;
  Step step_;
  std::vector<Tensor> results_;
  Location ended_at_;
};

}  // namespace shardproof::runtime
