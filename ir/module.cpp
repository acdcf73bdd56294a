#include "ir/module.h"

#include <algorithm>
#include <set>

namespace shardproof {
namespace {

void for_each_type(const Function& function, const std::function<void(const TensorType&)>& visit) {
  std::ranges::for_each(function.argument_types, visit);
  std::ranges::for_each(function.result_types, visit);
  for_each_op(function.body, [&](const Op& op) {
    if (const auto* type = op.find<TensorType>("type")) visit(*type);
  });
}

void for_each_body_node(const Function& function,
                        const std::function<void(const ExprNode&)>& visit) {
  const std::function<void(const Expr&)> visit_all = [&](const Expr& expr) {
    for_each_node(expr, visit);
  };
  for_each_op(function.body, [&](const Op& op) { for_each_expr(op, visit_all); });
}

void add_sizes(const Expr& expr, std::set<size_t>& sizes) {
  for_each_node(expr, [&](const ExprNode& node) {
    if (node.kind == ExprKind::kSize) sizes.insert(node.number);
  });
}

void add_sizes(const Function& function, std::set<size_t>& sizes) {
  for_each_type(function, [&](const TensorType& type) {
    for (const Dimension& dim : type.dims) add_sizes(dim.extent, sizes);
  });
  for (const Expr& condition : function.where) add_sizes(condition, sizes);
  for_each_body_node(function, [&](const ExprNode& node) {
    if (node.kind == ExprKind::kSize) sizes.insert(node.number);
  });
}

}  // namespace

ValueId Function::add_value(ValueKind kind, std::string value_name) {
  values.push_back({kind, std::move(value_name)});
  return static_cast<ValueId>(values.size() - 1);
}

const Function* Module::find(std::string_view name) const {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

const Function* Module::spec_of(const Function& plan) const {
  return plan.implements ? &functions.at(*plan.implements) : nullptr;
}

bool Module::declares(std::string_view name) const {
  return std::ranges::find(params, name, &Param::name) != params.end() ||
         std::ranges::find(sizes, name, &Size::name) != sizes.end();
}

Sizes Module::default_sizes() const {
  Sizes values(sizes.size());
  std::ranges::transform(sizes, values.begin(), &Size::value);
  return values;
}

Formula Module::has_rank(Term rank) const {
  Formula found = false;
  for (const Mesh& mesh : meshes) found = found | mesh.contains(rank);
  return found;
}

std::vector<size_t> meshes_of(const Module& module, const Function& function) {
  if (module.meshes.size() == 1) return {0};
  std::set<size_t> named(function.named_meshes.begin(), function.named_meshes.end());
  const auto add_mesh = [&](const ExprNode& node) {
    if (node.kind == ExprKind::kInMesh || !node.axes.axes.empty()) named.insert(node.axes.mesh);
  };
  for_each_type(function, [&](const TensorType& type) {
    named.insert(type.mesh);
    for (const Dimension& dim : type.dims) for_each_node(dim.extent, add_mesh);
  });
  for_each_op(function.body, [&](const Op& op) {
    if (const auto* over = op.find<MeshAxes>("over")) named.insert(over->mesh);
  });
  for_each_body_node(function, add_mesh);
  return {named.begin(), named.end()};
}

std::vector<int64_t> ranks_of(const Module& module, const Function& plan) {
  std::vector<int64_t> ranks;
  for (const size_t mesh : meshes_of(module, plan)) {
    const std::vector<int64_t>& members = module.meshes[mesh].ranks();
    ranks.insert(ranks.end(), members.begin(), members.end());
  }
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

std::vector<Expr> assumptions_of(const Module& module, const Function& function) {
  std::vector<Expr> all = module.assumptions;
  if (const Function* spec = module.spec_of(function)) {
    all.insert(all.end(), spec->where.begin(), spec->where.end());
  }
  all.insert(all.end(), function.where.begin(), function.where.end());
  return all;
}

std::vector<size_t> sizes_of(const Module& module, const Function& function) {
  if (module.sizes.empty()) return {};
  std::set<size_t> used;
  add_sizes(function, used);
  if (const Function* spec = module.spec_of(function)) add_sizes(*spec, used);
  for (size_t before = 0; before != used.size();) {
    before = used.size();
    for (const Expr& assumption : module.assumptions) {
      std::set<size_t> tied;
      add_sizes(assumption, tied);
      if (std::ranges::any_of(tied, [&](size_t size) { return used.contains(size); })) {
        used.merge(tied);
      }
    }
  }
  return {used.begin(), used.end()};
}

bool has_model_ops(const Module& module, const Function& function) {
  const Function* spec = module.spec_of(function);
  bool found = spec != nullptr && has_model_ops(module, *spec);
  for_each_op(function.body, [&](const Op& op) { found |= is_model_op(op.kind); });
  return found;
}

std::vector<const Function*> claims_of(const Module& module) {
  std::set<const Function*> specs;
  for (const Function& function : module.functions) specs.insert(module.spec_of(function));
  std::vector<const Function*> claims;
  for (const Function& function : module.functions) {
    if (!specs.contains(&function)) claims.push_back(&function);
  }
  return claims;
}

}  // namespace shardproof
