// `shardproof plan`: prints a proved plan from one layout to another.
#include <fmt/core.h>

#include "cli/inputs.h"
#include "cli/proposal.h"
#include "cli/reshard_request.h"
#include "ir/passes/divisibility.h"
#include "ir/passes/partition.h"
#include "ir/text/print.h"
#include "verify/proof/check.h"

namespace shardproof::cli {
namespace {

// Past this, defaults that give every rank some data would make `run` too large.
constexpr int64_t kLargestPreferredDefault = 17;

// The defaults satisfy the assumptions, and where those allow it, leave shards uneven.
void choose_defaults(Module& module, const Deadline& deadline) {
  const Function& func = module.functions[0];
  const int64_t preferred =
      std::min(std::ssize(ranks_of(module, func)) + 1, kLargestPreferredDefault);
  for (const int64_t least : {preferred, int64_t{1}}) {
    if (const std::optional<Sizes> sizes = proof::allowed_sizes(module, func, least, deadline)) {
      for (size_t i = 0; i < sizes->size(); ++i) module.sizes[i].value = (*sizes)[i];
      return;
    }
  }
}

class PlanCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "plan", "Print a proved plan from one layout of a tensor to another",
        "shardproof plan --mesh x=2,y=3 --from 'f32[N@x, K@y]' --to 'f32[N@y, K@x]'",
        printer_.with_flags({
            {"--mesh", &meshes_, "Axes, as x=2,y=3, or the text of a `mesh` line", "MESH", true},
            {"--from", &from_, "The tensor's type; each name in an extent is a size", "TYPE", true},
            {"--to", &to_, "The type to give it", "TYPE", true},
            {"--assume", &assumptions_, "Narrow the sizes, as 'N % 6 == 0' does", "CONDITION"},
            {"--set", &settings_, "Fix a size", "NAME=VALUE"},
        })};
  }

  ExitStatus execute() override {
    const Overrides overrides = parse_single_setting(settings_);
    ReshardRequest request(meshes_, assumptions_, from_, to_);
    try {
      Module module = request.parse(overrides);
      require_known_names(overrides, module);
      Function& func = module.functions[0];
      assume_required_divisors(module, func);
      proof::check_well_formed(module, func, printer_.deadline());
      choose_defaults(module, printer_.deadline());
      func = partition(module, func);
      func.name = "reshard";
      func.implements.reset();
      return printer_.prove_and_print(module, to_text(module));
    } catch (const InputError& error) {
      for (const Diagnostic& diagnostic : error.diagnostics()) {
        fmt::print(stderr, "{}", request.render(diagnostic));
      }
      return ExitStatus::kBadInput;
    }
  }

 private:
  std::vector<std::string> meshes_;
  std::string from_;
  std::string to_;
  std::vector<std::string> assumptions_;
  std::vector<std::string> settings_;
  ProposalPrinter printer_;
};

const Registration<PlanCommand> kRegistration;

}  // namespace
}  // namespace shardproof::cli
