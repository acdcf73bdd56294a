#pragma once

#include <string>
#include <vector>

#include "verify/parity/verdict.h"

namespace shardproof::testing {

// The elements of a func's first result, as doubles. It takes no arguments.
std::vector<double> evaluated(const std::string& file);

// Trains the file's last function, or the plan that it becomes, beside its train.
parity::Verdict parity_of(const std::string& file, int64_t steps = 2);
// "match", or what differs.
std::string outcome_of(const parity::Verdict& verdict);

// "line:column: message" of the file's first error in parsing or partitioning.
std::string first_error(const std::string& file);

}  // namespace shardproof::testing
