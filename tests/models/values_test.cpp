#include <fmt/core.h>

#include <algorithm>

#include <cmath>

#include "ir/text/parse.h"
#include "runtime/host_tensor.h"
#include "tests/models/support.h"
#include "tests/support/catch.h"

namespace shardproof::testing {
namespace {

using Numbers = std::vector<double>;

// `grid` is [[0, 1, 2], [3, 4, 5]].
Numbers value_of(const std::string& shape, const std::string& expression,
                 const std::string& before = "") {
  return evaluated(fmt::format(R"(
    import nn, optim
    mesh m = [x=1]
    {}
    func f() -> f64[{}] {{
      grid = cast(reshape(arange(stop=6), shape=[2, 3]), dtype=f32)
      return {}
    }})",
                               before, shape, expression));
}

}  // namespace

TEST_CASE("reductions, and their neutral elements") {
  CHECK(value_of("3", "reduce(grid, dims=[0])") == Numbers{3, 5, 7});
  CHECK(value_of("2", "reduce(grid, dims=[-1], op=prod)") == Numbers{0, 60});
  CHECK(value_of("", "reduce(grid, op=avg)") == Numbers{2.5});
  CHECK(value_of("2", "reduce(grid > 3, dims=[1])") == Numbers{0, 1});
  CHECK(value_of("2", "reduce(grid > 0, dims=[1], op=min)") == Numbers{0, 1});
  CHECK(value_of("", "reduce(slice(grid, dim=0, start=0, stop=0), op=max)") == Numbers{-HUGE_VAL});
  CHECK(value_of("", "reduce(cast(arange(stop=0), dtype=i32), op=min)") == Numbers{INT32_MAX});
}

TEST_CASE("einsum in each arrangement of its dims") {
  CHECK(value_of("2, 2", R"(einsum("ik,jk->ij", grid, grid + 1))") == Numbers{8, 17, 26, 62});
  CHECK(value_of("2, 2", R"(einsum("ik,jk->ji", grid, grid + 1))") == Numbers{8, 26, 17, 62});
  CHECK(value_of("3", R"(einsum("ki,k->i", grid, index(grid, dim=1, at=1)))") ==
        Numbers{12, 17, 22});
  CHECK(value_of("3", R"(einsum("kb,kb->b", grid, grid))") == Numbers{9, 17, 29});
  CHECK(
      value_of(
          "2",
          R"(einsum("ik,k->i", slice(grid, dim=1, start=0, stop=0), cast(arange(stop=0), dtype=f32)))") ==
      Numbers{0, 0});
}

TEST_CASE("an index out of range reads zero and writes nothing") {
  CHECK(value_of("2, 3", "gather(grid + 1, arange(stop=3) * 2 - 2, dim=1)") ==
        Numbers{0, 1, 3, 0, 4, 6});
  CHECK(value_of("2", "gather(grid, 2 - arange(stop=2), dim=-1, batch_dims=-1)") == Numbers{2, 4});
  CHECK(value_of("2, 3", "scatter_as(grid, arange(stop=3) / 2 * 3, grid, dim=1)") ==
        Numbers{1, 0, 0, 7, 0, 0});
}

TEST_CASE("operators repeat the shorter operand and choose a dtype") {
  CHECK(value_of("2, 3", "grid * grid[0] - 1") == Numbers{-1, 0, 3, -1, 3, 9});
  CHECK(value_of("3", "-arange(stop=3) / 2") == Numbers{0, 0, -1});
  CHECK(value_of("3", "(arange(stop=3) > 0) * grid[1] / 2") == Numbers{0, 2, 2.5});
  CHECK(value_of("3", "cast(grid[0], dtype=bf16) + full(shape=[], value=256, dtype=f64)") ==
        Numbers{256, 256, 258});
}

TEST_CASE("16-bit floats round after each op, but not within a sum") {
  CHECK(value_of("", "reduce(full(shape=[1000], value=1, dtype=bf16))") == Numbers{1000});
  CHECK(value_of("", "reduce(full(shape=[1001], value=1, dtype=bf16))") == Numbers{1000});
  CHECK(value_of("", "exp(full(shape=[], value=12, dtype=f16))") == Numbers{HUGE_VAL});
}

TEST_CASE("a run of 16-bit floats converts as each one does") {
  for (const DType dtype : {DType::kBF16, DType::kF16}) {
    runtime::HostTensor all(dtype, {1 << 16});
    for (int bits = 0; bits < 1 << 16; ++bits) reinterpret_cast<uint16_t*>(all.data())[bits] = bits;
    Numbers probes;
    int wrong = 0;
    int64_t element = 0;
    for (const double value : runtime::as_doubles(all)) {
      const double alone = std::get<double>(all.at(element++));
      wrong += value != alone && !(std::isnan(value) && std::isnan(alone)) ? 1 : 0;
      if (!std::isfinite(value)) continue;
      const double tie = (value + (probes.empty() ? 0 : probes.back())) / 2;
      probes.insert(probes.end(), {std::nextafter(tie, 0.0), tie, std::nextafter(tie, 2 * tie),
                                   value * 1.003, value});
    }
    runtime::HostTensor rounded(dtype, {std::ssize(probes)});
    rounded.write(0, std::span<const double>(probes));
    for (int64_t i = 0; i < rounded.count(); ++i)
      wrong += rounded.at(i) != runtime::convert(probes[i], dtype) ? 1 : 0;
    CHECK(wrong == 0);
  }
}

