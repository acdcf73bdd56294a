// Matching, deadlock, absent values and large meshes.
#include "tests/support/catch.h"
#include "tests/verify/support.h"

namespace shardproof::testing {
namespace {

std::string on_ring(const std::string& body) {
  return outcome_of("mesh m = [x=3, y=2]\nsize N = 4\nplan p(a: f32[N]) -> f32[N] {\n" + body +
                    "\n}\n");
}

TEST_CASE("members of a collective must agree") {
  CHECK(on_ring("if rank == 1 { b = all_reduce(a, over=x) }\nreturn a") == "deadlock N=1");
  CHECK(on_ring("if coord(y) == 1 { b = all_reduce(a, over=x) }\nreturn a") == "proved");
  CHECK(on_ring("if rank == 1 and N > 500 { b = all_reduce(a, over=x) }\nreturn a") ==
        "deadlock N=501");
  CHECK(on_ring("return broadcast(a, root=rank_at(x=1), over=x)") == "proved");
  CHECK(on_ring("return broadcast(a, root=rank, over=x)") == "collective_mismatch N=1");
  CHECK(on_ring("return broadcast(a, root=0, over=x)") == "out_of_range N=1");
  CHECK(on_ring("return permute(a, shift=coord(x), over=x)") == "collective_mismatch N=1");
  CHECK(on_ring("b = all_gather(slice(a, dim=0, start=0, stop=min(N, 5 + rank)), dim=0, "
                "over=y)\nreturn a") == "collective_mismatch N=6");
}

TEST_CASE("calls on different lines meet if they come in the same order") {
  const auto with_other = [](const std::string& other) {
    return on_ring(
        "if rank == 0 {\nb = all_reduce(a, op=max, over=(x, y))\nc = all_reduce(a, over=y)\n} else "
        "{\n" +
        other + "\n}\nreturn a");
  };
  CHECK(with_other("b = all_reduce(a, op=max, over=(x, y))\nc = all_reduce(a, over=y)") ==
        "proved");
  CHECK(with_other(
            "b = all_reduce(a, op=max, group=[0, 1, 2, 3, 4, 5])\nc = all_reduce(a, over=y)") ==
        "proved");
  CHECK(with_other("b = all_reduce(a, op=min, over=(x, y))\nc = all_reduce(a, over=y)") ==
        "collective_mismatch N=1");
  CHECK(with_other("b = all_reduce(a, op=max, over=(y, x))\nc = all_reduce(a, over=y)") ==
        "collective_mismatch N=1");
  CHECK(with_other("c = all_reduce(a, over=y)\nb = all_reduce(a, op=max, over=(x, y))") ==
        "deadlock N=1");
}

TEST_CASE("sends are not buffered") {
  const std::string send = "send(a, to=(rank + 1) % 6)\n";
  const std::string receive = "b = recv(from=(rank + 5) % 6, shape=[N], dtype=f32)\n";
  CHECK(on_ring(send + receive + "return b") == "deadlock N=1");
  CHECK(on_ring("batch {\n" + send + receive + "}\nreturn b") == "proved");
  CHECK(on_ring("if rank == 0 {\n" + send + receive + "} else {\n" + receive + send +
                "}\nreturn b") == "proved");
  CHECK(on_ring("batch {\n" + send + send + receive + "}\nreturn b") == "deadlock N=1");
  CHECK(on_ring("batch {\n" + receive + "send(b, to=(rank + 1) % 6)\n}\nreturn a") ==
        "out_of_range N=1");
  CHECK(on_ring("send(a, to=rank)\nreturn recv(from=rank, shape=[N], dtype=f32)") ==
        "deadlock N=1");
  CHECK(on_ring("batch {\n" + send +
                "b = recv(from=(rank + 5) % 6, shape=[1], dtype=f32)\n}\nreturn a") ==
        "collective_mismatch N=2");
}

TEST_CASE("messages between two ranks keep their order") {
  const auto returning = [](const std::string& name) {
    return on_ring(R"(
      let other = rank_at(y=1 - coord(y))
      batch {
        send(mul(a, 2), to=other)
        send(a, to=other)
        first = recv(from=other, shape=[N], dtype=f32)
        second = recv(from=other, shape=[N], dtype=f32)
      }
      return )" + name);
  };
  CHECK(returning("second") == "proved");
  CHECK(returning("first") == "wrong_value N=1");
}

TEST_CASE("a send and its receive need the same guard") {
  const auto guarded_by = [](const std::string& guard) {
    return on_ring("if rank == 0 and N > 9 { send(a, to=1) }\nif rank == 1 and " + guard +
                   " { a = recv(from=0, shape=[N], dtype=f32) }\nreturn a");
  };
  CHECK(guarded_by("N >= 10") == "proved");
  CHECK(guarded_by("N >= 9") == "deadlock N=9");
  CHECK(guarded_by("N > 9 and N != 4000") == "deadlock N=4000");
}

TEST_CASE("a rank outside a mesh holds nothing of it") {
  const auto moving = [](const std::string& body) {
    return outcome_of(
        "mesh m = [x=2]\nmesh other = [z=2] ranks [2, 1]\nsize N = 4\nplan p(a: f32[N]) -> f32[N] "
        "on other {\n" +
        body + "\n}\n");
  };
  const std::string hand_over =
      "if rank == 0 { send(a, to=2) }\nif rank == 2 { a = recv(from=0, shape=[N], dtype=f32) }\n";
  CHECK(moving(hand_over + "return a") == "proved");
  CHECK(moving(hand_over + "if rank in other { return a }") == "proved");
  CHECK(moving("return a") == "wrong_shape N=1");
  CHECK(moving(hand_over + "if rank == 1 { return a }") == "wrong_shape N=1");
  CHECK(moving("return broadcast(a, root=1, over=z)") == "out_of_range N=1");
  CHECK(moving(hand_over + "let c = coord(x)\nreturn a") == "out_of_range N=1");
}

TEST_CASE("one odd rank among 16,384 is found") {
  const auto with_odd_rank = [](const std::string& start) {
    return verdict_of(R"(
      mesh m = [dp=128, tp=128]
      size N = 4, K = 4
      plan p(a: f32[N@dp, K@tp]) -> f32[N, K@tp] {
        whole = all_gather(pad(a, dim=0, after=ceil_div(N, 128) - dim(a, 0)), dim=0, over=dp)
        if rank == 9985 {
          return slice(pad(whole, dim=0, after=1), dim=0, start=)" +
                      start + ", stop=N + " + start + R"()
        }
        return slice(whole, dim=0, start=0, stop=N)
      })");
  };
  const proof::Verdict right = with_odd_rank("0");
  CHECK(right.outcome == proof::Outcome::kProved);
  CHECK(right.method == proof::Method::kGeneralRank);
  const proof::Verdict wrong = with_odd_rank("1");
  REQUIRE(wrong.counterexample.has_value());
  CHECK(wrong.counterexample->finding.fault.rank == 9985);
  CHECK(wrong.counterexample->sizes == Sizes{1, 2});
}

TEST_CASE("one addend missing from a large maximum is found") {
  const proof::Verdict verdict = verdict_of(R"(
    mesh m = [x=1024]
    plan p(a: f32[2] partial(max: x)) -> f32[2] {
      if rank == 700 { a = full(shape=[2], value=-inf, dtype=f32) }
      return all_reduce(a, op=max, over=x)
    })");
  CHECK(verdict.outcome == proof::Outcome::kRefuted);
}

TEST_CASE("a mesh runs the plan wherever the types or the body name it") {
  const auto naming = [](const std::string& type, const std::string& rest) {
    return outcome_of("mesh m = [x=2]\nmesh other = [z=2] ranks [2, 3]\nplan p(a: " + type +
                      ") -> " + type + rest);
  };
  // Ranks 2 and 3 have no `a` to multiply.
  CHECK(naming("f32[4@x]", " { return mul(mul(a, 2), 1.0 / extent(z)) }") == "out_of_range");
  CHECK(naming("f32[extent(z)@x]", " { return mul(a, 1) }") == "out_of_range");
  CHECK(naming("f32[4@strided(x, extent(other.z))]", " { return mul(a, 1) }") == "out_of_range");
  CHECK(naming("f32[4@x]", " where extent(z) == 2 { return mul(a, 1) }") == "proved");
}

}  // namespace
}  // namespace shardproof::testing
