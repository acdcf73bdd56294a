#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "ir/text/lower_call.h"
#include "ir/text/mentions.h"

namespace shardproof::text {

// What blocks need of the body that they stand in.
class BodyStatements {
 public:
  // Returns whether every path through the statements ends in a return.
  virtual bool block(std::span<const syntax::Statement> statements) = 0;
  virtual void bind(syntax::Name name, ValueId value) = 0;

 protected:
  ~BodyStatements() = default;
};

// Turns `if`, `for` and `batch` into ops with regions, whose results are the names that leave them.
class BlockLowering {
 public:
  // What a block leaves behind.
  struct Outcome {
    Bindings::Changes changes;
    bool always_returns = false;
  };

  BlockLowering(const syntax::Block& body, BodyStatements& statements, CallLowering& calls,
                Bindings& bindings)
      : body_(body), statements_(statements), calls_(calls), bindings_(bindings) {}

  // Returns whether every arm ends in a return.
  bool branches(const syntax::Statement& statement);
  void loop(const syntax::Statement& statement);
  void batch(const syntax::Statement& statement);
  // Runs `fill`, which returns what `BodyStatements::block` does, with `inner` as the current
  // region.
  Outcome within(Region& inner, Location location, const std::function<bool()>& fill);

 private:
  struct Chain;

  bool chain(const Chain& arms);
  const Mentions& mentions();
  // Whether a name that was bound before `location` can still be read from there on.
  bool is_needed(std::string_view name, Location location);
  // Gives `op` a result for each name that its regions bind, and binds the name to that.
  void merge(Op& op, std::span<const Outcome> outcomes, Location end);
  ValueId or_absent(const Binding& binding, ValueKind kind, std::string_view name,
                    Location location);
  // What each name that the loop binds stands for at the top of its body, but for the value.
  std::map<std::string_view, Binding> carried_names(const syntax::Statement& loop);
  void carry(Op& loop, std::string_view name, ValueId at_top, const Binding& at_bottom);

  const syntax::Block& body_;
  BodyStatements& statements_;
  CallLowering& calls_;
  Bindings& bindings_;
  const BodyContext& context_ = calls_.context();
  Function& function_ = context_.function;
  ErrorList& errors_ = context_.file.errors;
  // Made on first need: a body whose branches all return never asks.
  std::optional<Mentions> mentions_;
  // Anything from here on may run again.
  std::optional<Location> outermost_loop_;
};

}  // namespace shardproof::text
