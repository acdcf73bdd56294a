#include <fmt/core.h>

#include <algorithm>

#include "tests/models/support.h"
#include "tests/support/catch.h"

namespace shardproof::testing {
namespace {

// A `$` marks the place of the error.
void check_mistake(std::string file, const std::string& message) {
  const size_t mark = file.find('$');
  const std::string before = file.substr(0, mark);
  const std::string place =
      fmt::format("{}:{}: ", std::ranges::count(before, '\n') + 1, mark - before.rfind('\n'));
  const std::string error = first_error(file.erase(mark, 1));
  CAPTURE(file, error, message);
  CHECK(error.starts_with(place));
  CHECK(error.find(message) != std::string::npos);
}

using Mistakes = std::vector<std::pair<std::string, std::string>>;

const std::string kMesh = "mesh m = [x=4]\n";

}  // namespace

TEST_CASE("errors in calls and expressions") {
  const std::string head = "import nn\n" + kMesh +
                           "def two(v, n: int = 1) { return v, v }\nfunc f(a: f32[8@x, 6], i: "
                           "i32[8]) -> f32[8@x, 6] {\n";
  for (const auto& [body, message] : Mistakes{
           {"return $two(a)", "gives 2 values"},
           {"$p, q, r = two(a)\nreturn p", "3 names are bound to 2 values"},
           {"p, q = two(a, $m=1)\nreturn p", "has no argument 'm'"},
           {"return $rms_norm(a)", "needs 'weight'"},
           {"return $rms_nrom(a, a)", "did you mean 'rms_norm'?"},
           {"return $sgd(a, a, lr=1)", "add 'import optim'"},
           {"return rms_norm(a, a[0], eps=$a)", "is a number, not a tensor"},
           {"return $linear(a, reduce(a))", "does not fit operands of 2 and 0 dims"},
           {"return $f(a, i)", "calls itself"},
           {"return einsum($\"ij,jk->i\", a, a)", "'k' stands in one term only"},
           {"return einsum($\"ii,i->i\", a, a)", "stands twice"},
           {"return einsum($\"ij->j\", a, a)", "two operands"},
           {"return $reduce(a, dims=[2])", "has no dim 2"},
           {"return $a.w", "one tensor, which has no field 'w'"},
           {"return bundle(a) $+ bundle(i)", "the bundle [i] stands where the bundle [a] belongs"},
           {"return $grad(a, a)", "needs a scalar"},
           {"return $grad(reduce(a), i)", "needs floats"},
           {"b = a * 2\nfor k in 0..2 { a2 = $grad(reduce(b), a) }\nreturn a2",
            "b comes from outside"},
           {"$for k in 0..2 { a = reduce(a) }\nreturn a",
            "changes a from f32 with 2 dims to f32 with 0"},
           {"$for k in 0..2 {\nif k == 1 { a = reduce(a) }\n}\nreturn a",
            "must keep a as f32 with 2 dims, but at the end of a round it depends on the path "
            "through the block on line 6, which gives f32 with 0 dims or f32 with 2 dims"},
           {"if 1 == 2 { c = a }\n$for k in 0..2 { a = c }\nreturn a * 2",
            "must keep a as f32 with 2 dims, but at the end of a round it may be unbound"},
           {"if dim(a, 0) > 1 { if dim(a, 1) > 1 { a = a[0] } }\nreturn $widen(a)",
            "a depends on the path through the block on line 5"},
           {"b = a\nlet n = 1\n$for k in 0..2 { b = b * n\nlet n = n + k }\nreturn grad(reduce(b), "
            "a)",
            "carries the integer n"},
           {"b = $unflatten(a, dim=0, shape=[2, 4])\nreturn a",
            "8 into 2 by 4, but that dim is sharded over 4 ranks (x), and 2 does not divide by 4"},
       }) {
    check_mistake(head + body + "\n}\n", message);
  }
}

TEST_CASE("errors in trains") {
  const std::string weight = "weight w: f32[4] = 1\n";
  const std::string rest = "loss = reduce(w)\ngrads = grad(loss, weights)\n";
  for (const auto& [body, message] : Mistakes{
           {weight + rest + "$return loss, weights", "3 values, not 2"},
           {weight + rest + "$return w, grads, weights", "must be a float scalar"},
           {weight + rest + "$return loss, w, weights",
            "one tensor stands where the bundle [w] belongs"},
           {weight + "weight $w: f32[] = 1\n" + rest + "return loss, grads, weights",
            "already declared"},
           {weight + "input $step: f32[]\n" + rest + "return loss, grads, weights",
            "every train has 'step'"},
           {"weight w: $i32[4] = 1", "holds floats"},
           {"weight w: f32[4@$y] = 1", "no axis 'y'"},
           {"weight w: $f32[4] partial(sum: x) = 1", "cannot be partial"},
           {"weight w: f32[4] = $gauss()", "unknown initializer"},
           {"weight w: f32[4] = normal($sigma=1)", "takes mean= and std="},
           {weight + "input k: i32[] = $normal()", "use randint"},
       }) {
    check_mistake(kMesh + "train t {\n" + body + "\n}\n", message);
  }
  check_mistake(kMesh + "train $t {\n}\n", "needs a weight");
  check_mistake(kMesh + "plan p implements $t {\n}\n", "no train is called 't'");
}

TEST_CASE("errors in imports, defs and gradient blocks") {
  const std::string use = "\nfunc f(a: f32[]) -> f32[] { return grad(g(a), a) }";
  for (const auto& [text, message] : Mistakes{
           {"import $nets" + use, "the library has only"},
           {"import $\"missing.shard\"" + use, "cannot import missing.shard"},
           {"import $\"tests/CMakeLists.txt\"" + use, "cannot import tests/CMakeLists.txt:1:1"},
           {"def g(v: $f32[]) { return v }" + use, "have no type"},
           {"def g(v) { if 1 == 1 { $return v }\nreturn v }" + use,
            "its only return must be its last"},
           {"def g(v, n: int = 1) { let $n = 2\nreturn v }" + use, "cannot be bound again"},
           {"def g(v) { return v } $gradient(p, q) { return p }" + use,
            "a value for each result: 1, not 2"},
           {"def g(v) { return v } gradient(p) { $return p, p }" + use,
            "each float argument: 1, not 2"},
           {"plan p(a: f32[]) -> f32[] {\nsend(a, to=0)\nb = $recv(from=0, shape=[], "
            "dtype=f32)\nreturn grad(b, a) }",
            "gradient block"},
       }) {
    check_mistake(kMesh + text, message);
  }
}

TEST_CASE("calls that multiply are refused") {
  std::string file = kMesh + "def g0(v) { return v }\n";
  for (int i = 1; i <= 40; ++i)
    file += fmt::format("def g{}(v) {{ return g{}(g{}(v)) }}\n", i, i - 1, i - 1);
  CHECK(first_error(file + "func f(a: f32[]) -> f32[] { return g40(a) }").find("over the limit") !=
        std::string::npos);
}

TEST_CASE("a gradient that would miss a path through a block is refused") {
  const std::string head = kMesh + "size N = 2\nfunc f(a: f32[4]) -> f32[4] {\n";
  const std::string both = "g = $grad(reduce(b), bundle(a, b))\n";
  const std::string outside = "b comes from outside it and depends on a";
  for (const auto& [body, message] : Mistakes{
           {"b = a * 2\nfor k in 0..2 {\n" + both + "}\nreturn g.a", outside},
           {"b = a * 2\nif N > 1 {\n" + both + "}\nreturn g.a", outside},
           {"for k in 0..2 {\na = sin(a)\nb = a * 2\nif k > 0 {\n" + both + "}\n}\nreturn g.a",
            outside},
           {"b = a\nfor k in 0..2 {\n" + both + "b = b * a\n}\nreturn g.a", outside},
           {"b = a * 2\nfor k in 0..2 {\n" + both + "a = a - g.a\nb = b - g.b\n}\nreturn a",
            "where b is made from it"},
           {"b = a\nfor k in 0..2 {\n" + both + "a = a - g.a\nb = a * 2\n}\nreturn a",
            "where b is made from it"},
           {"if N > 1 {\ny = a * 2\nz = sin(y)\n}\nreturn $grad(reduce(z), y)",
            "cannot follow y into the block that binds it, where z is made from it"},
           {"for k in 0..2 { if N > 1 {\ny = a * 2\nz = sin(y)\n} }\nreturn $grad(reduce(z), y)",
            "where z is made from it"},
       }) {
    check_mistake(head + body + "\n}\n", message);
  }
}

}  // namespace shardproof::testing
