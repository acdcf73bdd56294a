#include "ir/text/claims.h"

#include <unordered_map>

#include "ir/text/errors.h"

namespace shardproof::text {
namespace {

void require_reshard_signature(const Function& plan) {
  if (plan.result_types.size() != plan.argument_types.size()) {
    fail(plan.location,
         "without 'implements', a plan returns each argument in a new layout, but {} has {} and {}",
         quoted(plan.name), counted(plan.argument_types.size(), "argument"),
         counted(plan.result_types.size(), "result"));
  }
  for (size_t i = 0; i < plan.result_types.size(); ++i) {
    const TensorType& result = plan.result_types[i];
    if (result.dims.size() != plan.argument_types[i].dims.size()) {
      fail(result.location, "the result has {}, but the argument that it must equal has {}",
           counted(result.dims.size(), "dim"), plan.argument_types[i].dims.size());
    }
  }
}

void require_alike(const std::vector<TensorType>& own, const std::vector<TensorType>& wanted,
                   std::string_view noun, syntax::Name spec) {
  if (own.size() != wanted.size()) {
    fail(spec.location, "func {} has {}, but this plan has {}", quoted(spec.text),
         counted(wanted.size(), noun), own.size());
  }
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i].dtype != wanted[i].dtype || own[i].dims.size() != wanted[i].dims.size()) {
      fail(own[i].location, "this {} is {} with {}, but in func {} it is {} with {}", noun,
           name_of(own[i].dtype), counted(own[i].dims.size(), "dim"), quoted(spec.text),
           name_of(wanted[i].dtype), counted(wanted[i].dims.size(), "dim"));
    }
  }
}

class ClaimLinker {
 public:
  ClaimLinker(const syntax::File& file, const std::vector<bool>& has_sound_types, Module& module)
      : file_(file), has_sound_types_(has_sound_types), module_(module) {
    for (size_t i = 0; i < file.functions.size(); ++i)
      functions_by_name_.try_emplace(file.functions[i].name.text, i);
  }

  void link(size_t index) {
    Function& plan = module_.functions[index];
    const std::optional<syntax::Name>& name = file_.functions[index].implements;
    if (!has_sound_types_[index]) return;
    if (!name) {
      if (plan.view == View::kPlan) require_reshard_signature(plan);
      return;
    }
    if (plan.view == View::kFunc) fail(name->location, "only a plan can implement a func");
    plan.implements = find_func(*name);
    if (const auto& expectation = file_.functions[*plan.implements].expectation) {
      fail(expectation->location, "{} is what plan {} must match; 'expect' belongs on the plan",
           quoted(name->text), quoted(plan.name));
    }
    const Function& spec = module_.functions[*plan.implements];
    if (!has_sound_types_[*plan.implements] || spec.training) return;
    require_like_signatures(plan, spec, *name);
  }

 private:
  size_t find_func(syntax::Name name) const {
    const auto found = functions_by_name_.find(name.text);
    if (found == functions_by_name_.end()) {
      if (file_.has_gaps) throw AlreadyReported();
      std::vector<std::string_view> funcs;
      for (const syntax::Function& function : file_.functions) {
        if (!function.is_plan()) funcs.push_back(function.name.text);
      }
      fail(name.location, "unknown func {}{}", quoted(name.text), did_you_mean(name.text, funcs));
    }
    if (file_.functions[found->second].is_plan()) {
      fail(name.location, "{} is a plan; only a func can be implemented", quoted(name.text));
    }
    return found->second;
  }

  const syntax::File& file_;
  const std::vector<bool>& has_sound_types_;
  Module& module_;
  std::unordered_map<std::string_view, size_t> functions_by_name_;
};

}  // namespace

void link_claims(const syntax::File& file, const std::vector<bool>& has_sound_types, Module& module,
                 ErrorList& errors) {
  ClaimLinker linker(file, has_sound_types, module);
  for (size_t i = 0; i < file.functions.size(); ++i) errors.attempt([&] { linker.link(i); });
}

void require_like_signatures(const Function& plan, const Function& spec, syntax::Name name) {
  require_alike(plan.argument_types, spec.argument_types, "argument", name);
  require_alike(plan.result_types, spec.result_types, "result", name);
}

const syntax::Function& find_train(const syntax::File& file, syntax::Name name) {
  for (const syntax::Function& function : file.functions) {
    if (function.name.text == name.text && function.kind == syntax::FunctionKind::kTrain)
      return function;
  }
  if (file.has_gaps) throw AlreadyReported();
  fail(name.location, "no train is called {}; any other plan needs a signature", quoted(name.text));
}

}  // namespace shardproof::text
