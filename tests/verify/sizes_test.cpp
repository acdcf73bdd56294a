// "For every size": assumptions, faults that start late, the smallest counterexample, and limits.
#include "ir/text/parse.h"
#include "tests/support/catch.h"
#include "tests/verify/support.h"

namespace shardproof::testing {
namespace {

std::string file(const std::string& assumptions, const std::string& body) {
  return "mesh m = [x=4]\nsize N = 8, K = 2\n" + assumptions +
         "\nplan p(a: f32[N@x, K]) -> f32[N, K] {\n" + body + "\n}\n";
}

const std::string kGather =
    "whole = all_gather(pad(a, dim=0, after=ceil_div(N, 4) - dim(a, 0)), dim=0, over=x)\n";
const std::string kTrim = "return slice(whole, dim=0, start=0, stop=N)";

TEST_CASE("assumptions narrow the sizes") {
  const std::string plain = "return all_gather(a, dim=0, over=x)";
  CHECK(outcome_of(file("assume N % 4 == 0", plain)) == "proved");
  CHECK(outcome_of(file("assume N == 8 * K", plain)) == "proved");
  CHECK(outcome_of(file("assume N % 8 == 4 or N == 16", plain)) == "proved");
  CHECK(outcome_of(file("assume N % 2 == 0", plain)) == "collective_mismatch N=2, K=1");
  CHECK(outcome_of(file("assume N % 4 == 0 or N > 70", plain)) == "collective_mismatch N=71, K=1");
  CHECK(outcome_of(file("assume N % K == 0 and K > 2", plain)) == "collective_mismatch N=3, K=3");
}

TEST_CASE("contradictory assumptions are an error and never a proof") {
  const auto error = [](const std::string& assumptions) {
    return error_of(file(assumptions, "return a"));
  };
  CHECK(error("assume N < 1").starts_with("3:"));
  CHECK(error("assume N % 4 == 0\nassume N % 2 == 1").starts_with("4:"));
  CHECK(error("assume N > K and K > N").find("contradictory") != std::string::npos);
  CHECK(error("assume N * K == 7 and N > 1 and K > 1").find("contradictory") != std::string::npos);
  CHECK(error("assume 2 < 1").find("contradictory") != std::string::npos);
  CHECK(error("size U = 1\nassume U < 0").find("contradictory") != std::string::npos);
  CHECK(error("assume N / (K - 1) > 0").find("division by zero") != std::string::npos);
}

TEST_CASE("a fault far from the small sizes is found at its first size") {
  const auto failing_if = [](const std::string& condition) {
    return outcome_of(
        file("", kGather + "if " + condition + " { whole = mul(whole, 2) }\n" + kTrim));
  };
  CHECK(failing_if("N < 0") == "proved");
  CHECK(failing_if("N > 3000000000") == "wrong_value N=3000000001, K=1");
  CHECK(failing_if("N % 1000 == 999 and K > N") == "wrong_value N=999, K=1000");
  CHECK(failing_if("N * K > 100") == "wrong_value N=8, K=13");
}

TEST_CASE("the smallest counterexample is taken over all branches") {
  const std::string text =
      file("", kGather + "if K == 1 and N > 40 { return whole }\nif K == 3 { return a }\n" + kTrim);
  CHECK(outcome_of(text) == "wrong_shape N=1, K=3");
  CHECK(verdict_of(text).counterexample->is_smallest);
}

TEST_CASE("an op's range is checked on every rank, for every size") {
  CHECK(outcome_of(file("", kGather + "let q = N / (K - 5)\n" + kTrim)) == "out_of_range N=1, K=5");
  CHECK(outcome_of(file("", kGather + "if K != 5 and N / (K - 5) > 0 { let q = 1 }\n" + kTrim)) ==
        "proved");
  CHECK(outcome_of(file("", kGather + "let q = [1, 2, 3, 4, 5][rank + K - 1]\n" + kTrim)) ==
        "out_of_range N=1, K=3");
  CHECK(outcome_of(file("", kGather + "let q = dim(a, N - 1)\n" + kTrim)) ==
        "out_of_range N=3, K=1");
  CHECK(outcome_of(file("", kGather + "b = reshape(a, shape=[2, N * K / 8])\n" + kTrim)) ==
        "out_of_range N=1, K=1");
}

TEST_CASE("reshapes of several sizes are followed") {
  const auto flat_gather = [](const std::string& shape) {
    return outcome_of(file("", R"(
      let rows = ceil_div(N, 4)
      flat = reshape(a, shape=[dim(a, 0) * K])
      flat = all_gather(pad(flat, dim=0, after=rows * K - dim(flat, 0)), dim=0, over=x)
      whole = )" + shape + "\n" + kTrim));
  };
  CHECK(flat_gather("reshape(flat, shape=[4 * rows, K])") == "proved");
  CHECK(flat_gather("transpose(reshape(flat, shape=[K, 4 * rows]), perm=[1, 0])") ==
        "wrong_value N=1, K=2");
}

TEST_CASE("a loop over a size is unknown, unless it is bounded or fails early") {
  const auto copying = [](const std::string& assumptions, const std::string& column) {
    return file(assumptions, kGather + R"(
      out = empty(shape=[N, 0], dtype=f32)
      for k in 0..K {
        column = slice(whole, dim=1, start=)" +
                                 column + ", stop=" + column + R"( + 1)
        out = concat(out, slice(column, dim=0, start=0, stop=N), dim=1)
      }
      return out)");
  };
  const proof::Verdict unbounded = verdict_of(copying("", "k"));
  CHECK(unbounded.outcome == proof::Outcome::kUnknown);
  CHECK(unbounded.reason.find("--set") != std::string::npos);
  CHECK(unbounded.location.line == 8);
  CHECK(outcome_of(copying("assume K <= 6", "k")) == "proved");
  CHECK(outcome_of(copying("", "k % 3")) == "wrong_value N=1, K=4");
}

TEST_CASE("a claim that means nothing at some size is an error") {
  const std::string head = "mesh m = [x=4]\nsize N = 8, K = 2\n";
  CHECK(error_of(head + "plan p(a: f32[N@zigzag(x)]) -> f32[N] { return a }")
            .find("add `assume N % 8 == 0`") != std::string::npos);
  CHECK(error_of(head + "plan p(a: f32[N + 1]) -> f32[N + 1@strided(x, 3)] { return a }")
            .find("add `assume (N + 1) % 3 == 0`") != std::string::npos);
  CHECK(error_of(head + "plan p(a: f32[N - 3]) -> f32[N - 3] { return a }").find("negative") !=
        std::string::npos);
  CHECK(error_of(head + "plan p(a: f32[N]) -> f32[K] { return a }").find("as a whole") !=
        std::string::npos);
  CHECK(outcome_of(head + "plan p(a: f32[N]) -> f32[K] where N == K { return a }") == "proved");
  const std::string implemented =
      " { return slice(a, dim=0, start=0, stop=2) }\nplan p(a: f32[N]) -> f32[2] implements f { "
      "return slice(a, dim=0, start=0, stop=2) }";
  CHECK(error_of(head + "func f(a: f32[N]) -> f32[2]" + implemented).starts_with("3:"));
  CHECK(outcome_of(head + "func f(a: f32[N]) -> f32[2] where N >= 2" + implemented) == "proved");
}

TEST_CASE("a plan that is beyond the solver is still tried at its first sizes") {
  const proof::Verdict verdict = verdict_of(R"(
      mesh m = [x=2]
      size N = 1, K = 1, H = 1
      plan p(a: f32[N, K, H]) -> f32[N, K, H] {
        turned = transpose(reshape(a, shape=[K, H, N]), perm=[2, 1, 0])
        return reshape(turned, shape=[N, K, H])
      })");
  REQUIRE(verdict.counterexample);
  CHECK(verdict.counterexample->sizes == Sizes{1, 2, 2});
  CHECK(verdict.counterexample->is_smallest);
}

TEST_CASE("overflow is an error, not a verdict") {
  const std::string error =
      error_of(file("", kGather + "let big = 4611686018427387904 * (rank + 1) * 2\n" + kTrim));
  CHECK(error.starts_with("6:"));
  CHECK(error.find("overflow") != std::string::npos);
}

TEST_CASE("a passed deadline gives unknown") {
  const Module module = parse_module({"test.shard", file("", kGather + kTrim)});
  const proof::Verdict verdict = proof::check(module, module.functions[0], Deadline::after(0));
  CHECK(verdict.outcome == proof::Outcome::kUnknown);
  CHECK(verdict.reason.find("time limit") != std::string::npos);
}

TEST_CASE("an overflow on some ranks only is not proved") {
  const auto with = [](const std::string& line) {
    return "mesh m = [x=128]\nsize N = 4\nplan p(a: f32[N]) -> f32[N] {\n" + line + "\nreturn a\n}";
  };
  for (const char* line : {
           "let k = rank * 4611686018427387904",
           "let k = rank * 144115188075855872 - rank * 144115188075855872",
           "let k = -9223372036854775800 - coord(x)",
           "b = empty(shape=[rank * 72057594037927936], dtype=f32)\nb = concat(b, b, dim=0)",
           ("b = empty(shape=[rank, 144115188075855872], dtype=f32)\n"
            "b = reshape(b, shape=[144115188075855872, rank])"),
       }) {
    INFO(line);
    CHECK(error_of(with(line)).find("integer overflow") != std::string::npos);
  }
  CHECK(outcome_of(with("let k = rank * 72057594037927936")) == "proved");
  CHECK(outcome_of(with("if rank < 2 { let k = rank * 4611686018427387904 }")) == "proved");
  CHECK(outcome_of(with("let k = (rank - 64) / (2 * rank - 3)")) == "proved");
}

TEST_CASE("an overflow in the checker's own algebra is not the user's error") {
  const std::string head = "mesh m = [x=2]\nsize N = 4\nplan p(a: f32[N]) -> f32[N] {\n";
  CHECK(outcome_of(head + "let n = N\nfor i in 0..100 { let n = (n * 5 + i) % 7 }\nreturn a\n}") ==
        "unknown");
  CHECK(
      outcome_of(head + "let n = rank\nfor i in 0..100 { let n = (n * 5 + i) % 7 }\nreturn a\n}") ==
      "proved");
}

TEST_CASE("a flatten of two sizes is held to the right index") {
  const auto taking = [](const std::string& start) {
    return outcome_of(R"(
      mesh m = [x=2]
      size N = 4, K = 3
      func f(a: f32[N, K]) -> f32[N*K@x] { return reshape(a, shape=[N * K]) }
      plan p(a: f32[N, K]) -> f32[N*K@x] implements f {
        let step = ceil_div(N * K, 2)
        let length = min(step, N * K - coord(x) * step)
        let start = )" +
                      start + R"(
        return slice(reshape(a, shape=[N * K]), dim=0, start=start, stop=start + length)
      })");
  };
  CHECK(taking("min(coord(x) * step, N * K)") == "proved");
  CHECK(taking("coord(x) * (N * K / 2)") == "wrong_value N=1, K=3");
}

}  // namespace
}  // namespace shardproof::testing
