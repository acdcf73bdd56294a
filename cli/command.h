#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace shardproof::cli {

enum class ExitStatus : uint8_t { kHolds = 0, kRefuted = 1, kBadInput = 2, kUndecided = 3 };

// A flag such as "--jobs", or a positional argument such as "FILE". A list flag may be repeated.
struct Flag {
  std::string name;
  std::variant<bool*, int64_t*, std::optional<int64_t>*, double*, std::string*,
               std::vector<std::string>*>
      target;
  std::string help;
  // What the help shows for the flag's value.
  std::string placeholder;
  bool required = false;
  // Sees each value as it was typed, even an empty one, and may throw InputError.
  void (*check)(const std::string& flag, const std::string& value) = nullptr;
};

struct Usage {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Flag> flags;
};

// A subcommand. It describes its flags as data, so that only main.cpp compiles the flag parser.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  // The flags point into the command, and are filled in before `execute`.
  virtual Usage usage() = 0;
  // An InputError that escapes is printed with no file name.
  virtual ExitStatus execute() = 0;
};

std::vector<std::unique_ptr<Command>>& all_commands();

// A constant of this type, in a command's own file, adds the command to the program.
template <class T>
struct Registration {
  Registration() noexcept { all_commands().push_back(std::make_unique<T>()); }
};

}  // namespace shardproof::cli
