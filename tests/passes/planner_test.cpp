#include <fmt/core.h>

#include "tests/passes/support.h"
#include "tests/support/catch.h"

namespace shardproof::testing {
namespace {

// N and K are any sizes, and E is one that every split divides.
std::string reshard(const std::string& from, const std::string& to) {
  return proved_communication(fmt::format(R"(
    mesh m = [x=4, y=3]
    mesh twin = [u=4, v=3]
    mesh flat = [all=12]
    mesh row = [r=3] ranks [3, 4, 5]
    mesh far = [f=4] ranks [20, 21, 22, 23]
    size N = 5, K = 7, E = 72
    assume E % 72 == 0
    func f(a: {}) -> {} {{ return reshard(a) }})",
                                          from, to));
}

}  // namespace

TEST_CASE("shard to shard is one all_to_all") {
  for (const std::string rule : {"chunk", "flat", "padded", "balanced"}) {
    CAPTURE(rule);
    const std::string split = " split(" + rule + ")";
    CHECK(reshard("f32[N@x, K]" + split, "f32[N, K@x]" + split) == "all_to_all");
    CHECK(reshard("f32[N@(x, y), K]" + split, "f32[N, K@(x, y)]" + split) == "all_to_all");
  }
  CHECK(reshard("f32[N@x, K, E@y]", "f32[N, K@x, E@y]") == "all_to_all");
  CHECK(reshard("f32[E@zigzag(x), K]", "f32[E, K@x]") == "all_to_all");
  CHECK(reshard("f32[N@x, E]", "f32[N, E@strided(x, 3)]") == "all_to_all");
  CHECK(reshard("f32[N@x, K]", "f32[N, K@u] on twin") == "all_to_all");
}

TEST_CASE("partial to shard is one reduce_scatter") {
  for (const std::string op : {"sum", "avg", "prod", "max", "min"}) {
    CAPTURE(op);
    CHECK(reshard("f32[N, K] partial(" + op + ": x)", "f32[N, K@x]") == "reduce_scatter");
  }
  CHECK(reshard("f32[N] partial(sum: x, sum: y)", "f32[N@(y, x)]") == "reduce_scatter");
  CHECK(reshard("f32[E] partial(sum: x)", "f32[E@zigzag(x)]") == "reduce_scatter");
  CHECK(reshard("f32[N@y] partial(sum: x)", "f32[N@(y, x)]") == "reduce_scatter");
}

TEST_CASE("replicating takes one collective") {
  CHECK(reshard("f32[N@(x, y)]", "f32[N]") == "all_gather");
  CHECK(reshard("f32[N] partial(sum: x, sum: y)", "f32[N]") == "all_reduce");
  CHECK(reshard("f32[N] partial(max: x, sum: y)", "f32[N]") == "all_reduce all_reduce");
}

TEST_CASE("ranks that have their data do not communicate") {
  const auto [from, to] = GENERATE(table<std::string, std::string>({
      {"f32[N@x, K]", "f32[N@x, K]"},
      {"f32[N, K]", "f32[N@x, K@y]"},
      {"f32[N@x]", "f32[N@(x, y)]"},
      {"f32[E]", "f32[E@zigzag((y, x))]"},
      {"f32[E@zigzag(x)]", "f32[E@zigzag((x, y))]"},
      {"f32[E@strided(x, 2)]", "f32[E@strided((x, y), 2)]"},
      {"f32[N@x] split(padded)", "f32[N@x]"},
      {"f32[N@x]", "bf16[N@x] split(padded)"},
      {"f32[E@(x, y)] split(balanced)", "f32[E@(x, y)] split(flat)"},
      {"f32[N]", "f32[N] partial(sum: x, max: y)"},
      {"f32[N@x]", "f32[N] partial(prod: x)"},
      {"f32[N] partial(sum: x)", "f32[N] partial(avg: x)"},
      {"f32[N] partial(sum: x)", "f32[N@y] partial(sum: x)"},
      {"f32[N@x, K@y]", "f32[N@u, K@v] on twin"},
      {"f32[E@(x, y)]", "f32[E@all] on flat"},
      {"f32[E@x]", "f32[E@all] on flat"},
      {"f32[N@y]", "f32[N@r] on row"},
      {"f32[N]", "f32[N@r] on row"},
  }));
  CAPTURE(from, to);
  CHECK(reshard(from, to).empty());
}

TEST_CASE("nested balanced pieces of a multiple are proved") {
  CHECK(proved_communication("mesh m = [x=4, y=3]\nsize N = 2\nassume N % 2 == 0\n"
                             "func f(a: f32[N@(y, x)] split(balanced)) -> f32[N@y] { return a }") ==
        "all_gather");
}

TEST_CASE("another mesh is reached by sends and receives alone") {
  CHECK(reshard("f32[N@x, K]", "f32[N@f, K] on far") == "send recv");
  CHECK(reshard("f32[N@r] on row", "f32[N@y]") == "send recv");
}

TEST_CASE("a plan for thousands of ranks is as short as one for a few") {
  const auto swap = [](int side) {
    return fmt::format(
        "mesh m = [x={0}, y={0}]\nsize N = 1, K = 1\n"
        "func f(a: f32[N@x, K, 3@y]) -> f32[N, K@x, 3@y] {{ return reshard(a) }}",
        side);
  };
  CHECK(proved_communication(swap(128)) == "all_to_all");
  CHECK(partitioned(swap(128)).functions[1].body.ops.size() ==
        partitioned(swap(4)).functions[1].body.ops.size());
}

}  // namespace shardproof::testing
