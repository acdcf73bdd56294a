#include "launch/plan_source.h"

#include "ir/passes/partition.h"
#include "ir/text/print_function.h"

namespace shardproof::launch {

LoadedPlan::LoadedPlan(const PlanSource& source)
    : module(parse_module(source.file, source.settings, source.floats, source.axes)) {
  for (Size& size : module.sizes) size.fixed |= source.fixes_sizes;
  const Function& named = *module.find(source.name);
  plan = named.view == View::kPlan ? named : partition(module, named);
}

size_t fingerprint(const Module& module, const Function& plan) {
  return std::hash<std::string>()(text::function_text(module, plan));
}

}  // namespace shardproof::launch
