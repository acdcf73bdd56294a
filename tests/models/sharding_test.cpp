#include <fmt/core.h>

#include <map>

#include "ir/ops/op_def.h"
#include "ir/passes/partition.h"
#include "ir/text/parse.h"
#include "tests/models/support.h"
#include "tests/support/catch.h"

namespace shardproof::testing {
namespace {

std::string mlp(const std::string& x, const std::string& w1, const std::string& w2,
                const std::string& entry = "x") {
  return fmt::format(R"(
    import nn, optim
    mesh m = [p=2]
    train t {{
      input x: f64[{}] = normal()
      weight w0: f64[4] = 1
      weight w1: f64[{}] = normal()
      weight w2: f64[{}] = normal()
      x = x * w0
      loss = mean_squared_error(linear(tanh(linear({}, w1)), w2), x)
      grads = grad(loss, weights)
      return loss, grads, sgd(weights, grads, lr=0.1)
    }})",
                     x, w1, w2, entry);
}

using Counts = std::map<std::string_view, int>;

Counts collectives_of(const std::string& file) {
  const Module module = parse_module({"test.shard", file});
  Counts counts;
  for_each_op(partition(module, module.functions[0]).body, [&](const Op& op) {
    if (communicates(op.kind)) ++counts[op_def(op.kind).name];
  });
  return counts;
}

// A train that calls `plan p`, whose text follows its argument's and result's types.
std::string calling(const std::string& from, const std::string& to, const std::string& body) {
  return fmt::format(R"(
    import nn, optim
    mesh m = [x=2, y=3]
    mesh part = [z=2] ranks [4, 1]
    func f(a: {0}) -> {1} {{ return a }}
    plan p(a: {0}) -> {1} implements f {2}
    train t {{
      weight w: f64[5, 6] = normal()
      loss = reduce(sin(p(w * w) + cast_as(flat_index(w), w)))
      grads = grad(loss, weights)
      return loss, grads, sgd(weights, grads, lr=0.1)
    }})",
                     from, to, body);
}

}  // namespace

TEST_CASE("each strategy gets its usual collectives") {
  // The loss and each weight's gradient.
  CHECK(collectives_of(mlp("8@p, 4", "4, 6", "6, 4")) == Counts{{"all_reduce", 4}});
  // Two weights are gathered once, and their gradients scattered.
  CHECK(collectives_of(mlp("8@p, 4", "4@p, 6", "6, 4@p")) ==
        Counts{{"all_gather", 2}, {"all_reduce", 2}, {"reduce_scatter", 2}});
  // Megatron's two: after the second layer, and before the first on the way back.
  CHECK(collectives_of(mlp("8, 4", "4, 6@p", "6@p, 4")) == Counts{{"all_reduce", 2}});
  CHECK(collectives_of(mlp("8@p, 4", "4, 6@p", "6@p, 4", "unshard(x, dim=0)")) ==
        Counts{{"all_gather", 2}, {"all_reduce", 2}, {"reduce_scatter", 2}});
}

TEST_CASE("a called plan's gradient is derived through its boundary") {
  const auto [from, to, body] = GENERATE(table<std::string, std::string, std::string>({
      {"f64[5, 6@y]", "f64[5, 6]", "{ return all_gather(a, dim=1, over=y) }"},
      {"f64[5, 6]", "f64[5, 6@x]",
       "{ return slice(a, dim=1, start=3 * coord(x), stop=3 * coord(x) + 3) }"},
      {"f64[5, 6] partial(sum: x)", "f64[5, 6@x]", "{ return reduce_scatter(a, dim=1, over=x) }"},
      {"f64[5, 6] partial(avg: y)", "f64[5, 6] partial(sum: y)", "{ return a / 3 }"},
      {"f64[5, 6]", "f64[5, 6] partial(avg: x)", "{ return a }"},
      {"f64[5@x, 6] split(padded)", "f64[5, 6]",
       "{ return slice(all_gather(a, dim=0, over=x), dim=0, start=0, stop=5) }"},
      {"f64[5, 6@z] on part", "f64[5, 6] on part",
       "{ let n = 1\nreturn all_gather(a * 1.0, dim=n, over=z) }"},
      {"f64[5, 6@y]", "f64[5, 6]",
       "{ return all_gather(a, dim=1, over=y) } gradient(d) { return slice(d, dim=1, start=2 * "
       "coord(y), stop=2 * coord(y) + 2) }"},
  }));
  CAPTURE(from, to, body);
  CHECK(outcome_of(parity_of(calling(from, to, body))) == "match");
}

TEST_CASE("annotations of one name on different meshes are compared in turn") {
  CHECK(outcome_of(parity_of(R"(
    import optim
    mesh m = [x=2]
    mesh other = [u=2] ranks [1, 2]
    train t {
      weight w: f64[4@x] = normal()
      h: f64[4@x] = w * 2
      h: f64[4@u] on other = reshard(h * 3)
      h: f64[4@x] = reshard(h * 5)
      grads = grad(reduce(h), weights)
      return reduce(h), grads, sgd(weights, grads, lr=0.1)
    })")) == "match");
}

TEST_CASE("a called plan's faults are found at its boundary") {
  const auto outcome = [](const std::string& body) {
    return outcome_of(parity_of(calling("f64[5, 6@y]", "f64[5, 6]", body)));
  };
  CHECK(outcome("{ return all_gather(a, dim=1, over=y) } gradient(d) { return reduce_scatter(d, "
                "dim=1, over=y) }") ==
        "the gradient of a in p: 3.00 times the baseline: the size of axis y");
  CHECK(outcome("{ return all_gather(permute(a, shift=1, over=y), dim=1, over=y) }") ==
        "the result of p: the baseline's values in another order");
  CHECK(outcome("{ return all_gather(a, dim=1, over=y) + coord(x) }") ==
        "the result of p: unlike its replicas along x");
  CHECK(outcome("{ return a }").find("annotation gives f64[5, 6]") != std::string::npos);
}

}  // namespace shardproof::testing
