#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "ir/deadline.h"

namespace shardproof::launch {

struct CommandLine {
  std::vector<std::string> words;
  // NAME=VALUE, for variables that the user has not set.
  std::vector<std::string> defaults;
  // A process group of its own keeps a terminal's Ctrl-C for the driver, which reports it.
  bool is_detached = true;
};

// A process that ends with this object. It reads nothing, and all that it prints goes to standard
// error.
class Child {
 public:
  explicit Child(CommandLine command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  // Returns whether it has ended by then.
  bool wait_until(const Deadline& deadline);
  void kill();
  // Once it has ended.
  bool has_succeeded() const { return status_ == 0; }
  std::string how_it_ended() const;

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
};

// Replaces this process.
[[noreturn]] void become(CommandLine command);

}  // namespace shardproof::launch
