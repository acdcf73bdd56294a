#pragma once

#include <string>
#include <vector>

#include "sim/names.h"

namespace shardproof::sim {

struct DrawnCell {
  std::string wanted;
  std::string actual;
  bool is_wrong = false;
};

bool is_small_enough_to_draw(const Index& extents);

// Two shards side by side, given their cells in row-major order. Wrong ones get a star.
std::string draw_shards(const Index& extents, const std::vector<DrawnCell>& cells,
                        const std::string& wanted_title, const std::string& actual_title);

}  // namespace shardproof::sim
