// What ops compute on both devices, and the faults that need no values.
#include "sim/execute.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/npy.h"
#include "sim/input_files.h"
#include "sim/provenance.h"
#include "sim/trace.h"
#include "tests/sim/sample.h"
#include "tests/support/catch.h"

namespace shardproof::sim {
namespace {

HostTensor counting(DType dtype, const Index& extents) {
  HostTensor tensor(dtype, extents);
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, i + 1);
  return tensor;
}

std::string elements_text(const HostTensor& tensor) {
  std::vector<std::string> texts;
  for (int64_t i = 0; i < tensor.count(); ++i) texts.push_back(to_string(exact_of(tensor.at(i))));
  return fmt::format("{}", fmt::join(texts, " "));
}

std::string followed_text(const Tensor& tensor, const Inputs& inputs) {
  const Deadline never;
  Provenance provenance(never, DType::kF32);
  Valuation values(provenance, inputs);
  std::vector<std::string> texts;
  Index index(tensor->type.shape.size());
  do {
    texts.push_back(to_string(values.of(provenance.follow({tensor, index}))));
  } while (runtime::next_index(index, runtime::extents_of(tensor->type.shape)));
  return fmt::format("{}", fmt::join(texts, " "));
}

// What three ranks return, on both devices alike, when they start with 1 2 3, 4 5 6 and 7 8 9.
std::string returned(const std::string& result_type, const std::string& body,
                     DType dtype = DType::kF32) {
  // The func only frees the result's type from the argument's.
  const Sample sample(
      fmt::format("mesh m = [x=3]\nfunc f(a: {0}[3@x, 3]) -> {1} {{\nreturn a\n}}\n"
                  "plan p(a: {0}[3@x, 3]) -> {1} implements f {{\n{2}\n}}",
                  name_of(dtype), result_type, body));
  GivenInputs given;
  given.emplace(0, counting(dtype, {3, 3}));
  const Inputs inputs(sample.module, sample.plan, {}, &given);
  CpuDevice cpu;
  LazyDevice lazy;
  const Outcome dense = execute({sample.module, sample.sizes, cpu, sample.deadline}, sample.plan,
                                cpu.loader(sample.plan, inputs));
  const Outcome recorded = execute({sample.module, sample.sizes, lazy, sample.deadline},
                                   sample.plan, lazy.loader(sample.plan));
  std::vector<std::string> ranks;
  for (const auto& [rank, ended] : dense) {
    ranks.push_back(elements_text(CpuTensor::of(ended.results[0]).host));
    CHECK(followed_text(recorded.at(rank).results[0], inputs) == ranks.back());
  }
  return fmt::format("{}", fmt::join(ranks, " | "));
}

std::string row(const std::string& call, DType dtype = DType::kF32) {
  return returned(fmt::format("{}[1, 3]", name_of(dtype)), "return " + call, dtype);
}

// The body starts on line 4.
Sample on_ranks(int ranks, const std::string& body) {
  return Sample(
      fmt::format("mesh m = [x={}]\nmesh idle = [z=1] ranks [99999]\nplan p(a: f32[2]) -> f32[2] "
                  "{{\n{}\nreturn a\n}}",
                  ranks, body));
}

std::string fault_in(const std::string& body, int ranks = 2) {
  const Sample sample = on_ranks(ranks, body);
  std::string found = summary(sample.replayed());
  CHECK(summary(sample.dense()) == found);
  return found;
}

TEST_CASE("local ops move elements") {
  CHECK(returned("f32[1, 2]", "return slice(a, dim=-1, start=1, stop=3)") == "2 3 | 5 6 | 8 9");
  CHECK(returned("f32[1, 6]", "return pad(a, dim=1, before=1, after=2, value=-inf)") ==
        "-inf 1 2 3 -inf -inf | -inf 4 5 6 -inf -inf | -inf 7 8 9 -inf -inf");
  CHECK(returned("f32[6]",
                 "b = concat(a, full(shape=[1, 3], value=rank, dtype=f32), dim=0)\n"
                 "return reshape(transpose(b, perm=[1, 0]), shape=[6])") ==
        "1 0 2 0 3 0 | 4 1 5 1 6 1 | 7 2 8 2 9 2");
  CHECK(returned("f32[]", "return empty(shape=[], dtype=f32)") == "junk | junk | junk");
}

TEST_CASE("arithmetic and casts") {
  CHECK(row("sub(add(a, a), 1)") == "1 3 5 | 7 9 11 | 13 15 17");
  CHECK(row("sub(10, mul(a, a))") == "9 6 1 | -6 -15 -26 | -39 -54 -71");
  CHECK(row("div(a, 0.5)") == "2 4 6 | 8 10 12 | 14 16 18");
  CHECK(row("minimum(maximum(a, 3), 7)") == "3 3 3 | 4 5 6 | 7 7 7");
  CHECK(row("div(sub(0, a), 2)", DType::kI32) == "0 -1 -1 | -2 -2 -3 | -3 -4 -4");
  CHECK(row("minimum(add(a, 2147483643), 0)", DType::kI32) ==
        "0 0 0 | 0 -2147483648 -2147483647 | -2147483646 -2147483645 -2147483644");
  CHECK(row("add(a, a)", DType::kBool) == "1 1 1 | 1 1 1 | 1 1 1");
  CHECK(row("cast(cast(add(a, 255), dtype=bf16), dtype=f32)") ==
        "256 256 258 | 260 260 260 | 262 264 264");
  CHECK(returned("i32[1, 3]", "return cast(div(a, -2), dtype=i32)") ==
        "0 -1 -1 | -2 -2 -3 | -3 -4 -4");
  CHECK(returned("bool[1, 3]", "return cast(sub(a, 5), dtype=bool)") == "1 1 1 | 1 0 1 | 1 1 1");
  CHECK(row("maximum(a, mul(empty(shape=[1, 3], dtype=f32), 0))").starts_with("junk junk junk"));
}

TEST_CASE("collectives") {
  CHECK(returned("f32[1, 3]",
                 "return all_gather(slice(a, dim=1, start=0, stop=1), dim=1, "
                 "group=[2, 0, 1])") == "7 1 4 | 7 1 4 | 7 1 4");
  CHECK(row("all_reduce(a, over=x)") == "12 15 18 | 12 15 18 | 12 15 18");
  CHECK(row("all_reduce(a, op=avg, over=x)") == "4 5 6 | 4 5 6 | 4 5 6");
  CHECK(row("all_reduce(a, op=prod, over=x)") == "28 80 162 | 28 80 162 | 28 80 162");
  CHECK(row("all_reduce(a, op=min, over=x)") == "1 2 3 | 1 2 3 | 1 2 3");
  CHECK(returned("f32[1, 1]", "return reduce_scatter(a, dim=1, op=max, over=x)") == "7 | 8 | 9");
  CHECK(returned("f32[3, 1]", "return all_to_all(a, split_dim=1, concat_dim=0, over=x)") ==
        "1 4 7 | 2 5 8 | 3 6 9");
  CHECK(row("all_to_all(a, split_dim=1, concat_dim=1, group=[1, 0, 2])") ==
        "5 2 8 | 4 1 7 | 6 3 9");
  CHECK(row("broadcast(a, root=1, over=x)") == "4 5 6 | 4 5 6 | 4 5 6");
  CHECK(row("permute(a, shift=1, over=x)") == "7 8 9 | 1 2 3 | 4 5 6");
  CHECK(row("permute(a, shift=-1, over=x)") == "4 5 6 | 7 8 9 | 1 2 3");
  CHECK(row("permute(a, pairs=[[0, 0], [0, 2]])") == "1 2 3 | 0 0 0 | 1 2 3");
}

TEST_CASE("the k-th send meets the k-th receive, through loops and nested batches") {
  CHECK(returned("f32[1, 3]", R"(batch {
      for i in 1..3 {
        send(mul(a, i), to=(rank + 1) % 3)
      }
      first = recv(from=(rank + 2) % 3, shape=[1, 3], dtype=f32)
      batch {
        second = recv(from=(rank + 2) % 3, shape=[1, 3], dtype=f32)
      }
    }
    return sub(second, first))") == "7 8 9 | 1 2 3 | 4 5 6");
  CHECK(returned("f32[1, 3]", "for i in 0..rank {\na = add(a, a)\n}\nreturn a") ==
        "1 2 3 | 8 10 12 | 28 32 36");
}

TEST_CASE("a batch's transfers match one by one") {
  CHECK(fault_in(R"(if rank == 0 {
      batch {
        b = recv(from=1, shape=[2], dtype=f32)
        send(a, to=1)
      }
    } else {
      b = recv(from=0, shape=[2], dtype=f32)
      send(b, to=0)
    })") == "none");
}

TEST_CASE("a hang says who waits for whom") {
  CHECK(fault_in("send(a, to=1 - rank)") ==
        "deadlock at 4: rank 0 waits for ever to send to rank 1, in a cycle of 2 ranks");
  CHECK(fault_in("send(a, to=rank)").ends_with("needs both ends in a batch"));
  CHECK(fault_in("send(a, to=99999)").ends_with("rank 99999, which does not run this plan"));
  CHECK(fault_in("if rank == 1 {\nb = all_reduce(a, over=x)\n}") ==
        "deadlock at 5: rank 1 waits for ever in all_reduce among ranks [0, 1] for rank 0, which "
        "has ended");
  CHECK(
      fault_in("b = all_reduce(a, group=[rank, (rank + 1) % 3])", 3).ends_with("cycle of 3 ranks"));

  const Fault ring = on_ranks(1000, "send(a, to=(rank + 1) % 1000)").replayed()->fault;
  CHECK(ring.notes.size() == 8);
  CHECK(ring.notes.front().message == "rank 1 waits here to send to rank 2");
  CHECK(ring.notes.back().message == "992 ranks further on, rank 999 waits here to send to rank 0");
}

TEST_CASE("ranks that meet must agree") {
  CHECK(fault_in("b = all_gather(slice(a, dim=0, start=0, stop=rank), dim=0, over=x)") ==
        "collective_mismatch at 4: rank 1 calls all_gather(dim=0) on f32[1], but rank 0 calls "
        "all_gather(dim=0) on f32[0]");
  CHECK(fault_in("b = all_reduce(a, group=[rank, 1 - rank])") ==
        "collective_mismatch at 4: rank 1 orders the group as [1, 0], but rank 0 orders the group "
        "as [0, 1]");
  for (const char* body :
       {"b = broadcast(a, root=rank, over=x)", "b = permute(a, shift=rank, over=x)",
        "if rank == 0 {\nb = all_reduce(a, op=max, over=x)\n} else {\nb = all_reduce(a, over=x)\n}",
        "if rank == 0 {\nsend(a, to=1)\n} else {\nb = recv(from=0, shape=[2], dtype=i32)\n}",
        "if rank == 0 {\nsend(a, to=1)\n} else {\nb = recv(from=0, shape=[1, 2], dtype=f32)\n}"}) {
    CHECK(fault_in(body).starts_with("collective_mismatch"));
  }
  CHECK(fault_in("b = permute(a, shift=1 + 2 * rank, over=x)") == "none");
}

TEST_CASE("absent and unreceived values cannot be used") {
  CHECK(fault_in("if rank == 0 {\nb = a\n}\na = add(b, 0)") ==
        "out_of_range at 7: b is absent on rank 1, so it cannot be used");
  CHECK(fault_in("if rank == 0 {\nb = a\n}\na = b") ==
        "wrong_shape at 8: rank 1 returns nothing, but its shard of the result is f32[2]");
  CHECK(fault_in("batch {\nb = permute(a, pairs=[[0, 1], [1, 0]])\nc = add(b, 1)\n}") ==
        "out_of_range at 6: b is used inside the batch that receives it");
}

TEST_CASE("results must have their local types") {
  CHECK(fault_in("a = cast(a, dtype=f64)") ==
        "wrong_shape at 5: rank 0 returns f64[2], but its shard of the result is f32[2]");
  CHECK(fault_in("b: f32[2@x] = a").starts_with("wrong_shape at 4"));
  const Sample silent(
      "mesh m = [x=2]\nplan p(a: f32[2]) -> f32[2] {\nif rank == 0 {\nreturn a\n}\n}");
  CHECK(summary(silent.replayed()).starts_with("wrong_shape at 2: rank 1 returns nothing"));
}

TEST_CASE("runs past a limit are refused") {
  const auto replaying = [](const std::string& body) {
    return refusal([&] { on_ranks(4096, body).replayed(); });
  };
  CHECK(replaying("for i in -9223372036854775807..9223372036854775807 {\n}")
            .starts_with("4: this loop"));
  CHECK(replaying("for i in 0..1000 {\nfor j in 0..1000 {\na = all_reduce(a, over=x)\n}\n}")
            .starts_with("5: this loop"));
  const Sample huge = on_ranks(2, "b = full(shape=[4000000000, 4000000000], value=0, dtype=f32)");
  CHECK(summary(huge.replayed()) == "none");
  CHECK(refusal([&] { huge.dense(); }).starts_with("4: the ranks' tensors pass the limit"));
  CHECK_THROWS_AS(replay(huge.module, huge.plan, huge.sizes, {}, Deadline::after(0)), TimedOut);
}

TEST_CASE("dead tensors do not count against the memory limit") {
  const auto excess = [](const std::string& step) {
    const Sample sample = on_ranks(1,
                                   "b = full(shape=[200000000], value=0, dtype=f32)\n"
                                   "for i in 0..20 {\n" +
                                       step + "\n}");
    return rehearse(sample.module, sample.plan, sample.sizes, sample.deadline);
  };
  CHECK_FALSE(excess("b = add(mul(b, 2), 1)"));
  CHECK(excess("b = concat(b, b, dim=0)"));
}

TEST_CASE("sizes must suit the function") {
  const auto running = [](const std::string& rest, int64_t size) {
    return refusal([&] { Sample("mesh m = [x=2]\nsize N = 4\n" + rest, {{"N", size}}).dense(); });
  };
  CHECK(running("plan p(a: f32[N]) -> f32[N] where N > 2 {\nreturn a\n}", 2) != "accepted");
  CHECK(running("plan p(a: f32[N - 3]) -> f32[N - 3] {\nreturn a\n}", 2).starts_with("3: "));
  CHECK(running("plan p(a: f32[N]) -> f32[4] {\nreturn a\n}", 5).starts_with("3: "));
  CHECK(running("func f(a: f32[N]) -> f32[3] {\nreturn slice(a, dim=0, start=0, stop=3)\n}\n"
                "plan p(a: f32[N]) -> f32[3] implements f {\nreturn a\n}",
                2)
            .starts_with("4: in func f: slice"));
}

TEST_CASE("a trace lists each rank's steps") {
  const Sample sample = on_ranks(2, "b = all_gather(a, dim=0, over=x)");
  Trace trace(sample.module, sample.plan);
  rehearse(sample.module, sample.plan, sample.sizes, sample.deadline, trace.observer());
  REQUIRE(trace.ranks().at(1).size() == 1);
  CHECK(trace.ranks().at(1)[0].line == 4);
  CHECK(trace.ranks().at(1)[0].text == "b = all_gather(dim=0) among [0, 1] -> f32[4]");
}

TEST_CASE("an input file sets the sizes, and is split into addends exactly") {
  const std::string path = std::filesystem::temp_directory_path() /
                           ("shardproof-input-" + std::to_string(getpid()) + ".npy");
  const auto result_for = [&](const HostTensor& input, const std::string& partials) {
    const Sample sample(
        fmt::format("mesh m = [x=2, y=2, z=2]\nsize N = 2\n"
                    "plan p(a: bf16[N@z] {0}) -> bf16[N@z] {0} {{\nreturn a\n}}",
                    partials));
    runtime::write_npy(path, input);
    Sizes sizes = sample.sizes;
    const GivenInputs given = read_input_files(sample.module, sample.plan, {"a=" + path}, sizes);
    const Inputs inputs(sample.module, sample.plan, {}, &given);
    return elements_text(
        DenseRun(sample.module, sample.plan, sizes, inputs, sample.deadline).global_result(0));
  };
  for (const char* partials : {"split(padded)", "partial(sum: x, max: y)",
                               "partial(min: x, prod: y)", "partial(max: x, avg: y)"}) {
    CHECK(result_for(counting(DType::kBF16, {5}), partials) == "1 2 3 4 5");
  }
  CHECK(result_for(counting(DType::kBF16, {2, 3}), "partial(sum: x)") == "5 7 9");
  CHECK(refusal([&] {
          result_for(counting(DType::kBF16, {3, 3}), "partial(sum: x)");
        }).ends_with("holds bf16[3, 3], but this argument needs bf16[2, 3]"));
  CHECK(refusal([&] {
          result_for(counting(DType::kI32, {2}), "");
        }).ends_with("holds i32[2], but this argument needs bf16 with 1 dim"));
  CHECK(refusal([&] {
          result_for(counting(DType::kF32, {300}), "");
        }).ends_with("holds 257, which is not a bf16"));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace shardproof::sim
