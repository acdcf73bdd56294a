#include "ir/text/shared_meshes.h"

#include <algorithm>
#include <set>

namespace shardproof::text {
namespace {

std::vector<size_t> stages_of(const syntax::Variable& variable, const Globals& globals) {
  const std::optional<syntax::Name>& home = variable.type->mesh;
  std::vector<size_t> stages{home ? globals.mesh(*home)
                                  : globals.default_mesh(variable.name.location)};
  for (const syntax::Name& name : variable.shared) stages.push_back(globals.mesh(name));
  return stages;
}

std::optional<size_t> find_shared(const Module& module, const std::vector<size_t>& stages) {
  for (const auto& [mesh, parts] : module.shared_meshes) {
    if (parts == stages) return mesh;
  }
  return std::nullopt;
}

}  // namespace

void declare_shared_mesh(const syntax::Variable& variable, Globals& globals) {
  const std::vector<size_t> stages = stages_of(variable, globals);
  Module& module = globals.module();
  if (find_shared(module, stages)) return;
  const Mesh& home = module.meshes[stages[0]];
  std::string name = home.name();
  std::vector<int64_t> ranks = home.ranks();
  for (size_t i = 1; i < stages.size(); ++i) {
    const Mesh& other = module.meshes[stages[i]];
    const Location location = variable.shared[i - 1].location;
    if (!std::ranges::equal(home.axes(), other.axes(), {}, &MeshAxis::extent, &MeshAxis::extent)) {
      fail(location, "copies pair up rank by rank, so mesh {} must have the shape of {}",
           quoted(other.name()), quoted(home.name()));
    }
    std::ranges::copy(other.ranks(), back_inserter(ranks));
    if (std::set(ranks.begin(), ranks.end()).size() < ranks.size())
      fail(location, "the stages that share a tensor must have no rank in common");
    name += '_' + other.name();
  }
  std::vector<MeshAxis> axes{{"copy", std::ssize(stages)}};
  while (home.find_axis(axes[0].name)) axes[0].name += '_';
  std::ranges::copy(home.axes(), back_inserter(axes));
  while (std::ranges::count(module.meshes, name, &Mesh::name) > 0) name += '_';
  module.shared_meshes[module.meshes.size()] = stages;
  globals.define_derived(
      Mesh(std::move(name), std::move(axes), std::move(ranks), variable.name.location));
}

TensorType on_shared_mesh(const syntax::Variable& variable, TensorType type,
                          const Globals& globals) {
  const std::optional<size_t> mesh = find_shared(globals.module(), stages_of(variable, globals));
  if (!mesh) throw AlreadyReported();
  type.mesh = *mesh;
  for (Dimension& dim : type.dims) {
    for (size_t& axis : dim.axes) ++axis;
  }
  return type;
}

}  // namespace shardproof::text
