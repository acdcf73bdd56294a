#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"
#include "ir/text/axis_config.h"
#include "ir/text/syntax.h"

namespace shardproof::text {

// A dim of a type that is written `N@name`.
struct LogicalDim {
  size_t index = 0;
  syntax::Name name;
};

// The rules in force, and how they turn logical names into mesh axes.
class LogicalAxes {
 public:
  LogicalAxes() = default;
  // The config's rules replace the written ones, whose names stay known and are then unsharded.
  LogicalAxes(const std::vector<syntax::Rule>& written, const AxisConfig& config);

  bool has(std::string_view name) const { return rules_by_name_.contains(name); }
  std::vector<std::string_view> names() const;

  // Shards `dims` as Flax's `logical_to_mesh_axes` does. The type has all its other axes already.
  void place(const std::vector<LogicalDim>& dims, const Module& module, TensorType& type) const;
  // The axes of the name's first rule, of which there must be some.
  std::vector<size_t> first_axes(syntax::Name name, const Mesh& mesh) const;
  // What the sizes must meet for the dims placed so far to divide evenly.
  std::vector<Expr> assumptions() const;

 private:
  std::vector<std::pair<size_t, const LogicalDim*>> rules_for(
      const std::vector<LogicalDim>& dims) const;
  void require_even(const Dimension& dim, syntax::Name name, const Module& module,
                    const Mesh& mesh) const;

  std::vector<AxisRule> rules_;
  // Ascending indices into `rules_`.
  std::map<std::string, std::vector<size_t>, std::less<>> rules_by_name_;
  // By their text, so that each is there once.
  mutable std::map<std::string, Expr> assumptions_;
};

}  // namespace shardproof::text