TEST_CASE("dropout keeps its share, scaled, and changes with the key") {
  const auto dropped = [](const std::string& options) {
    return value_of("4000", "dropout(full(shape=[4000], value=3, dtype=f32), " + options + ")");
  };
  const Numbers first = dropped("key=reduce(grid), rate=0.25");
  CHECK(std::ranges::count(first, 4) + std::ranges::count(first, 0) == 4000);
  CHECK(std::abs(std::ranges::count(first, 0) - 1000) < 100);
  CHECK(first != dropped("key=reduce(grid) + 1, rate=0.25"));
  CHECK(first != dropped("key=reduce(grid), rate=0.25, site=1"));
}

TEST_CASE("clipping takes one norm over a bundle") {
  const std::string pair =
      "bundle(a=index(grid[1], dim=0, at=0), b=slice(grid[1], dim=0, start=1, stop=2))";
  CHECK(value_of("1", "total(clip_by_global_norm(" + pair + ", max_norm=2.5))") == Numbers{3.5});
  CHECK(value_of("1", "total(clip_by_global_norm(" + pair + ", max_norm=6))") == Numbers{7});
}

TEST_CASE("defs take constants by position, by name or by default, and hide ops") {
  const std::string defs = R"(
    def affine(v, scale: real = 0.5, shift: int = -1) { return v * scale + shift }
    def exp(v) { return exp(v * 0) }
    def both(v, group: axes) { return v + extent(group), -v }
    def sum_of_both(v) { a, b = both(v, x)
      return a + b })";
  CHECK(value_of("3", "affine(grid[0])", defs) == Numbers{-1, -0.5, 0});
  CHECK(value_of("3", "affine(grid[0], -2, shift=dim(grid, 0))", defs) == Numbers{2, 0, -2});
  CHECK(value_of("3", "exp(grid[1]) + sum_of_both(grid[0])", defs) == Numbers{2, 2, 2});
}

TEST_CASE("grad in a block, for targets that are independent or made in that block") {
  const auto result = [](const std::string& body) {
    return value_of("", "d(reduce(grid))", "def d(a) {\n" + body + "\n}");
  };
  CHECK(result("for k in 0..2 {\nb = a * 2\ng = grad(b + a, bundle(a, b))\n}\nreturn g.a") ==
        Numbers{3});
  CHECK(
      result("b = a * 2\nc = a * 3\nfor k in 0..2 { g = grad(b * c, bundle(b, c)) }\nreturn g.b") ==
      Numbers{45});
  // Two rounds of descent from (15, 1).
  CHECK(result("b = full(shape=[], value=1, dtype=f32)\nfor k in 0..2 {\n"
               "g = grad(a * b, bundle(a, b))\na = a - g.a\nb = b - g.b\n}\nreturn a") ==
        Numbers{28});
}

TEST_CASE("an op that changes nothing still gives a tensor of its own") {
  const std::string body =
      GENERATE(as<std::string>(), "y = cast(a, dtype=f32)", "y = widen(a)", "y = cast_as(a, a)",
               "y = unshard(a, dim=0)", "y = shard(a, dim=0, over=x)", "y = shard_as(a, a)",
               "y = total(bundle(a))", "y = a\nif extent(x) > 1 { y = y * 2 }",
               "y = a\nfor k in 2..ndim(a) { y = y * 2 }");
  CAPTURE(body);
  const std::string def = "def d(a) {\n" + body +
                          "\ng = grad(reduce(2 * y + 3 * a), bundle(y, a))\n"
                          "return concat(g.y[0], g.a[0], dim=0)\n}";
  CHECK(value_of("6", "d(grid)", def) == Numbers{2, 2, 2, 5, 5, 5});
}

TEST_CASE("a decimal in an initializer is rounded to the nearest double") {
  const Module module = parse_module({"test.shard", R"(
    mesh m = [x=1]
    train t {
      weight w: f64[] = 0.1
      return w, grad(w, weights), weights
    })"});
  CHECK(module.functions[0].training->variables[0].initializer->offset == 0.1);
}

TEST_CASE("equal gradients are tensors of their own") {
  CHECK(value_of("", "d(reduce(grid), reduce(grid))",
                 "def d(a, b) {\ng = grad(sin(a + b), bundle(a, b))\n"
                 "return grad(2 * g.a + 3 * g.b, g.a)\n}") == Numbers{2});
}

}  // namespace shardproof::testing
