#pragma once

#include <string>
#include <vector>

#include "sim/inputs.h"

namespace shardproof::sim {

// Reads the files of `--input NAME=FILE` flags. An extent that is a plain size takes its value from
// the file, unless the size is fixed. Throws InputError if a file does not fit its argument.
GivenInputs read_input_files(const Module& module, const Function& function,
                             const std::vector<std::string>& flags, Sizes& sizes);

}  // namespace shardproof::sim
