// What counts as the same value: reductions, casts, junk and integers.
#include "tests/support/catch.h"
#include "tests/verify/support.h"

namespace shardproof::testing {
namespace {

std::string on_grid(const std::string& from, const std::string& to, const std::string& result) {
  return outcome_of("mesh m = [x=2, y=3]\nsize N = 4\nplan p(a: " + from + ") -> " + to +
                    " {\n  return " + result + "\n}\n");
}

TEST_CASE("a reduction must cover each addend once") {
  const std::string partial = "f32[N] partial(sum: x)";
  CHECK(on_grid(partial, "f32[N]", "all_reduce(a, over=x)") == "proved");
  CHECK(on_grid(partial, "f32[N]", "a") == "wrong_value N=1");
  CHECK(on_grid(partial, "f32[N]", "all_reduce(a, over=y)") == "wrong_value N=1");
  CHECK(on_grid(partial, "f32[N]", "all_reduce(a, over=(x, y))") == "wrong_value N=1");
  CHECK(on_grid(partial, "f32[N]", "div(all_reduce(a, over=(x, y)), 3)") == "proved");
  CHECK(on_grid(partial, "f32[N]", "mul(all_reduce(a, op=avg, over=x), 2)") == "proved");
  CHECK(on_grid(partial, "f32[N]", "mul(all_reduce(a, over=(x, y)), 0.3333333)") ==
        "wrong_value N=1");
  CHECK(on_grid(partial, "f32[N]", "add(a, permute(a, shift=1, over=x))") == "proved");
}

TEST_CASE("only reductions of one kind commute") {
  const std::string mixed = "f32[N] partial(sum: x, max: y)";
  CHECK(on_grid(mixed, "f32[N]", "all_reduce(all_reduce(a, over=x), op=max, over=y)") == "proved");
  CHECK(on_grid(mixed, "f32[N]", "all_reduce(all_reduce(a, op=max, over=y), over=x)") ==
        "wrong_value N=1");
  CHECK(on_grid(mixed, "f32[N] partial(max: y, sum: x)", "a") == "wrong_value N=1");
  CHECK(on_grid("f32[N] partial(max: x, max: y)", "f32[N] partial(max: y, max: x)", "a") ==
        "proved");
  CHECK(on_grid("f32[N] partial(prod: x, prod: y)", "f32[N]",
                "all_reduce(a, op=prod, over=(y, x))") == "proved");
}

TEST_CASE("a maximum ignores repeats and positive factors, but not signs") {
  const std::string partial = "f32[N] partial(max: x)";
  CHECK(on_grid(partial, "f32[N]", "all_reduce(a, op=max, over=(x, y))") == "proved");
  CHECK(on_grid(partial, "f32[N]", "div(all_reduce(mul(a, 4), op=max, over=x), 4)") == "proved");
  CHECK(on_grid(partial, "f32[N]", "mul(all_reduce(mul(a, -1), op=min, over=x), -1)") == "proved");
  CHECK(on_grid(partial, "f32[N]", "mul(all_reduce(mul(a, -1), op=max, over=x), -1)") ==
        "wrong_value N=1");
  CHECK(on_grid(partial, "f32[N]", "maximum(all_reduce(a, op=max, over=x), -inf)") == "proved");
  CHECK(on_grid(partial, "f32[N]", "maximum(all_reduce(a, op=max, over=x), 0)") ==
        "wrong_value N=1");
}

TEST_CASE("replicas of a partial result hold the same addends") {
  const std::string partial = "f32[N] partial(sum: x)";
  CHECK(on_grid("f32[N]", partial, "mul(a, coord(x))") == "proved");
  CHECK(on_grid("f32[N]", partial, "div(a, 2)") == "proved");
  CHECK(on_grid("f32[N]", partial, "mul(a, (coord(x) + coord(y)) % 2)") == "wrong_value N=1");
  CHECK(on_grid("f32[N]", partial, "a") == "wrong_value N=1");
}

TEST_CASE("a narrowing cast loses the tensor, unless it is the one that the types ask for") {
  CHECK(on_grid("f32[N]", "f32[N]", "cast(cast(a, dtype=f64), dtype=f32)") == "proved");
  CHECK(on_grid("f32[N]", "f32[N]", "cast(cast(a, dtype=bf16), dtype=f32)") == "wrong_value N=1");
  CHECK(on_grid("bf16[N]", "bf16[N]", "cast(cast(a, dtype=f16), dtype=bf16)") == "wrong_value N=1");
  CHECK(on_grid("f16[N]", "f16[N]", "cast(cast(a, dtype=bf16), dtype=f16)") == "wrong_value N=1");
  CHECK(on_grid("f32[N]", "bf16[N]", "cast(a, dtype=bf16)") == "proved");
  CHECK(on_grid("f32[N]", "bf16[N]", "cast(cast(a, dtype=f16), dtype=bf16)") == "wrong_value N=1");
  CHECK(on_grid("f32[N]", "bf16[N]", "a") == "wrong_shape N=1");
  CHECK(on_grid("f32[N]", "f32[N]", "cast(cast(a, dtype=i64), dtype=f32)") == "wrong_value N=1");
  CHECK(on_grid("i32[N]", "i32[N]", "cast(cast(a, dtype=f32), dtype=i32)") == "wrong_value N=1");
  CHECK(on_grid("i32[N]", "i32[N]", "cast(cast(a, dtype=f64), dtype=i32)") == "proved");
  CHECK(on_grid("i64[N]", "i64[N]", "cast(cast(a, dtype=i32), dtype=i64)") == "wrong_value N=1");
}

TEST_CASE("a reduction may run in a wider type, not in a narrower one") {
  CHECK(on_grid("bf16[N] partial(sum: x)", "bf16[N]",
                "cast(all_reduce(cast(a, dtype=f32), over=x), dtype=bf16)") == "proved");
  CHECK(on_grid("f32[N] partial(sum: x)", "bf16[N]", "all_reduce(cast(a, dtype=bf16), over=x)") ==
        "wrong_value N=1");
  CHECK(on_grid("i32[N] partial(sum: x)", "i32[N]",
                "cast(all_reduce(cast(a, dtype=i64), over=x), dtype=i32)") == "proved");
}

TEST_CASE("integers wrap and truncate") {
  CHECK(on_grid("i32[N]", "i32[N]", "sub(mul(a, 3), add(a, a))") == "proved");
  CHECK(on_grid("i32[N]", "i32[N]", "div(mul(a, 2), 2)") == "wrong_value N=1");
  CHECK(on_grid("i32[N]", "i32[N] partial(sum: x)", "div(a, 2)") == "wrong_value N=1");
  CHECK(on_grid("i64[N] partial(max: x)", "i32[N]",
                "all_reduce(cast(a, dtype=i32), op=max, over=x)") == "wrong_value N=1");
  CHECK(on_grid("i32[N]", "i32[N]", "all_reduce(a, op=avg, over=x)") == "out_of_range N=1");
}

TEST_CASE("junk may be NaN, so nothing but slicing removes it") {
  const std::string junk = "empty(shape=[N], dtype=f32)";
  CHECK(on_grid("f32[N]", "f32[N]", "add(a, mul(" + junk + ", 0))") == "wrong_value N=1");
  CHECK(on_grid("f32[N]", "f32[N]", "maximum(a, minimum(" + junk + ", -inf))") ==
        "wrong_value N=1");
  CHECK(on_grid("f32[N]", "f32[N]",
                "slice(concat(a, " + junk + ", dim=0), dim=0, start=0, stop=N)") == "proved");
  CHECK(on_grid("f32[N]", "f32[N]", "add(a, mul(full(shape=[N], value=inf, dtype=f32), 0))") ==
        "wrong_value N=1");
}

TEST_CASE("a division that may be by zero does not cancel") {
  CHECK(on_grid("f32[N]", "f32[N]", "div(mul(a, N), N)") == "proved");
  CHECK(on_grid("f32[N]", "f32[N]", "div(mul(a, N - 7), N - 7)") == "wrong_value N=7");
  CHECK(on_grid("f32[N]", "f32[N]", "div(mul(a, a), a)") != "proved");
  CHECK(on_grid("f32[N]", "f32[N]", "add(a, mul(div(a, a), 0))") != "proved");
}

TEST_CASE("the tail of a padded shard is junk going in and free coming out") {
  const std::string padded = "f32[N@y] split(padded)";
  CHECK(on_grid(padded, "f32[N]", "slice(all_gather(a, dim=0, over=y), dim=0, start=0, stop=N)") ==
        "proved");
  CHECK(on_grid(padded, "f32[N]",
                "slice(all_gather(a, dim=0, over=y), dim=0, start=3 * dim(a, 0) - N, stop=3 * "
                "dim(a, 0))") == "wrong_value N=1");
  CHECK(on_grid("f32[N@y]", padded, "pad(a, dim=0, after=ceil_div(N, 3) - dim(a, 0), value=7)") ==
        "proved");
  CHECK(on_grid("f32[N@y]", padded, "pad(a, dim=0, before=ceil_div(N, 3) - dim(a, 0))") ==
        "wrong_value N=5");
}

TEST_CASE("a plan that implements a func is held to the func's results") {
  const auto reversing = [](const std::string& result) {
    return outcome_of(R"(
      mesh m = [x=2]
      size N = 4, K = 2
      func halves(a: f32[2*N, K]) -> f32[K, 2*N] {
        high = slice(a, dim=0, start=N, stop=2 * N)
        return transpose(concat(high, slice(a, dim=0, start=0, stop=N), dim=0), perm=[1, 0])
      }
      plan p(a: f32[2*N@x, K]) -> f32[K, 2*N@x] implements halves {
        return )" + result +
                      "\n}\n");
  };
  CHECK(reversing("transpose(permute(a, shift=1, over=x), perm=[1, 0])") == "proved");
  CHECK(reversing("transpose(a, perm=[1, 0])") == "wrong_value N=1, K=1");
  CHECK(reversing("reshape(permute(a, shift=1, over=x), shape=[K, N])") == "wrong_value N=2, K=2");
}

TEST_CASE("faults that only special values show are found") {
  const auto converting = [](const std::string& types, const std::string& result) {
    return outcome_of("mesh m = [x=3]\nplan p(a: " + types + " { return " + result + " }");
  };
  const std::string to_bool = "f32[] partial(sum: x)) -> bool[]";
  CHECK(converting(to_bool, "cast(all_reduce(a, op=sum, over=x), dtype=bool)") == "proved");
  CHECK(converting(to_bool, "cast(all_reduce(a, op=min, over=x), dtype=bool)") == "wrong_value");
  CHECK(converting("f32[]) -> bool[]", "cast(cast(a, dtype=bf16), dtype=bool)") == "wrong_value");
  CHECK(converting("f64[]) -> bf16[]", "cast(cast(a, dtype=f32), dtype=bf16)") == "wrong_value");
  CHECK(converting("f64[]) -> f16[]", "cast(cast(a, dtype=f32), dtype=f16)") == "wrong_value");
  CHECK(converting("i32[]) -> i32[]", "maximum(a, sub(a, 2))") == "wrong_value");
  CHECK(converting("bool[] partial(max: x)) -> f16[] partial(max: x)",
                   "cast(all_reduce(a, op=max, over=x), dtype=f16)") == "proved");
}

TEST_CASE("arithmetic may be rounded only to a dtype that holds the result") {
  const std::string sum = "cast(all_reduce(cast(a, dtype=f32), over=x), dtype=bf16)";
  CHECK(on_grid("bf16[N] partial(sum: x)", "f32[N]", "cast(" + sum + ", dtype=f32)") ==
        "wrong_value N=1");
  const std::string peak = "cast(all_reduce(cast(a, dtype=f32), op=max, over=x), dtype=bf16)";
  CHECK(on_grid("bf16[N] partial(max: x)", "f32[N]", "cast(" + peak + ", dtype=f32)") == "proved");
  CHECK(on_grid("bf16[N]", "f32[N]", "cast(cast(cast(a, dtype=f64), dtype=bf16), dtype=f32)") ==
        "proved");
  CHECK(outcome_of(R"(
    mesh m = [x=2]
    plan p(a: bf16[] partial(sum: x), b: bf16[] partial(sum: x)) -> (bf16[], f32[]) {
      a = cast(all_reduce(cast(a, dtype=f32), over=x), dtype=bf16)
      b = cast(all_reduce(cast(b, dtype=f32), over=x), dtype=bf16)
      return a, cast(b, dtype=f32)
    })") == "wrong_value");
}

TEST_CASE("a cast rounds constants, and arithmetic on no float input") {
  const auto through = [](const std::string& number, const std::string& dtype) {
    return on_grid("f32[N]", "f32[N]",
                   "div(mul(a, cast(cast(full(shape=[N], value=" + number +
                       ", dtype=f32), dtype=" + dtype + "), dtype=f32)), " + number + ")");
  };
  for (const char* kept : {"65504", "-2048", "0.375", "1.0 / 16777216"}) {
    CHECK(through(kept, "f16") == "proved");
  }
  for (const char* lost : {"100000", "65536", "2049", "0.1", "1.0 / 33554432"}) {
    CHECK(through(lost, "f16") == "wrong_value N=1");
  }
  CHECK(through("N", "bf16") != "proved");
  CHECK(on_grid("bool[N]", "bf16[N]",
                "div(cast(mul(cast(a, dtype=f32), 1001), dtype=bf16), 1001)") == "wrong_value N=1");
}

TEST_CASE("which casts are exact follows from the ops, not from the normal form") {
  CHECK(on_grid("f32[N]", "bf16[N] partial(sum: y)",
                "cast(div(cast(cast(a, dtype=bf16), dtype=f32), 3), dtype=bf16)") == "proved");
  CHECK(outcome_of(R"(
    mesh m = [x=2]
    plan p(a: bf16[] partial(sum: x), b: f32[]) -> (bf16[], f32[]) {
      return cast(add(all_reduce(cast(a, dtype=f32), over=x), mul(b, 0)), dtype=bf16), b
    })") == "wrong_value");
}

}  // namespace
}  // namespace shardproof::testing
