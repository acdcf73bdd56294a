// Takes a file through the stages that make it a module.
#include "ir/text/parse.h"

#include <algorithm>
#include <unordered_map>

#include "ir/expand/expand.h"
#include "ir/text/claims.h"
#include "ir/text/lower_body.h"
#include "ir/text/lower_declarations.h"
#include "ir/text/lower_train.h"
#include "ir/text/lower_type.h"

namespace shardproof::text {
namespace {

Expectation lower_expectation(const syntax::Expectation& written) {
  if (!written.kind) return {};
  if (const std::optional<FaultKind> kind = fault_kind_named(written.kind->text)) return {kind};
  fail(written.kind->location,
       "unknown kind of fault {}; the kinds are wrong_value, wrong_shape, out_of_range, "
       "collective_mismatch and deadlock",
       quoted(written.kind->text));
}

class ModuleLowering {
 public:
  ModuleLowering(const Imports& imports, const Overrides& overrides, std::optional<DType> floats,
                 const AxisConfig& axes, ErrorList& errors)
      : unit_(imports.main()),
        file_(unit_.file),
        overrides_(overrides),
        axes_(axes),
        has_replaced_floats_(floats.has_value()),
        errors_(errors),
        globals_(file_.has_gaps || imports.has_gaps(), floats) {}

  Module lower() {
    lower_declarations(file_, overrides_, axes_, first_mesh_, globals_, errors_);
    for (const syntax::Function& function : file_.functions) {
      define(function);
      call_conditions_.push_back(std::exchange(shared_.call_conditions, {}));
    }
    link_claims(file_, has_sound_types_, module(), errors_);
    errors_.throw_if_any();
    std::ranges::move(globals_.rules().assumptions(), std::back_inserter(module().assumptions));
    for (size_t i = 0; i < call_conditions_.size(); ++i)
      require_ensured(call_conditions_[i], module(), module().functions[i], errors_);
    expand_all();
    errors_.throw_if_any();
    module().has_defs = !file_.defs.empty();
    return std::move(module());
  }

 private:
  Module& module() { return globals_.module(); }

  void define(const syntax::Function& written) {
    const auto [entry, is_new] =
        functions_by_name_.try_emplace(written.name.text, module().functions.size());
    Function& function = module().functions.emplace_back(
        Function{.view = written.is_plan() ? View::kPlan : View::kFunc,
                 .name = std::string(written.name.text),
                 .location = written.name.location});
    has_sound_types_.push_back(false);
    if (!written.complete) return;
    errors_.attempt([&, first = entry->second, is_repeated = !is_new] {
      if (is_repeated) fail_declared_twice(written.name, module().functions[first].location);
    });
    if (written.expectation) {
      errors_.attempt([&] { function.expectation = lower_expectation(*written.expectation); });
    }
    errors_.attempt([&] {
      has_sound_types_.back() = lower_function(written, function, expand::Purpose::kMeaning);
    });
  }

  // Returns whether the types are sound.
  bool lower_function(const syntax::Function& written, Function& function,
                      expand::Purpose purpose) {
    if (written.where) errors_.attempt([&] { function.where = sizes_.conjuncts(*written.where); });
    // A mesh that only the `where` clause names does not run the body.
    globals_.named_meshes().clear();
    Opening opening;
    bool are_sound = true;
    if (written.kind == syntax::FunctionKind::kTrain) {
      opening = lower_variables(written, globals_, errors_, function);
    } else if (written.kind == syntax::FunctionKind::kStepPlan) {
      opening =
          lower_variables(find_train(file_, *written.implements), globals_, errors_, function);
      function.training.reset();
    } else {
      are_sound = lower_types(written, function);
      for (const syntax::Argument& argument : written.arguments) {
        opening.arguments.push_back({std::string(argument.name.text), argument.name.location});
      }
    }
    lower_body(written, opening, {shared_, function, unit_, function.view, purpose, written});
    function.named_meshes.assign(globals_.named_meshes().begin(), globals_.named_meshes().end());
    return are_sound;
  }

  // Trains come first, since a plan for one takes the result types that expanding it settles.
  void expand_all() {
    for (const View view : {View::kFunc, View::kPlan}) {
      for (size_t i = 0; i < file_.functions.size(); ++i) {
        if (module().functions[i].view == view) errors_.attempt([&] { expand_function(i); });
      }
      errors_.throw_if_any();
    }
  }

  void expand_function(size_t index) {
    const syntax::Function& written = file_.functions[index];
    Function& function = module().functions[index];
    const Function* spec = module().spec_of(function);
    const std::optional<Training>& training = (spec != nullptr ? *spec : function).training;
    if (written.kind == syntax::FunctionKind::kStepPlan) function.result_types = spec->result_types;
    if (spec != nullptr && spec->training)
      require_like_signatures(function, *spec, *written.implements);
    if (!expand::needs_expanding(function)) return;
    const auto expanded = [&](const Function& source, expand::Purpose purpose) {
      return expand::expand(module(), source, purpose, training ? &*training : nullptr,
                            has_replaced_floats_);
    };
    function = expanded(function, expand::Purpose::kMeaning);
    if (function.view == View::kPlan) return;
    Function distributed{.view = View::kFunc, .name = function.name, .location = function.location};
    lower_function(written, distributed, expand::Purpose::kDistributed);
    require_ensured(std::exchange(shared_.call_conditions, {}), module(), function, errors_);
    errors_.throw_if_any();
    function.distributed =
        std::make_shared<Function>(expanded(distributed, expand::Purpose::kDistributed));
  }

  bool lower_types(const syntax::Function& written, Function& function) {
    bool are_sound = true;
    const auto add = [&](const syntax::Type& type, std::vector<TensorType>& types) {
      TensorType& lowered = types.emplace_back();
      are_sound &= errors_.attempt([&] { lowered = lower_type(type, globals_); });
    };
    for (const syntax::Argument& argument : written.arguments) {
      add(argument.type, function.argument_types);
    }
    for (const syntax::Type& result : written.results) add(result, function.result_types);
    return are_sound;
  }

  const Unit& unit_;
  const syntax::File& file_;
  const Overrides& overrides_;
  const AxisConfig& axes_;
  ConfiguredMesh first_mesh_{axes_};
  bool has_replaced_floats_;
  ErrorList& errors_;
  Globals globals_;
  ExprLowering sizes_{globals_, Place::kSizes};
  std::unordered_map<std::string_view, size_t> functions_by_name_;
  // One for each function.
  std::vector<bool> has_sound_types_;
  std::vector<std::vector<CallCondition>> call_conditions_;
  FileContext shared_{globals_, errors_};
};

}  // namespace
}  // namespace shardproof::text

namespace shardproof {

Module parse_module(const SourceFile& source, const Overrides& overrides,
                    std::optional<DType> floats, const AxisConfig& axes) {
  text::ErrorList errors;
  const text::Imports imports(source, errors);
  return text::ModuleLowering(imports, overrides, floats, axes, errors).lower();
}

}  // namespace shardproof
