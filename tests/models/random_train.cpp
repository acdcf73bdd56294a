#include "tests/models/random_train.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace shardproof::testing {
namespace {

using Dims = std::vector<int>;
using Words = std::vector<std::string>;

struct Grid {
  std::string name;
  Words axes;
  Dims extents;
};

// Keeps one running value, `h`, and draws ops that suit its shape.
class Generator {
 public:
  explicit Generator(std::mt19937_64& random) : random_(random) {}

  std::string file() {
    std::string head = "import nn, optim\n" + mesh({"m", {"x", "y", "z"}}, 0);
    if (below(4) == 0) head += mesh({"other", {"u", "v"}}, below(4));
    for (int i = below(3); i >= 0; --i) shape_.push_back(extent());
    const std::string input = declare("input", "f64", shape_, "normal()");
    body_ = fmt::format("h = {} * {}\n", input, weight(shape_));
    for (int i = 2 + below(6); i > 0; --i) step();
    const bool has_state = below(2) == 0;
    return fmt::format(
        "{}train t {{\n{}{}{}loss = reduce(sin(h + cast_as(flat_index(h), h)), op=avg)\ngrads = "
        "grad(loss, weights)\n{}\n}}\n",
        head, declared_, has_state ? "state m, v\n" : "", body_,
        has_state ? "weights, m, v = adamw(weights, clip_by_global_norm(grads, 0.1), m, v, "
                    "step)\nreturn loss, grads, weights, m, v"
                  : "return loss, grads, sgd(weights, grads, lr=0.1)");
  }

 private:
  // The standard distributions differ between libraries, and a seed should not.
  int below(size_t count) { return static_cast<int>(random_() % count); }
  int extent() { return 1 + below(below(3) == 0 ? 12 : 6); }
  std::string any(const Words& options) { return options[below(options.size())]; }

  std::string mesh(Grid grid, int first_rank) {
    grid.axes.resize(1 + below(grid.axes.size()));
    Words axes;
    int size = 1;
    for (const std::string& axis : grid.axes) {
      size *= grid.extents.emplace_back(size > 4 ? 1 + below(2) : 2 + below(3));
      axes.push_back(fmt::format("{}={}", axis, grid.extents.back()));
    }
    Dims ranks;
    for (int i = 0; i < size; ++i)
      ranks.insert(ranks.begin() + (below(6) == 0 ? 0 : i), first_rank + i);
    grids_.push_back(grid);
    return fmt::format("mesh {} = [{}] ranks [{}]\n", grid.name, fmt::join(axes, ", "),
                       fmt::join(ranks, ", "));
  }

  std::string type(const std::string& dtype, const Dims& shape) {
    const Grid& grid = grids_[below(grids_.size())];
    std::vector<Words> axes(shape.size());
    Dims pieces(shape.size(), 1);
    for (size_t axis = 0; axis < grid.axes.size() && !shape.empty(); ++axis) {
      if (below(4) == 0) continue;
      const int dim = below(shape.size());
      axes[dim].insert(below(2) == 0 ? axes[dim].begin() : axes[dim].end(), grid.axes[axis]);
      pieces[dim] *= grid.extents[axis];
    }
    Words dims;
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      std::string over = fmt::format("({})", fmt::join(axes[dim], ", "));
      if (shape[dim] % (2 * pieces[dim]) == 0 && below(2) == 0) {
        over = fmt::format("zigzag({})", over);
      } else if (shape[dim] % 2 == 0 && below(6) == 0) {
        over = fmt::format("strided({}, 2)", over);
      }
      dims.push_back(std::to_string(shape[dim]) + (axes[dim].empty() ? "" : "@" + over));
    }
    return fmt::format("{}[{}] split({}) on {}", dtype, fmt::join(dims, ", "),
                       any({"chunk", "chunk", "flat", "padded", "balanced"}), grid.name);
  }

  std::string declare(const std::string& role, const std::string& dtype, const Dims& shape,
                      const std::string& initializer) {
    std::string name = fmt::format("t{}", names_++);
    declared_ += fmt::format("{} {}: {} = {}\n", role, name, type(dtype, shape), initializer);
    return name;
  }

  std::string weight(const Dims& shape) {
    return declare("weight", "f64", shape, "normal(std=0.7)");
  }

