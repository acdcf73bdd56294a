#include "tests/properties/random_reshard.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace shardproof::testing {
namespace {

using Words = std::vector<std::string>;

constexpr int kMostRanks = 12;

struct Grid {
  std::string name;
  Words axes;
  std::vector<int> extents;
  std::vector<int> ranks;
};

class Generator {
 public:
  explicit Generator(std::mt19937_64& random) : random_(random) {}

  std::string file() {
    const Grid first = first_grid();
    const bool has_second = below(3) == 0;
    const Grid second = has_second ? second_grid(first) : first;
    const bool is_symbolic = below(2) == 0;
    divisors_.assign(any<size_t>({0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3}), 1);
    const std::string dtype = any_dtype();
    const bool is_reversed = below(2) == 0;
    const std::string from = type(dtype, is_reversed ? second : first);
    const std::string to = type(below(5) == 0 ? any_dtype() : dtype, is_reversed ? first : second);
    std::string text = declaration(first) + (has_second ? declaration(second) : "");
    for (size_t dim = 0; dim < divisors_.size(); ++dim) text += extent(dim, is_symbolic);
    return text + fmt::format("func f(a: {}) -> {} {{\n  return reshard(a)\n}}\n", from, to);
  }

 private:
  // The standard distributions and shuffle differ between libraries, and a seed should not.
  int below(size_t count) { return static_cast<int>(random_() % count); }

  template <class T>
  T any(const std::vector<T>& options) {
    return options[below(options.size())];
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  std::string any_dtype() {
    return any<std::string>({"f32", "f32", "f32", "f64", "bf16", "f16", "i64", "i32", "bool"});
  }

  Grid grid(const std::string& name, const Words& axes) {
    Grid made{name};
    int size = 1;
    for (int axis = 0, count = any<int>({1, 1, 2, 2, 2, 3}); axis < count; ++axis) {
      int length = any<int>({1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5});
      while (size * length > kMostRanks) --length;
      size *= length;
      made.axes.push_back(axes[axis]);
      made.extents.push_back(length);
    }
    made.ranks.resize(size);
    std::iota(made.ranks.begin(), made.ranks.end(), 0);
    return made;
  }

  Grid first_grid() {
    Grid made = grid("m", {"x", "y", "z"});
    if (below(8) == 0) shuffle(made.ranks);
    return made;
  }

  // Equal, disjoint, overlapping or within the first, and of its shape or another.
  Grid second_grid(const Grid& first) {
    Grid made = grid("other", {"u", "v", "w"});
    const int kind = below(4);
    if (kind == 0 && first.axes.size() > 1) {
      const auto size = std::ssize(first.ranks) / first.extents[0];
      const auto start = first.ranks.begin() + size * below(first.extents[0]);
      made = {made.name,
              {"v", "w"},
              {first.extents.begin() + 1, first.extents.end()},
              {start, start + size}};
      made.axes.resize(made.extents.size());
      return made;
    }
    if (kind == 1) {
      made = {made.name, {"u", "v", "w"}, first.extents, first.ranks};
      made.axes.resize(made.extents.size());
    }
    const int size = static_cast<int>(first.ranks.size());
    const int offset = any<int>({0, size, size, below(size)});
    for (int& rank : made.ranks) rank += offset;
    if (below(4) == 0) shuffle(made.ranks);
    return made;
  }

  static std::string declaration(const Grid& grid) {
    Words axes;
    for (size_t i = 0; i < grid.axes.size(); ++i) {
      axes.push_back(fmt::format("{}={}", grid.axes[i], grid.extents[i]));
    }
    return fmt::format("mesh {} = [{}] ranks [{}]\n", grid.name, fmt::join(axes, ", "),
                       fmt::join(grid.ranks, ", "));
  }

  std::string dimension(size_t dim, const Words& axes, int pieces) {
    std::string name(1, "NKH"[dim]);
    if (axes.empty()) return name;
    const std::string over =
        axes.size() == 1 ? axes[0] : fmt::format("({})", fmt::join(axes, ", "));
    const int pattern = below(8);
    if (pattern > 1) return fmt::format("{}@{}", name, over);
    const int blocks = 2 + below(2);
    divisors_[dim] = std::lcm(divisors_[dim], pattern == 0 ? 2 * pieces : blocks);
    if (pattern == 0) return fmt::format("{}@zigzag({})", name, over);
    return fmt::format("{}@strided({}, {})", name, over, blocks);
  }

  std::string type(const std::string& dtype, const Grid& on) {
    std::vector<size_t> order(on.axes.size());
    std::iota(order.begin(), order.end(), 0);
    shuffle(order);
    std::vector<Words> axes(divisors_.size());
    std::vector<int> pieces(divisors_.size(), 1);
    Words partials;
    for (const size_t axis : order) {
      const int role = below(5);
      if (role == 0) {
        const bool is_float = dtype.find('f') != std::string::npos;
        const auto op =
            any<std::string>({"sum", "sum", is_float ? "avg" : "sum", "prod", "max", "min"});
        partials.push_back(op + ": " + on.axes[axis]);
      } else if (role > 1 && !axes.empty()) {
        const int dim = below(axes.size());
        axes[dim].push_back(on.axes[axis]);
        pieces[dim] *= on.extents[axis];
      }
    }
    Words dims;
    for (size_t dim = 0; dim < axes.size(); ++dim)
      dims.push_back(dimension(dim, axes[dim], pieces[dim]));
    return fmt::format(
        "{}[{}]{} split({}) on {}", dtype, fmt::join(dims, ", "),
        partials.empty() ? "" : fmt::format(" partial({})", fmt::join(partials, ", ")),
        any<std::string>({"chunk", "chunk", "flat", "padded", "balanced"}), on.name);
  }

  std::string extent(size_t dim, bool is_symbolic) {
    const char name = "NKH"[dim];
    const int divisor = std::lcm(divisors_[dim], below(4) == 0 ? any<int>({2, 3, 4, 6, 12}) : 1);
    const int value = divisor * (1 + below(std::max(2, 14 / divisor)));
    if (!is_symbolic) return fmt::format("param {} = {}\n", name, value);
    return fmt::format("size {} = {}\n", name, value) +
           (divisor == 1 ? "" : fmt::format("assume {} % {} == 0\n", name, divisor));
  }

  std::mt19937_64& random_;
  // What each extent must be a multiple of.
  std::vector<int> divisors_;
};

}  // namespace

std::string random_reshard(std::mt19937_64& random) { return Generator(random).file(); }

}  // namespace shardproof::testing
