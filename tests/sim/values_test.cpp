// Wrong values: finding them exactly and densely, and explaining them.
#include <fmt/format.h>

#include <cmath>

#include "sim/exact.h"
#include "sim/render.h"
#include "tests/sim/sample.h"
#include "tests/support/catch.h"

namespace shardproof::sim {
namespace {

constexpr DType kDTypes[] = {DType::kF64, DType::kF32, DType::kBF16, DType::kF16,
                             DType::kI64, DType::kI32, DType::kBool};

// The body starts on line 3.
Sample plan(const std::string& axes, const std::string& from, const std::string& to,
            const std::string& body) {
  return Sample(fmt::format("mesh m = [{}]\nplan p(a: {}) -> {} {{\n{}\n}}", axes, from, to, body));
}

std::string verdict(const Sample& sample, int64_t rank = 0, int64_t index = 0) {
  return summary(sample.replayed(Element{0, rank, {index}}));
}

TEST_CASE("exact rounding agrees with the host's") {
  int disagreements = 0;
  for (uint64_t i = 0; i < 2000; ++i) {
    const auto bits = static_cast<int64_t>(mix(i, 0)) >> (i % 60);
    const double real =
        std::ldexp(static_cast<double>(bits), static_cast<int>(mix(i, 1) % 340) - 200);
    for (const DType dtype : kDTypes) {
      const auto agrees = [&](Cell cell, DType from) {
        return same(narrow(exact_of(cell), from, dtype), exact_of(runtime::convert(cell, dtype)));
      };
      disagreements += agrees(real, DType::kF64) && agrees(bits, DType::kI64) ? 0 : 1;
    }
  }
  CHECK(disagreements == 0);
}

TEST_CASE("what has no value is junk") {
  const Exact infinity{.infinity = 1};
  const auto text = [](Combiner combiner, const Exact& left, const Exact& right) {
    return to_string(combine(combiner, left, right, DType::kF32));
  };
  CHECK(text(Combiner::kSub, infinity, infinity) == "junk");
  CHECK(text(Combiner::kMul, infinity, {0}) == "junk");
  CHECK(text(Combiner::kDiv, {1}, {0}) == "junk");
  CHECK(text(Combiner::kDiv, infinity, infinity) == "junk");
  CHECK(text(Combiner::kMax, infinity, Exact::junk()) == "junk");
  CHECK(text(Combiner::kDiv, {1}, infinity) == "0");
  CHECK(text(Combiner::kMul, {-2}, infinity) == "-inf");
  CHECK(text(Combiner::kMin, infinity, {3}) == "3");
  CHECK_FALSE(same(Exact::junk(), Exact::junk()));
}

TEST_CASE("a trip through another dtype is wrong exactly when it narrows") {
  for (const DType from : kDTypes) {
    for (const DType via : kDTypes) {
      const std::string type = fmt::format("{}[8]", name_of(from));
      const Sample sample = plan(
          "x=1", type, type,
          fmt::format("return cast(cast(a, dtype={}), dtype={})", name_of(via), name_of(from)));
      INFO(sample.source.text);
      CHECK((verdict(sample) == "none") == fits_in(from, via));
      CHECK(sample.dense({3}).has_value() != fits_in(from, via));
    }
  }
}

TEST_CASE("a float may return to a dtype that holds its inputs") {
  const std::string widened = "return cast(all_reduce(cast(a, dtype=f32), over=x), dtype=bf16)";
  CHECK(verdict(plan("x=4", "bf16[1] partial(sum: x)", "bf16[1]", widened)) == "none");
  CHECK(verdict(plan("x=4", "f32[1] partial(sum: x)", "bf16[1]", widened)) == "none");
  const Sample early = plan("x=4", "f32[1] partial(sum: x)", "bf16[1]",
                            "b = cast(a, dtype=bf16)\nreturn all_reduce(b, over=x)");
  CHECK(verdict(early).starts_with("wrong_value at 3"));
  // Once rounded, a value counts as an input of its new dtype.
  CHECK(verdict(
            plan("x=3", "f32[1]", "bf16[1] partial(sum: x)",
                 "b = cast(cast(a, dtype=bf16), dtype=f32)\nreturn cast(div(b, 3), dtype=bf16)")) ==
        "none");
}

TEST_CASE("rounding raises no false alarm") {
  for (const char* dtype : {"f64", "f32", "bf16", "f16"}) {
    for (const char* op : {"sum", "avg", "prod", "max"}) {
      const Sample sample =
          plan("x=3, y=4", fmt::format("{0}[16] partial({1}: x, {1}: y)", dtype, op),
               fmt::format("{}[16]", dtype),
               fmt::format("return all_reduce(a, op={}, over=(x, y))", op));
      INFO(sample.source.text);
      CHECK(verdict(sample) == "none");
      for (int64_t seed = 0; seed < 4; ++seed) {
        CHECK(summary(sample.dense({seed})) == "none");
        CHECK(summary(sample.arbitrated({seed})) == "none");
      }
    }
  }
}

TEST_CASE("one addend missing from a long bf16 sum is found within the tolerance") {
  const Sample sample = plan("x=256", "bf16[2] partial(sum: x)", "bf16[2]",
                             "if rank == 77 {\na = mul(a, 0)\n}\nreturn all_reduce(a, over=x)");
  CHECK(summary(sample.arbitrated()).starts_with("wrong_value"));
}

TEST_CASE("partials reduce first to last") {
  const std::string body = "return all_reduce(all_reduce(a, op=max, over=x), op=sum, over=y)";
  const Sample right = plan("x=2, y=3", "f32[4] partial(max: x, sum: y)", "f32[4]", body);
  CHECK(verdict(right) == "none");
  CHECK_FALSE(right.dense());
  const Sample wrong = plan("x=2, y=3", "f32[4] partial(sum: y, max: x)", "f32[4]", body);
  CHECK(verdict(wrong) != "none");
  CHECK(wrong.dense());
}

TEST_CASE("a peak shows one addend's fault among 1,024") {
  for (const char* dtype : {"f32", "i32", "bool"}) {
    const Sample sample =
        plan("x=1024", fmt::format("{}[1] partial(max: x)", dtype), fmt::format("{}[1]", dtype),
             fmt::format("if rank == 777 {{\na = full(shape=[1], value=-inf, dtype={})\n}}\n"
                         "return all_reduce(a, op=max, over=x)",
                         dtype));
    const std::optional<Finding> finding = sample.replayed(Element{0, 5, {0}});
    REQUIRE(finding);
    CHECK(finding->actual.find("over all addends but x=777") != std::string::npos);
    CHECK(replay_flags(*finding) ==
          std::vector<std::string>{"--peak", "777", "--element", "0:5:0"});
    CHECK(sample.dense(finding->inputs));
  }
  const auto with_min = [](const std::string& edit) {
    return verdict(
        plan("x=1024", "f32[1] partial(min: x)", "f32[1]",
             "if rank == 777 {\na = " + edit + "\n}\nreturn all_reduce(a, op=min, over=x)"));
  };
  CHECK(with_min("cast(cast(a, dtype=bf16), dtype=f32)").starts_with("wrong_value at 4"));
  CHECK(with_min("minimum(a, 0)") != "none");
}

TEST_CASE("a partial result needs the right reduction and equal replicas") {
  const std::string type = "f32[1] partial(sum: x)";
  CHECK(verdict(plan("x=2, y=2", type, type, "return permute(a, shift=1, over=x)"), 3) == "none");
  const Sample swapped = plan("x=2, y=2", type, type, "return permute(a, shift=coord(y), over=x)");
  CHECK(verdict(swapped, 0) == "none");
  CHECK(verdict(swapped, 1) ==
        "wrong_value at 3: rank 1 returns addend x=1 of a[0] at [0], but its replica, rank 0, "
        "returns addend x=0 of a[0]");
  CHECK(swapped.dense()->fault.rank == 1);
  CHECK(verdict(plan("x=2", "f32[1]", type, "return a")) ==
        "wrong_value at 3: the addends of rank 0 and its peers along x make 2 times a[0] at [0], "
        "where a[0] belongs");
}

TEST_CASE("padded tails are junk going in and free coming out") {
  const std::string padded = "f32[3@x] split(padded)";
  const Sample kept = plan("x=2", padded, padded, "return a");
  CHECK(verdict(kept, 1, 1) == "none");
  CHECK_FALSE(kept.dense());
  const Sample leaked = plan("x=2", padded, "f32[3]",
                             "return slice(all_gather(a, dim=0, over=x), dim=0, start=1, stop=4)");
  CHECK(leaked.replayed(Element{0, 0, {2}})->actual == "the padded tail of a");
}

TEST_CASE("a plan is judged against the func that it implements") {
  const auto implementing = [](const std::string& spec, const std::string& body) {
    return Sample(
        fmt::format("mesh m = [x=2]\nfunc f(a: f32[2]) -> f32[3] {{\nreturn {}\n}}\n"
                    "plan p(a: f32[2]) -> f32[3] implements f {{\nreturn {}\n}}",
                    spec, body));
  };
  const std::string padded = "pad(a, dim=0, after=1, value=7)";
  CHECK(verdict(implementing(padded, padded), 0, 2) == "none");
  CHECK(verdict(implementing(padded, "pad(a, dim=0, after=1)"), 0, 2) ==
        "wrong_value at 6: rank 0 returns padding (0) at [2], where padding (7) belongs");
  const Sample free = implementing("concat(a, empty(shape=[1], dtype=f32), dim=0)", padded);
  CHECK(verdict(free, 0, 2) == "none");
  CHECK_FALSE(free.dense());
}

TEST_CASE("the op to blame") {
  CHECK(verdict(plan("x=2", "f32[1] partial(sum: x)", "f32[1]",
                     "b = all_reduce(a, over=x)\nc = all_reduce(b, over=x)\nreturn c")) ==
        "wrong_value at 4: rank 0 returns 2 times a[0] at [0], where a[0] belongs");
  CHECK(verdict(plan("x=2, y=2", "f32[1] partial(sum: x, sum: y)", "f32[1]",
                     "b = all_reduce(a, over=y)\nreturn b")) ==
        "wrong_value at 3: rank 0 returns the sum of a[0] over addends x=0 only at [0], where a[0] "
        "belongs");
  CHECK(verdict(plan("x=2", "f32[4000000000000]", "f32[4000000000000@x]",
                     "b = slice(a, dim=0, start=0, stop=2000000000000)\nreturn add(b, 0)"),
                1) ==
        "wrong_value at 3: rank 1 returns a[0] at [0], where a[2000000000000] belongs");
  CHECK(verdict(plan("x=1", "f32[1]", "f32[1]",
                     "b = empty(shape=[1], dtype=f32)\nreturn add(a, mul(b, 0))"))
            .starts_with("wrong_value at 3"));
}

TEST_CASE("a finding is rendered with its route and a drawing") {
  const Sample sample = plan("x=2", "f32[3@x]", "f32[3]",
                             "b = pad(a, dim=0, before=2 - dim(a, 0))\n"
                             "c = all_gather(b, dim=0, over=x)\n"
                             "return slice(c, dim=0, start=0, stop=3)");
  CHECK(render(sample.source, *sample.replayed(Element{0, 0, {2}})) ==
        R"(t.shard:3:5: wrong_value: rank 0 returns padding (0) at [2], where a[2] belongs
    3 | b = pad(a, dim=0, before=2 - dim(a, 0))
      |     ^
t.shard:4:5: note: it passes through this all_gather on rank 0
    4 | c = all_gather(b, dim=0, over=x)
      |     ^
t.shard:5:8: note: it passes through this slice on rank 0
    5 | return slice(c, dim=0, start=0, stop=3)
      |        ^

    wanted |  rank 0
    a[0]   |  a[0]
    a[1]   |  a[1]
    a[2]   | *pad
)");
}

TEST_CASE("long chains and growing products end") {
  const auto looping = [](int steps, const std::string& step) {
    return verdict(plan("x=1", "f32[1]", "f32[1]",
                        fmt::format("for i in 0..{} {{\na = {}\n}}\nreturn a", steps, step)));
  };
  CHECK(looping(100'000, "reshape(a, shape=[1])") == "none");
  CHECK(looping(40, "add(a, a)").ends_with("1099511627776 times a[0] at [0], where a[0] belongs"));
  CHECK(looping(3, "mul(a, a)").ends_with("a[0] to the power 8 at [0], where a[0] belongs"));
  // Only 0, 1 and -1 keep the digits few enough to confirm anything.
  CHECK(looping(200, "mul(a, a)").starts_with("wrong_value"));
}

TEST_CASE("padding that a cast keeps is still blamed on its pad") {
  CHECK(verdict(plan("x=1", "f32[1]", "bf16[1]",
                     "b = slice(pad(a, dim=0, before=1), dim=0, start=0, stop=1)\n"
                     "return cast(b, dtype=bf16)"))
            .starts_with("wrong_value at 3"));
}

}  // namespace
}  // namespace shardproof::sim
