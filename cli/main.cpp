#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "cli/command.h"
#include "ir/diagnostic.h"

namespace shardproof::cli {
namespace {

void add_flag(CLI::App& app, const Flag& flag) {
  const auto add = [&]<class T>(T* target) {
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(flag.name, *target, flag.help);
    } else {
      return app.add_option(flag.name, *target, flag.help)->type_name(flag.placeholder);
    }
  };
  CLI::Option* option = std::visit(add, flag.target)->required(flag.required);
  if (flag.check != nullptr) {
    option->each([flag](const std::string& value) { flag.check(flag.name, value); });
  }
  // Otherwise a list flag would swallow the paths that follow it.
  if (flag.name.starts_with('-')) option->allow_extra_args(false);
}

ExitStatus dispatch(int argc, char** argv) {
  CLI::App app("Prove and simulate distributed tensor programs.", "shardproof");
  app.set_version_flag("--version", "shardproof " SHARDPROOF_VERSION);
  app.require_subcommand(0, 1);
  std::ranges::sort(all_commands(), {}, [](const auto& command) { return command->usage().name; });
  Command* chosen = nullptr;
  for (const auto& command : all_commands()) {
    const Usage usage = command->usage();
    CLI::App* subcommand = app.add_subcommand(usage.name, usage.summary);
    subcommand->footer("Example:\n  " + usage.example);
    subcommand->callback([&chosen, &command] { chosen = command.get(); });
    for (const Flag& flag : usage.flags) add_flag(*subcommand, flag);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kHolds : ExitStatus::kBadInput;
  }
  if (chosen == nullptr) throw InputError("name a command\n\n" + app.help());
  const ExitStatus status = chosen->execute();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw InputError("cannot write to standard output");
  }
  return status;
}

}  // namespace

std::vector<std::unique_ptr<Command>>& all_commands() {
  static std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

}  // namespace shardproof::cli

int main(int argc, char** argv) {
  using shardproof::cli::ExitStatus;
  try {
    return static_cast<int>(shardproof::cli::dispatch(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "shardproof: error: %s\n", error.what());
    return static_cast<int>(ExitStatus::kBadInput);
  }
}
