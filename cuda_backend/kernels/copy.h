#pragma once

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
    for (int loop = 0; loop < kMostLoops && loop < depth; ++loop) {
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

// Neighbouring threads move neighbouring words of the target.
template <class Word>
struct StridedCopy {
  // All are loaded before any is stored, so that enough bytes are in flight to fill the bus.
  static constexpr int kThreadWords = sizeof(Word) >= 8 ? 4 : 8;
  static constexpr int kBlockWords = kThreadWords * kBlockThreads;

  int64_t blocks() const { return ceil_div(count, kBlockWords); }

  template <class Block>
  SHARDPROOF_HOST_DEVICE void run(Block& block) const {
    block.each_thread([&](int thread) {
      const auto first = static_cast<uint32_t>(block.index() * kBlockWords + thread);
      Word words[kThreadWords] = {};
      int64_t places[kThreadWords] = {};
      SHARDPROOF_UNROLL
      for (int i = 0; i < kThreadWords; ++i) {
        const uint32_t counter = first + i * kBlockThreads;
        const Offsets at = loops.offsets(counter);
        places[i] = at.to;
        if (counter < count) words[i] = from[at.from];
      }
      SHARDPROOF_UNROLL
      for (int i = 0; i < kThreadWords; ++i) {
        if (first + i * kBlockThreads < count) to[places[i]] = words[i];
      }
    });
  }

  Word* to;
  const Word* from;
  uint32_t count;
  LoopNest loops;
};

// Transposes matrices whose rows are dense in the source, and whose columns are in the target. A
// block turns one tile round in shared memory, so that reads and writes both coalesce.
template <class Word>
struct TiledTranspose {
  static constexpr int kSideBits = sizeof(Word) == 16 ? 5 : 6;
  static constexpr int kTileWords = 1 << 2 * kSideBits;
  static constexpr int kThreadWords = kTileWords / kBlockThreads;

  // A gap after each row of a square tile puts a column's words in different banks.
  SHARDPROOF_HOST_DEVICE static int padded(int place) { return place + (place >> kSideBits); }
  struct Tile {
    Word words[kTileWords + (kTileWords >> kSideBits)];
  };

  int64_t blocks() const { return tiles; }

  template <class Block>
  SHARDPROOF_HOST_DEVICE void run(Block& block) const {
    const int row_bits = 2 * kSideBits - column_bits;
    auto counter = static_cast<uint32_t>(block.index());
    const int64_t left = int64_t{tiles_across.take_remainder(counter)} << column_bits;
    const int64_t top = int64_t{tiles_down.take_remainder(counter)} << row_bits;
    const Offsets matrix = matrices.offsets(counter);
    const Word* source = from + matrix.from + top * row_step + left;
    Word* target = to + matrix.to + left * column_step + top;
    const auto height = static_cast<int>(rows - top);
    const auto width = static_cast<int>(columns - left);
    Tile& tile = block.template shared<Tile>();

    block.each_thread([&](int thread) {
      Word words[kThreadWords] = {};
      SHARDPROOF_UNROLL
      for (int i = 0; i < kThreadWords; ++i) {
        const int place = i * kBlockThreads + thread;
        const int row = place >> column_bits;
        const int column = place - (row << column_bits);
        if (row < height && column < width) words[i] = source[row * row_step + column];
      }
      SHARDPROOF_UNROLL
      for (int i = 0; i < kThreadWords; ++i)
        tile.words[padded(i * kBlockThreads + thread)] = words[i];
    });
    block.each_thread([&](int thread) {
      SHARDPROOF_UNROLL
      for (int i = 0; i < kThreadWords; ++i) {
        const int place = i * kBlockThreads + thread;
        const int column = place >> row_bits;
        const int row = place - (column << row_bits);
        const Word word = tile.words[padded((row << column_bits) + column)];
        if (row < height && column < width) target[column * column_step + row] = word;
      }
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
