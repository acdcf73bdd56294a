#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/module.h"

namespace shardproof::text {

// What a name stands for at one point of a body.
struct Binding {
  enum class State : uint8_t {
    kUnbound,  // on no path to this point
    kBound,
    kMixed,   // an integer on one path and a tensor on another
    kBroken,  // by a statement with an error, so that any use of it passes
  };

  State state = State::kUnbound;
  ValueKind kind = ValueKind::kTensor;
  ValueId value = 0;
};

// The state of a name where two paths meet. The value is left for the caller to fill in.
Binding join(const Binding& left, const Binding& right);

// The names of one body. Leaving a block undoes its bindings, at a cost that only it determines.
class Bindings {
 public:
  // What a block has left in the names that it bound, each once.
  using Changes = std::vector<std::pair<std::string_view, Binding>>;

  // Null if nothing above binds the name.
  const Binding* find(std::string_view name) const;
  Binding get(std::string_view name) const;
  std::vector<std::string_view> names() const;
  void bind(std::string_view name, Binding binding);

  size_t checkpoint() const { return history_.size(); }
  Changes undo_to(size_t checkpoint);

 private:
  struct Slot {
    Binding binding;
    // The last call of `undo_to` that met it.
    size_t undo = 0;
  };
  using Entry = std::pair<const std::string_view, Slot>;

  std::unordered_map<std::string_view, Slot> slots_;
  // Each name that was bound, with what it stood for before.
  std::vector<std::pair<Entry*, Binding>> history_;
  size_t undos_ = 0;
};

}  // namespace shardproof::text
