#pragma once

#include <string>
#include <vector>

#include "cli/verify_file.h"
#include "ir/deadline.h"

// What `plan` and `partition` share: their output is proved from its text before it is printed.
namespace shardproof::cli {

class ProposalPrinter {
 public:
  // Appends the flags that set its options.
  std::vector<Flag> with_flags(std::vector<Flag> flags);
  Deadline deadline() const;

  // Checks the claims of `module` as it prints, and prints `shown` under a comment on each.
  ExitStatus prove_and_print(const Module& module, const std::string& shown) const;

 private:
  double timeout_ = kDefaultTimeoutSeconds;
  bool allow_unknown_ = false;
  bool json_ = false;
};

}  // namespace shardproof::cli
