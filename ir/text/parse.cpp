// Turns declarations into a module.
#include "ir/text/parse.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "ir/expand/expand.h"
#include "ir/limits.h"
#include "ir/text/configured_mesh.h"
#include "ir/text/lower_body.h"
#include "ir/text/lower_train.h"
#include "ir/text/lower_type.h"
#include "ir/text/shared_meshes.h"

namespace shardproof::text {
namespace {

// NCCL and MPI hold a rank in an int.
constexpr int64_t kLargestRank = std::numeric_limits<int32_t>::max();

Expectation lower_expectation(const syntax::Expectation& written) {
  if (!written.kind) return {};
  if (const std::optional<FaultKind> kind = fault_kind_named(written.kind->text)) return {kind};
  fail(written.kind->location,
       "unknown kind of fault {}; the kinds are wrong_value, wrong_shape, out_of_range, "
       "collective_mismatch and deadlock",
       quoted(written.kind->text));
}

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
    globals_.set_rules(LogicalAxes(file_.rules, axes_));
    for (const auto& global : file_.globals) {
      globals_.set_declaring(std::visit([](const auto& each) { return each.name.text; }, global));
      if (const auto* integer = std::get_if<syntax::Integer>(&global)) {
        errors_.attempt([&] { declare(*integer); });
      } else if (!errors_.attempt([&] { declare(configured(std::get<syntax::Mesh>(global))); })) {
        globals_.note_broken_mesh();
      }
    }
    globals_.set_declaring({});
    for (const syntax::Rule& rule : file_.rules) {
      if (!axes_.rules) errors_.attempt([&] { globals_.check(rule); });
    }
    for (const syntax::Node& assumption : file_.assumptions) {
      errors_.attempt([&] {
        std::ranges::move(sizes_.conjuncts(assumption), std::back_inserter(module().assumptions));
      });
    }
    if (!file_.functions.empty() &&
        !errors_.attempt([&] { globals_.default_mesh(file_.functions[0].name.location); })) {
      globals_.note_broken_mesh();
    }
    for (const syntax::Function& function : file_.functions) {
      for (const syntax::Variable& variable : function.variables) {
        if (!variable.shared.empty())
          errors_.attempt([&] { declare_shared_mesh(variable, globals_); });
      }
    }
    for (const syntax::Function& function : file_.functions) {
      define(function);
      call_conditions_.push_back(std::exchange(shared_.call_conditions, {}));
    }
    for (size_t i = 0; i < file_.functions.size(); ++i) errors_.attempt([&] { link_claim(i); });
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

  void declare(const syntax::Integer& written) {
    globals_.claim_integer(written.name, written.is_size);
    if (!written.complete) throw AlreadyReported();
    const std::string name(written.name.text);
    const int64_t declared = sizes_.constant(written.value);
    const auto set = overrides_.find(name);
    const bool is_set = set != overrides_.end();
    const int64_t value = is_set ? set->second : declared;
    if (!written.is_size) return globals_.define(Param{name, value}, written.name.text);
    if (value < 1) {
      fail(is_set ? written.name.location : written.value.location,
           "a size is at least 1, but {} is {}{}", quoted(name), is_set ? "set to " : "", value);
    }
    globals_.define(Size{name, value, is_set, written.name.location}, written.name.text);
  }

  syntax::Mesh configured(const syntax::Mesh& written) {
    return std::exchange(has_mesh_, true) ? written : first_mesh_.in_place_of(written, sizes_);
  }

  void declare(const syntax::Mesh& written) {
    if (!written.name.text.empty()) globals_.claim_mesh(written.name);
    if (!written.complete) throw AlreadyReported();
    if (written.axes.empty()) fail(written.name.location, "a mesh needs an axis, such as [x=1]");
    std::vector<MeshAxis> axes;
    int64_t count = 1;
    for (const syntax::MeshAxis& axis : written.axes) {
      axes.push_back(lower_axis(axis, axes));
      if (axes.back().extent > (limits::kRanks - ranks_so_far_) / count) {
        fail(axis.extent.location, "the file's meshes are over the limit of {} ranks",
             limits::kRanks);
      }
      count *= axes.back().extent;
    }
    ranks_so_far_ += count;
    std::vector<int64_t> ranks(count);
    std::iota(ranks.begin(), ranks.end(), 0);
    if (written.ranks) read_ranks(*written.ranks, ranks);
    globals_.define(Mesh(std::string(written.name.text), std::move(axes), std::move(ranks),
                         written.name.location),
                    written);
  }

