#pragma once

#include <random>
#include <string>

namespace shardproof::testing {

// The text of a file with one func, which reshards a tensor between two random layouts on up to
// 12 ranks a mesh. Half of the files have symbolic sizes.
std::string random_reshard(std::mt19937_64& random);

}  // namespace shardproof::testing
