#include "ir/diagnostic.h"
#include "ir/passes/one_rank.h"
#include "tests/passes/support.h"
#include "tests/support/catch.h"

namespace shardproof::testing {
namespace {

constexpr const char* kHeader = R"(
  mesh m = [x=2, y=3]
  mesh far = [z=2] ranks [6, 7]
  size N = 5, K = 7
)";

std::string func(const std::string& text) { return proved_communication(kHeader + text); }

}  // namespace

TEST_CASE("an op that leaves the sharded dims alone runs on the shards") {
  CHECK(func("func f(a: f32[N@x, K@y]) -> f32[K@y, N@x] { return transpose(a, perm=[1, 0]) }")
            .empty());
  CHECK(func("func f(a: f32[N@x, K]) -> f32[N@x, 1] { return slice(a, dim=1, start=K-1, stop=K) }")
            .empty());
  CHECK(func("func f(a: f32[N@x, K]) -> f32[N@x, K+2] { return pad(a, dim=-1, after=2) }").empty());
  CHECK(func("func f(a: f32[N@x, K], b: f32[N, 3]) -> f32[N@x, K+3] {"
             "  return concat(a, b, dim=1)\n}")
            .empty());
  CHECK(func("func f(a: bf16[N@x]) -> f32[N@x] { return cast(a, dtype=f32) }").empty());
}

TEST_CASE("an op along a sharded dim gets that dim whole") {
  CHECK(func("func f(a: f32[N@x]) -> f32[1] { return slice(a, dim=0, start=0, stop=1) }") ==
        "all_gather");
  CHECK(func("func f(a: f32[N@x], b: f32[K@y]) -> f32[N+K@x] { return concat(a, b, dim=0) }") ==
        "all_gather all_gather");
  CHECK(func("func f(a: f32[N@x, 4]) -> f32[4*N@y] { return reshape(a, shape=[4*N]) }") ==
        "all_gather");
}

TEST_CASE("padding a partial sum adds the pad once") {
  CHECK(func("func f(a: f32[N] partial(sum: x)) -> f32[N+1] {"
             "  return pad(a, dim=0, after=1, value=1)\n}") == "all_reduce");
}

TEST_CASE("each annotated reshard is planned where it stands") {
  CHECK(func(R"(func f(a: f32[N, K] partial(sum: x)) -> (f32[N, K@x], f32[N@z, K] on far) {
    rows: f32[N@x, K] = reshard(a)
    return rows, rows
  })") == "reduce_scatter all_to_all send recv");
}

TEST_CASE("branches and loops may leave a value in different layouts") {
  CHECK(func(R"(func f(a: f32[N@x, K]) -> f32[N, K@x] {
    if N > K { a: f32[N, K@x] = reshard(a) }
    return a
  })")
            .starts_with("all_to_all"));
  CHECK(func(R"(func f(a: f32[N@x, K]) -> f32[N@x, 4*K] {
    for i in 0..2 { a = concat(a, a, dim=1) }
    return a
  })")
            .empty());
}

TEST_CASE("a loop that changes a dtype is refused") {
  CHECK_THROWS_AS(func(R"(func f(a: bf16[N@x]) -> f32[N@x] {
    for i in 0..2 { a = cast(a, dtype=f32) }
    return a
  })"),
                  InputError);
}

TEST_CASE("one rank's view has only its own steps") {
  const Module module =
      partitioned(std::string(kHeader) + "func f(a: f32[N@x]) -> f32[N@z] on far { return a }");
  const Function& plan = module.functions.back();
  CHECK(communication_of(plan) == "send recv");
  CHECK(communication_of(as_seen_by(module, plan, 0)) == "send");
  CHECK(communication_of(as_seen_by(module, plan, 7)) == "recv");
}

}  // namespace shardproof::testing
