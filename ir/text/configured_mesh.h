#pragma once

#include <deque>
#include <string>

#include "ir/text/axis_config.h"
#include "ir/text/lower_expr.h"

namespace shardproof::text {

// Rewrites a mesh's declaration, so that a configured mesh passes the checks of a written one.
class ConfiguredMesh {
 public:
  explicit ConfiguredMesh(const AxisConfig& config) : config_(config) {}

  // The result points into this object and into the config.
  syntax::Mesh in_place_of(syntax::Mesh written, const ExprLowering& exprs);

 private:
  const AxisConfig& config_;
  std::deque<std::string> literals_;
};

}  // namespace shardproof::text
