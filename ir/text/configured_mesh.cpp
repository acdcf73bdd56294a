#include "ir/text/configured_mesh.h"

#include <algorithm>

#include "ir/limits.h"

namespace shardproof::text {
namespace {

using Axes = std::vector<ConfiguredAxis>;
using Level = int64_t ConfiguredAxis::*;

constexpr Level kIci = &ConfiguredAxis::ici;
constexpr Level kDcn = &ConfiguredAxis::dcn;

int64_t times(int64_t count, int64_t extent, Location location) {
  if (extent < 1) fail(location, "an axis has an extent of at least 1, not {}", extent);
  if (extent > limits::kRanks / count) {
    fail(location, "the mesh is over the limit of {} ranks", limits::kRanks);
  }
  return count * extent;
}

int64_t rank_count(const syntax::Mesh& written, const ExprLowering& exprs) {
  int64_t count = 1;
  for (const syntax::MeshAxis& axis : written.axes) {
    count = times(count, exprs.constant(axis.extent), axis.extent.location);
  }
  return count;
}

class Filling {
 public:
  Filling(const AxisConfig& config, Location location)
      : config_(config), axes_(config.mesh), location_(location) {}

  Axes fill(int64_t devices) {
    if (config_.slices) {
      share_out(kDcn, *config_.slices, product(kDcn), "slice");
    } else if (open_size(kIci) != nullptr && open_size(kDcn) != nullptr) {
      // Nothing says how many slices there are, so take the fewest.
      *open_size(kDcn) = 1;
    }
    const Level level = open_size(kIci) != nullptr ? kIci : kDcn;
    if (open_size(level) != nullptr || config_.devices) {
      share_out(level, devices, times(product(kIci), product(kDcn), location_), "device");
    }
    return std::move(axes_);
  }

 private:
  int64_t* open_size(Level level) {
    const auto found = std::ranges::find(axes_, ConfiguredAxis::kRest, level);
    return found == axes_.end() ? nullptr : &(*found.*level);
  }

  // Of the sizes that are known.
  int64_t product(Level level) const {
    int64_t count = 1;
    for (const ConfiguredAxis& axis : axes_) {
      if (axis.*level != ConfiguredAxis::kRest) count = times(count, axis.*level, location_);
    }
    return count;
  }

  void share_out(Level level, int64_t total, int64_t taken, std::string_view noun) {
    int64_t* open = open_size(level);
    if (open == nullptr ? total != taken : total % taken != 0) {
      fail(location_, "the sizes in {} need {}{}, not {}{}", config_.path,
           open == nullptr ? "" : "a multiple of ", counted(taken, noun), total,
           noun == "device" && !config_.devices ? "; choose a number with --devices" : "");
    }
    if (open != nullptr) *open = total / taken;
  }

  const AxisConfig& config_;
  Axes axes_;
  Location location_;
};

}  // namespace

syntax::Mesh ConfiguredMesh::in_place_of(syntax::Mesh written, const ExprLowering& exprs) {
  if (config_.mesh.empty() || !written.complete) return written;
  const Location location = written.name.location;
  const int64_t devices = config_.devices ? *config_.devices : rank_count(written, exprs);
  const Axes axes = Filling(config_, location).fill(devices);
  written.axes.clear();
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = times(axes[i].ici, axes[i].dcn, location);
    written.axes.push_back({{config_.mesh[i].name, location},
                            {.kind = syntax::NodeKind::kInteger,
                             .text = literals_.emplace_back(std::to_string(extent)),
                             .location = location}});
  }
  return written;
}

}  // namespace shardproof::text
