#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "ir/source.h"
#include "ir/text/parse.h"

// What the commands share in reading their arguments.
namespace shardproof::cli {

// Every combination of the values in `--set NAME=1,2` flags, the last flag varying fastest.
std::vector<Overrides> parse_settings(const std::vector<std::string>& settings);

// The same for a command that takes one combination only.
Overrides parse_single_setting(const std::vector<std::string>& settings);

// Throws InputError if `overrides` names something that is no param or size of the module.
void require_known_names(const Overrides& overrides, const Module& module);

// The function called `name`, or the file's only claim if `name` is empty.
const Function& choose_function(const Module& module, const std::string& name);

// The path itself, or the `.shard` files below it in order if it is a folder.
// Links are followed, and names that start with a dot are skipped.
// Throws InputError if there are none.
std::vector<std::string> shard_files(const std::string& path);

// Throws InputError if the path is empty or leads to a `.shard` file, as when a forgotten value
// makes a flag take the first source. For Flag::check.
void require_output_path(const std::string& flag, const std::string& path);

// The same for a file, whose folder must also exist; a long run should not find that out at its
// end.
void require_output_file(const std::string& flag, const std::string& path);

// Reads the file and calls `work`. An InputError is printed against the file, as bad input.
ExitStatus with_source(const std::string& path,
                       const std::function<ExitStatus(const SourceFile&)>& work);

}  // namespace shardproof::cli
