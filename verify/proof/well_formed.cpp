#include "verify/proof/well_formed.h"

#include <fmt/core.h>

#include "ir/text/print.h"
#include "verify/proof/rank_run.h"

namespace shardproof::proof {
namespace {

void require_layout(Scope& scope, const TensorType& type) {
  const Module& module = scope.module();
  for (const Dimension& dim : type.dims) {
    const Location location = dim.extent->location.line > 0 ? dim.extent->location : type.location;
    const Term extent = scope.integer(dim.extent);
    scope.require(less_equal(0, extent), location, [&] {
      return fmt::format("the extent {0} can be negative; add `assume {0} >= 0`",
                         to_text(module, dim.extent));
    });
    const int64_t divisor = required_divisor(dim, module.meshes[type.mesh]);
    scope.require(divisible(extent, divisor), location, [&] {
      const Expr remainder = Expr::apply(ExprKind::kMod, {dim.extent, Expr::constant(divisor)});
      return fmt::format("{} needs an extent that divides by {}; add `assume {} == 0`",
                         dim.pattern == Pattern::kZigzag ? "zigzag" : "strided", divisor,
                         to_text(module, remainder));
    });
  }
}

void require_layouts(Scope& scope, const Function& function) {
  for (const TensorType& type : function.argument_types) require_layout(scope, type);
  for (const TensorType& type : function.result_types) require_layout(scope, type);
  for_each_op(function.body, [&](const Op& op) {
    if (const auto* type = op.find<TensorType>("type")) require_layout(scope, *type);
  });
}

void require_same_shapes(Scope& scope, const std::vector<TensorType>& types,
                         const std::vector<TensorType>& others, std::string_view whose) {
  for (size_t i = 0; i < types.size(); ++i) {
    const LocalType own = scope.global_type(types[i]);
    const LocalType other = scope.global_type(others.at(i));
    scope.require(equal(own.shape, other.shape), types[i].location, [&] {
      return fmt::format("this tensor is {} as a whole, but {} is {}", to_string(own), whose,
                         to_string(other));
    });
  }
}

void require_meaning(Inquiry& inquiry) {
  InquiryScope scope(inquiry);
  const Function& function = inquiry.function();
  const Function* spec = inquiry.module().spec_of(function);
  require_layouts(scope, function);
  if (function.view == View::kFunc) {
    run_func(inquiry, function, {});
  } else if (spec != nullptr) {
    require_layouts(scope, *spec);
    require_same_shapes(scope, function.argument_types, spec->argument_types,
                        "the func's argument");
    require_same_shapes(scope, function.result_types, spec->result_types, "the func's result");
    run_func(inquiry, *spec, {});
  } else {
    require_same_shapes(scope, function.result_types, function.argument_types, "its argument");
  }
}

}  // namespace

std::optional<Doubt> require_well_formed(Inquiry& inquiry) {
  // With numbers for sizes, the condition that fails can say how.
  const auto explain = [&](const Lead& lead) {
    Inquiry numeric(inquiry.module(), inquiry.function(), inquiry.deadline(), &lead.sizes);
    try {
      numeric.attempt(nullptr, [&] { require_meaning(numeric); });
    } catch (const FaultError& error) {
      const std::string sizes = describe_sizes(inquiry.module(), inquiry.function(), lead.sizes);
      throw InputError(error.fault().location,
                       (sizes.empty() ? "" : "at " + sizes + ", ") + error.fault().message);
    }
  };
  return inquiry.attempt(explain, [&] { require_meaning(inquiry); });
}

}  // namespace shardproof::proof