  std::string same_shape() {
    const std::string other = weight({shape_.begin() + below(shape_.size() + 1), shape_.end()});
    return fmt::format(
        fmt::runtime(any({"tanh(h) * {}", "sigmoid(h + {})", "select(h > 0, h, h * {})",
                          "erf(h) / (2 + sin({}))", "maximum(h, h * {})",
                          "dropout(h, step, 0.3) - {}", "h + sqrt(1 + h * h) * cos({})"})),
        other);
  }

  std::string contraction() {
    const std::string letters = std::string("abcd").substr(0, shape_.size());
    std::string right;
    std::string result;
    Dims own;
    Dims made;
    for (size_t dim = 0; dim < shape_.size(); ++dim) {
      const int role = below(3);
      if (role != 0) {
        right.insert(right.begin(), letters[dim]);
        own.insert(own.begin(), shape_[dim]);
      }
      if (role != 1) {
        result += letters[dim];
        made.push_back(shape_[dim]);
      }
    }
    if (made.size() < 3) {
      right += 'n';
      result += 'n';
      own.push_back(made.emplace_back(extent()));
    }
    shape_ = made;
    return fmt::format(R"(tanh(einsum("{},{}->{}", h, {})))", letters, right, result, weight(own));
  }

  std::string reshaped() {
    int count = 1;
    for (const int each : shape_) count *= each;
    shape_.clear();
    while (shape_.size() < 2 && below(3) != 0) {
      int part = extent();
      while (count % part != 0) --part;
      count /= shape_.emplace_back(part);
    }
    shape_.push_back(count);
    return fmt::format("reshape(h, shape=[{}])", fmt::join(shape_, ", "));
  }

  std::string picked(int dim) {
    Dims ids(shape_.begin(), shape_.begin() + below(dim + 1));
    const size_t shared = ids.size();
    ids.push_back(extent());
    const std::string name =
        declare("input", "i32", ids, fmt::format("randint(low=-1, high={})", shape_[dim] + 1));
    shape_[dim] = ids.back();
    return fmt::format("gather(h, {}, dim={}, batch_dims={})", name, dim, shared);
  }

  std::string along_a_dim() {
    const int dim = below(shape_.size());
    const int start = below(shape_[dim]);
    switch (below(8)) {
      case 0:
        shape_.erase(shape_.begin() + dim);
        return fmt::format("reduce(tanh(h), dims=[{}], op={})", dim,
                           any({"sum", "avg", "max", "min", "prod"}));
      case 1:
        return fmt::format("slice(h, dim={}, start={}, stop={})", dim, start,
                           start + (shape_[dim] -= start));
      case 2: {
        const std::string more = weight(shape_);
        shape_[dim] = 2 * shape_[dim] + 1;
        return fmt::format("pad(concat(h, {0}, dim={1}), dim={1}, before=1, value=0.5)", more, dim);
      }
      case 3: {
        Dims perm;
        for (size_t i = 0; i < shape_.size(); ++i)
          perm.push_back(static_cast<int>((i + dim) % shape_.size()));
        std::rotate(shape_.begin(), shape_.begin() + dim, shape_.end());
        return fmt::format("transpose(h, perm=[{}])", fmt::join(perm, ", "));
      }
      case 4:
        return picked(dim);
      case 5:
        return fmt::format("shard(h, dim={}, over={})", dim,
                           any(grids_[below(grids_.size())].axes));
      case 6:
        return "softmax(h)";
      default:
        return fmt::format("rms_norm(h, {}, eps=0.1)", weight({shape_.back()}));
    }
  }

  void step() {
    const int kind = below(10);
    if (kind == 0) {
      body_ += fmt::format("h: {} = reshard(h)\n", type("f64", shape_));
    } else if (kind == 1) {
      Dims stacked = shape_;
      stacked.insert(stacked.begin(), 3);
      const std::string layers = weight(stacked);
      const std::string first = same_shape();
      body_ += fmt::format("for i in 0..3 {{\nh = tanh(h + {}[i])\nif i != 1 {{ h = {} }}\n}}\n",
                           layers, first);
    } else {
      body_ += "h = " +
               (kind < 4                      ? contraction()
                : kind == 4                   ? reshaped()
                : kind == 5 || shape_.empty() ? same_shape()
                                              : along_a_dim()) +
               '\n';
    }
  }

  std::mt19937_64& random_;
  std::vector<Grid> grids_;
  Dims shape_;
  std::string declared_;
  std::string body_;
  int names_ = 0;
};

}  // namespace

std::string random_train(std::mt19937_64& random) { return Generator(random).file(); }

}  // namespace shardproof::testing
