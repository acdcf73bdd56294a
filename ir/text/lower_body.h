#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/text/body_context.h"

namespace shardproof::text {

// The names with which a function's own body starts.
struct Opening {
  struct Argument {
    std::string name;
    Location location;
  };
  struct Bundle {
    syntax::Name name;
    std::vector<size_t> arguments;
  };

  std::vector<Argument> arguments;
  // The rest is for a training step. Its bundles all have the weights' names as fields.
  std::vector<Bundle> bundles;
  std::vector<std::string> fields;
  // For each value that it returns after the loss: 1 for a bundle, and 0 for a tensor.
  std::optional<std::vector<Expr>> bundled;
};

// Turns the statements of `written` into the SSA body of the context's function, whose types are
// set.
void lower_body(const syntax::Function& written, const Opening& opening,
                const BodyContext& context);

struct Passed {
  syntax::Name name;
  ValueId value = 0;
};

struct Inlined {
  std::vector<ValueId> results;
  Location returned_at;
  std::optional<Region> gradient;
  Location gradient_returned_at;
};

// Adds the statements of a body that is being called.
Inlined lower_called(const syntax::Function& written, const BodyContext& context, Position position,
                     const std::vector<Passed>& arguments);

}  // namespace shardproof::text
