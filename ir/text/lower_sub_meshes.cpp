#include "ir/text/lower_sub_meshes.h"

#include <map>

namespace shardproof::text {

std::optional<std::vector<ValueId>> lower_sub_mesh_call(CallLowering& calls,
                                                        const syntax::Node& call) {
  const bool splits = call.text == "moe_sub_mesh_tensors";
  if (!splits && call.text != "moe_global_mesh_tensor") return std::nullopt;
  if (calls.context().view == View::kPlan)
    fail(call.location, "{} belongs in a func; a rank holds only its own part", call.text);
  std::vector<ValueId> tensors;
  std::map<std::string_view, const syntax::Node*> keywords;
  for (const syntax::Node& node : call.children) {
    if (node.kind == syntax::NodeKind::kKeyword) {
      keywords[node.text] = node.children.data();
    } else {
      tensors.push_back(calls.tensor(node));
    }
  }
  if (call.children.size() != tensors.size() + 2 || !keywords.contains("dim") ||
      !keywords.contains("over")) {
    fail(call.location, "{} takes dim= and over=", call.text);
  }
  const Globals& globals = calls.context().file.globals;
  const Expr dim = calls.exprs().integer(*keywords["dim"]);
  const MeshAxes slabs = globals.axes(tuple_items(*keywords["over"]));
  const int64_t count = globals.module().meshes[slabs.mesh].extent(slabs.axes);
  if (std::ssize(tensors) != (splits ? 1 : count)) {
    fail(call.location, "{} takes {} here, but has {}", call.text,
         counted(splits ? 1 : count, "tensor"), tensors.size());
  }
  if (!splits)
    return {{calls.emit(
        {OpKind::kConcat, call.location, tensors, {}, {{"dim", dim}, {"slabs", slabs}}})}};
  const Expr extent(
      {.kind = ExprKind::kDim, .number = tensors[0], .operands = {dim}, .location = call.location});
  const auto bound = [&](int64_t index) {
    return Expr::apply(
        ExprKind::kDiv,
        {Expr::apply(ExprKind::kMul, {extent, Expr::constant(index)}), Expr::constant(count)});
  };
  std::vector<ValueId> parts;
  for (int64_t i = 0; i < count; ++i) {
    parts.push_back(calls.emit({OpKind::kSlice,
                                call.location,
                                tensors,
                                {},
                                {{"dim", dim},
                                 {"start", bound(i)},
                                 {"stop", bound(i + 1)},
                                 {"slabs", slabs},
                                 {"slab", Expr::constant(i)}}}));
  }
  return parts;
}

}  // namespace shardproof::text
