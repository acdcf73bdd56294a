#include "cuda_backend/device/strided_copy.h"

#include <algorithm>
#include <limits>

namespace shardproof::cuda {
namespace {

// Innermost first, with steps in words.
using Loops = std::vector<CopyLoop>;

int64_t count_of(const Loops& loops) {
  int64_t count = 1;
  for (const CopyLoop& loop : loops) count *= loop.extent;
  return count;
}

LoopNest nest_of(const Loops& loops) {
  LoopNest nest;
  for (const CopyLoop& loop : loops) {
    nest.extents.at(nest.depth) = Divisor(loop.extent);
    nest.steps.at(nest.depth++) = {loop.from, loop.to};
  }
  return nest;
}

// Cuts the longest loop, which leaves the fewest threads short of words.
template <class Word>
StridedCopy<Word> strided(Word* to, const Word* from, Loops loops) {
  if (loops.empty()) loops.push_back({1, 1, 1});
  const auto cut = std::ranges::max_element(loops, {}, &CopyLoop::extent);
  const int64_t extent = cut->extent;
  // A warp's words stay side by side.
  const int64_t unit = cut == loops.begin() ? kWarpThreads : 1;
  cut->extent = std::min(extent, ceil_div(extent, StridedCopy<Word>::kParts * unit) * unit);
  return {.to = to,
          .from = from,
          .threads = count_of(loops),
          .first_part = nest_of(loops),
          .inside_cut = Divisor(count_of({loops.begin(), cut})),
          .cut_extent = static_cast<uint32_t>(extent),
          .part_extent = Divisor(cut->extent),
          .part_step = {cut->extent * cut->from, cut->extent * cut->to}};
}

// The rows are the first loop, and the columns the one at `across`.
template <class Word>
TiledTranspose<Word> tiled(Word* to, const Word* from, Loops loops, ptrdiff_t across) {
  constexpr int kSideBits = TiledTranspose<Word>::kSideBits;
  const CopyLoop rows = loops[0];
  const CopyLoop columns = loops[across];
  loops.erase(loops.begin() + across);
  loops.erase(loops.begin());
  const int short_side_bits = std::clamp<int>(
      std::bit_width(static_cast<uint64_t>(std::min(rows.extent, columns.extent) - 1)),
      2 * kSideBits - TiledTranspose<Word>::kMostSideBits, kSideBits);
  const int column_bits =
      columns.extent < rows.extent ? short_side_bits : 2 * kSideBits - short_side_bits;
  const int64_t tiles_across = ceil_div(columns.extent, int64_t{1} << column_bits);
  const int64_t tiles_down = ceil_div(rows.extent, int64_t{1} << (2 * kSideBits - column_bits));
  return {.to = to,
          .from = from,
          .rows = rows.extent,
          .columns = columns.extent,
          .row_step = rows.from,
          .column_step = columns.to,
          .column_bits = column_bits,
          .tiles_across = Divisor(tiles_across),
          .tiles_down = Divisor(tiles_down),
          .tiles = tiles_across * tiles_down * count_of(loops),
          .matrices = nest_of(loops)};
}

template <class Word>
Body body_of(std::byte* to_bytes, const std::byte* from_bytes, const Loops& loops) {
  auto* to = reinterpret_cast<Word*>(to_bytes);
  const auto* from = reinterpret_cast<const Word*>(from_bytes);
  const auto dense = std::ranges::find(loops, 1, &CopyLoop::from);
  const bool transposes =
      dense != loops.end() && dense != loops.begin() && loops[0].to == 1 && loops[0].from != 0;
  // Smaller or thinner matrices would leave most of a tile's threads idle.
  if (transposes && loops[0].extent * dense->extent >= TiledTranspose<Word>::kTileWords / 4 &&
      std::min(loops[0].extent, dense->extent) >= 4) {
    return tiled(to, from, loops, dense - loops.begin());
  }
  return strided(to, from, loops);
}

// Halves the outermost loop until one launch can hold the loops and count the words.
void copy_words(Gpu& gpu, std::byte* to, const std::byte* from, int64_t word, Loops loops) {
  std::erase_if(loops, [](const CopyLoop& loop) { return loop.extent == 1; });
  if (std::ssize(loops) <= LoopNest::kMostLoops &&
      count_of(loops) <= std::numeric_limits<int32_t>::max()) {
    const auto make = word == 16  ? body_of<Word16>
                      : word == 8 ? body_of<uint64_t>
                      : word == 4 ? body_of<uint32_t>
                      : word == 2 ? body_of<uint16_t>
                                  : body_of<uint8_t>;
    return gpu.run(make(to, from, loops));
  }
  const CopyLoop outermost = loops.back();
  const int64_t half = outermost.extent / 2;
  loops.back().extent = half;
  copy_words(gpu, to, from, word, loops);
  loops.back().extent = outermost.extent - half;
  copy_words(gpu, to + half * outermost.to * word, from + half * outermost.from * word, word,
             loops);
}

// Innermost first and in bytes, with loops that continue one another joined. The first is dense.
Loops joined_in_bytes(int64_t width, const std::vector<CopyLoop>& loops) {
  Loops joined{{width, 1, 1}};
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    const CopyLoop next{loop->extent, loop->from * width, loop->to * width};
    CopyLoop& inner = joined.back();
    if (next.from == inner.extent * inner.from && next.to == inner.extent * inner.to) {
      inner.extent *= next.extent;
    } else if (next.extent > 1) {
      joined.push_back(next);
    }
  }
  return joined;
}

}  // namespace

void strided_copy(Gpu& gpu, std::byte* to, const std::byte* from, int64_t width,
                  const std::vector<CopyLoop>& loops) {
  if (count_of(loops) == 0) return;
  Loops joined = joined_in_bytes(width, loops);
  int64_t sizes =
      joined[0].extent | reinterpret_cast<intptr_t>(to) | reinterpret_cast<intptr_t>(from);
  for (size_t i = 1; i < joined.size(); ++i) sizes |= joined[i].from | joined[i].to;
  const int64_t word = widest_word(sizes);
  joined[0].extent /= word;
  for (size_t i = 1; i < joined.size(); ++i) {
    joined[i].from /= word;
    joined[i].to /= word;
  }
  copy_words(gpu, to, from, word, std::move(joined));
}

}  // namespace shardproof::cuda
