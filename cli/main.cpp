#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>

#include "cli/command.h"
#include "ir/diagnostic.h"

namespace shardproof::cli {
namespace {

// The parser would read 010 as octal.
std::string in_decimal(const std::string& text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) {
    throw CLI::ValidationError("'" + text + "' is not a 64-bit integer");
  }
  return std::to_string(value);
}

void require_command(const std::string& word) {
  std::string names;
  for (const auto& command : all_commands()) {
    if (command->usage().name == word) return;
    names += (names.empty() ? "" : ", ") + command->usage().name;
  }
  throw InputError("unknown command '" + word + "'; the commands are " + names);
}

void add_flag(CLI::App& app, const Flag& flag) {
  const auto add = [&]<class T>(T* target) {
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(flag.name, *target, flag.help);
    } else {
      return app.add_option(flag.name, *target, flag.help)->type_name(flag.placeholder);
    }
  };
  CLI::Option* option = std::visit(add, flag.target)->required(flag.required);
  if (std::holds_alternative<int64_t*>(flag.target) ||
      std::holds_alternative<std::optional<int64_t>*>(flag.target)) {
    option->transform(in_decimal);
  }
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
  if (argc > 1 && argv[1][0] != '-') require_command(argv[1]);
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
