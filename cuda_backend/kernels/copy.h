#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "cuda_backend/kernels/block.h"

// Bodies that move words of 1 to 16 bytes. A launch counts its words in 31 bits, which makes
// division cheap, and places them in 64.
namespace shardproof::cuda {

// One vector load or store.
struct alignas(16) Word16 {
  uint64_t low;
  uint64_t high;
};

// Divides numbers below 2^31 by multiplying, after Granlund and Montgomery.
class Divisor {
 public:
  explicit Divisor(int64_t value = 1)
      : value_(static_cast<uint32_t>(value)),
        shift_(std::bit_width(value_ - 1)),
        multiplier_(
            static_cast<uint32_t>((((uint64_t{1} << shift_) - value_) << 32) / value_ + 1)) {}

  SHARDPROOF_HOST_DEVICE uint32_t value() const { return value_; }

  // Leaves the quotient in `number`.
  SHARDPROOF_HOST_DEVICE uint32_t take_remainder(uint32_t& number) const {
    const uint32_t whole = number;
    number = (static_cast<uint32_t>(uint64_t{whole} * multiplier_ >> 32) + whole) >> shift_;
    return whole - number * value_;
  }

 private:
  uint32_t value_;
  uint32_t shift_;
  uint32_t multiplier_;
};

// In words, in the source and in the target.
struct Offsets {
  int64_t from = 0;
  int64_t to = 0;
};

// Nested loops, innermost first, run from one counter.
struct LoopNest {
  static constexpr int kMostLoops = 6;

  SHARDPROOF_HOST_DEVICE Offsets offsets(uint32_t counter) const {
    Offsets sum;
    SHARDPROOF_UNROLL
    for (int loop = 0; loop < kMostLoops; ++loop) {
      if (loop == depth) break;
      const uint32_t index = extents[loop].take_remainder(counter);
      sum.from += index * steps[loop].from;
      sum.to += index * steps[loop].to;
    }
    return sum;
  }

  int depth = 0;
  std::array<Divisor, kMostLoops> extents;
  std::array<Offsets, kMostLoops> steps;
};

// Moves every `spacing`th word of the `left` that remain along a loop, kCount at most. All are
// loaded before any is stored, so that enough bytes are in flight to fill the bus.
template <int kCount, class Word>
SHARDPROOF_HOST_DEVICE void move_words(Word* to, const Word* from, Offsets first, Offsets step,
                                       uint32_t left, uint32_t spacing) {
  Word words[kCount] = {};
  SHARDPROOF_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (i * spacing < left) words[i] = from[first.from + i * step.from];
  }
  SHARDPROOF_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (i * spacing < left) to[first.to + i * step.to] = words[i];
  }
}

// Neighbouring threads move neighbouring words of the target. One loop is cut into parts, and a
// thread moves the same word of every part, so that it works out only one place.
template <class Word>
struct StridedCopy {
  static constexpr int kParts = sizeof(Word) >= 8 ? 4 : sizeof(Word) == 4 ? 8 : 16;

  int64_t blocks() const { return ceil_div(threads, kBlockThreads); }

  template <class Block>
  SHARDPROOF_HOST_DEVICE void run(Block& block) const {
    block.each_thread([&](int thread) {
      auto counter = static_cast<uint32_t>(block.index() * kBlockThreads + thread);
      if (counter >= threads) return;
      const Offsets first = first_part.offsets(counter);
      inside_cut.take_remainder(counter);
      const uint32_t along_cut = part_extent.take_remainder(counter);
      move_words<kParts>(to, from, first, part_step, cut_extent - along_cut, part_extent.value());
    });
  }

  Word* to;
  const Word* from;
  int64_t threads;
  LoopNest first_part;
  // The product of the loops inside the one that is cut.
  Divisor inside_cut;
  uint32_t cut_extent;
  Divisor part_extent;
  Offsets part_step;
};

// Transposes matrices whose rows are dense in the source, and whose columns are in the target. A
// block turns one tile round in shared memory, so that reads and writes both coalesce.
template <class Word>
struct TiledTranspose {
  static constexpr int kSideBits = sizeof(Word) == 16 ? 5 : 6;
  static constexpr int kTileWords = 1 << 2 * kSideBits;
  static constexpr int kThreadWords = kTileWords / kBlockThreads;

  // A block's threads span a whole row, and a whole column.
  static constexpr int kMostSideBits = std::bit_width(unsigned{kBlockThreads - 1});

  // A spare word after each row puts a column's words in different banks.
  struct Tile {
    Word words[kTileWords + kBlockThreads];
  };

  int64_t blocks() const { return tiles; }

  template <class Block>
  SHARDPROOF_HOST_DEVICE void run(Block& block) const {
    const int row_bits = 2 * kSideBits - column_bits;
    auto counter = static_cast<uint32_t>(block.index());
    const int64_t left = int64_t{tiles_across.take_remainder(counter)} << column_bits;
    const int64_t top = int64_t{tiles_down.take_remainder(counter)} << row_bits;
    const Offsets matrix = matrices.offsets(counter);
    const auto height = static_cast<int>(std::min(rows - top, int64_t{1} << row_bits));
    const auto width = static_cast<int>(std::min(columns - left, int64_t{1} << column_bits));
    const int pitch = (1 << column_bits) + 1;
    Word* tile = block.template shared<Tile>().words;

    block.each_thread([&](int thread) {
      const int row = thread >> column_bits;
      const int column = thread - (row << column_bits);
      const int spacing = kBlockThreads >> column_bits;
      if (row >= height || column >= width) return;
      move_words<kThreadWords>(tile, from + matrix.from + top * row_step + left,
                               {row * row_step + column, row * pitch + column},
                               {spacing * row_step, int64_t{spacing} * pitch}, height - row,
                               spacing);
    });
    block.each_thread([&](int thread) {
      const int column = thread >> row_bits;
      const int row = thread - (column << row_bits);
      const int spacing = kBlockThreads >> row_bits;
      if (row >= height || column >= width) return;
      move_words<kThreadWords>(to + matrix.to + left * column_step + top, tile,
                               {row * pitch + column, column * column_step + row},
                               {spacing, spacing * column_step}, width - column, spacing);
    });
  }

  Word* to;
  const Word* from;
  int64_t rows;
  int64_t columns;
  // Between rows in the source, and between columns in the target.
  int64_t row_step;
  int64_t column_step;
  // A tile has 2^column_bits columns; it is square unless the matrix is narrow or flat.
  int column_bits;
  Divisor tiles_across;
  Divisor tiles_down;
  int64_t tiles;
  LoopNest matrices;
};

}  // namespace shardproof::cuda