  MeshAxis lower_axis(const syntax::MeshAxis& written, const std::vector<MeshAxis>& earlier) const {
    const syntax::Name name = written.name;
    if (earlier.size() == limits::kMeshAxes) {
      fail(name.location, "the mesh is over the limit of {} axes", limits::kMeshAxes);
    }
    if (std::ranges::find(earlier, name.text, &MeshAxis::name) != earlier.end()) {
      fail(name.location, "the mesh has two axes called {}", quoted(name.text));
    }
    const int64_t extent = sizes_.constant(written.extent);
    if (extent < 1) {
      fail(written.extent.location, "an axis has an extent of at least 1, not {}", extent);
    }
    return {std::string(name.text), extent};
  }

  void read_ranks(const syntax::Node& list, std::vector<int64_t>& ranks) const {
    if (list.kind != syntax::NodeKind::kList) {
      fail(list.location, "'ranks' takes a list, such as [7, 6]");
    }
    if (list.children.size() != ranks.size()) {
      fail(list.location, "the mesh has {}, but the list has {}", counted(ranks.size(), "rank"),
           list.children.size());
    }
    std::vector<std::pair<int64_t, size_t>> sorted;
    for (size_t i = 0; i < ranks.size(); ++i) {
      ranks[i] = sizes_.constant(list.children[i]);
      if (ranks[i] < 0 || ranks[i] > kLargestRank) {
        fail(list.children[i].location, "rank {} is outside 0 to {}", ranks[i], kLargestRank);
      }
      sorted.emplace_back(ranks[i], i);
    }
    std::ranges::sort(sorted);
    const auto repeated =
        std::ranges::adjacent_find(sorted, {}, &std::pair<int64_t, size_t>::first);
    if (repeated != sorted.end()) {
      fail(list.children[repeated[1].second].location, "rank {} is in the mesh twice",
           repeated->first);
    }
  }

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
      opening = lower_variables(find_train(*written.implements), globals_, errors_, function);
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

  const syntax::Function& find_train(syntax::Name name) const {
    for (const syntax::Function& function : file_.functions) {
      if (function.name.text == name.text && function.kind == syntax::FunctionKind::kTrain)
        return function;
    }
    if (file_.has_gaps) throw AlreadyReported();
    fail(name.location, "no train is called {}; any other plan needs a signature",
         quoted(name.text));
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
    if (spec != nullptr && spec->training) {
      require_alike(function.argument_types, spec->argument_types, "argument", *written.implements);
      require_alike(function.result_types, spec->result_types, "result", *written.implements);
    }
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

  // Ties a plan to what it claims: its own arguments, or a func anywhere in the file.
  void link_claim(size_t index) {
    Function& plan = module().functions[index];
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
    const Function& spec = module().functions[*plan.implements];
    if (!has_sound_types_[*plan.implements] || spec.training) return;
    require_alike(plan.argument_types, spec.argument_types, "argument", *name);
    require_alike(plan.result_types, spec.result_types, "result", *name);
  }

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

  const Unit& unit_;
  const syntax::File& file_;
  const Overrides& overrides_;
  const AxisConfig& axes_;
  ConfiguredMesh first_mesh_{axes_};
  bool has_mesh_ = false;
  bool has_replaced_floats_;
  ErrorList& errors_;
  Globals globals_;
  ExprLowering sizes_{globals_, Place::kSizes};
  std::unordered_map<std::string_view, size_t> functions_by_name_;
  // One for each function.
  std::vector<bool> has_sound_types_;
  std::vector<std::vector<CallCondition>> call_conditions_;
  int64_t ranks_so_far_ = 0;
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
