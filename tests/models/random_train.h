#pragma once

#include <random>
#include <string>

namespace shardproof::testing {

// A file with a small train in f64: random ops, sizes that seldom divide, and random layouts.
std::string random_train(std::mt19937_64& random);

}  // namespace shardproof::testing
