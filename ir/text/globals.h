#pragma once

#include <deque>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/module.h"
#include "ir/text/logical_axes.h"
#include "ir/text/syntax.h"

namespace shardproof::text {

// The names that a file declares outside its functions, over the module that is being filled.
// Looking up a name whose declaration had an error throws AlreadyReported.
class Globals {
 public:
  // With `has_gaps`, any unknown name may have been declared on a line that could not be read.
  // `floats` takes the place of every float dtype outside the library.
  Globals(bool has_gaps, std::optional<DType> floats)
      : has_gaps_(has_gaps), has_broken_mesh_(has_gaps), floats_(floats) {}

  Module& module() { return module_; }
  const Module& module() const { return module_; }

  // A name is claimed first and defined once its declaration has proved sound.
  void claim_integer(syntax::Name name, bool is_size);
  void define(Param param, std::string_view name);
  void define(Size size, std::string_view name);
  void claim_mesh(syntax::Name name);
  void define(Mesh mesh, const syntax::Mesh& declaration);
  // The name whose declaration is being read, or an empty one.
  void set_declaring(std::string_view name) { declaring_ = name; }
  // Its axes can be named only with its own name, so that they make no other name ambiguous.
  void define_derived(Mesh mesh);
  void note_broken_mesh() { has_broken_mesh_ = true; }

  bool has_gaps() const { return has_gaps_; }
  DType dtype(syntax::Name name) const;
  // A param or a size. An imported file sees none.
  std::optional<Expr> find_integer(syntax::Name name) const;
  // Throws if a local value may not take the name.
  void require_free(syntax::Name name) const;
  [[noreturn]] void fail_unknown(syntax::Name name, std::vector<std::string_view> locals) const;

  size_t mesh(syntax::Name name) const;
  size_t default_mesh(Location use) const;
  // `x` or `other.z`, in whichever mesh has it.
  MeshAxes axis(const syntax::Node& node) const;
  // Distinct axes of one mesh. A logical name stands for those of its first rule.
  MeshAxes axes(const std::vector<const syntax::Node*>& nodes) const;
  size_t axis_of(size_t mesh, const syntax::Node& node) const;
  void set_rules(LogicalAxes rules) { rules_ = std::move(rules); }
  const LogicalAxes& rules() const { return rules_; }
  // Throws unless the rule's axes are distinct, and each is in some mesh.
  void check(const syntax::Rule& rule) const;
  // The meshes in which `axis` has found one. The caller may reset it.
  std::set<size_t>& named_meshes() { return named_meshes_; }

 private:
  struct Entry {
    Location location;
    bool is_size = false;
    // Into the module's list of its kind.
    std::optional<size_t> index;
  };

  size_t axis_named(size_t mesh, syntax::Name name) const;
  MeshAxes axis_or_logical(const syntax::Node& node) const;

  Module module_;
  std::deque<std::string> derived_names_;
  LogicalAxes rules_;
  bool has_gaps_;
  bool has_broken_mesh_;
  std::optional<DType> floats_;
  std::string_view declaring_;
  std::unordered_map<std::string_view, Entry> integers_;
  std::unordered_map<std::string_view, Entry> meshes_;
  std::unordered_map<std::string_view, std::vector<size_t>> meshes_by_axis_;
  mutable std::set<size_t> named_meshes_;
};

// The items of a tuple, or the node alone.
std::vector<const syntax::Node*> tuple_items(const syntax::Node& node);

[[noreturn]] void fail_declared_twice(syntax::Name name, Location first);

}  // namespace shardproof::text
