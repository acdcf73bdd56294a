// Shows that the double refuses what NCCL forbids, since passing it would otherwise mean nothing.
#include <fmt/core.h>
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "cuda_backend/cuda_device.h"
#include "cuda_backend/nccl/gpu_sharing.h"
#include "cuda_backend/nccl/nccl_wire.h"
#include "runtime/communicators.h"
#include "tests/nccl/nccl_double.h"
#include "tests/support/catch.h"

namespace shardproof::testing {
namespace {

using runtime::Combiner;

// One of two processes on one GPU.
struct Rank {
  Rank(const std::string& id, int process)
      : own(process),
        wire(cuda::make_nccl_wire(id, process, 2,
                                  {device.stream(), [this] { return device.is_idle(); }})) {}

  runtime::Buffer buffer(int64_t count, DType dtype = DType::kF32) {
    const runtime::Tensor& tensor =
        tensors.emplace_back(device.upload(runtime::HostTensor(dtype, {count})));
    return {device.address(tensor), count, dtype};
  }

  size_t group() { return *wire->split({{0, own}}); }

  void sum(size_t communicator, runtime::Buffer addends) {
    wire->all_reduce(communicator, addends, addends.data, Combiner::kAdd);
  }

  int own;
  cuda::CudaDevice device{0, std::chrono::seconds(60)};
  std::unique_ptr<runtime::Wire> wire;
  std::vector<runtime::Tensor> tensors;
};

// What the ranks threw.
std::string errors_of(const std::function<void(Rank&)>& work, bool has_host_ids = true) {
  const std::string id = cuda::make_nccl_id();
  const std::filesystem::path folder = id.substr(0, id.find('\0'));
  for (int process = 0; process < 2; ++process) {
    if (fork() != 0) continue;
    if (has_host_ids) setenv("NCCL_HOSTID", std::to_string(process).c_str(), 1);
    try {
      Rank rank(id, process);
      NcclDouble::get().patience = std::chrono::seconds(2);
      work(rank);
    } catch (const std::exception& error) {
      std::ofstream(folder / "errors", std::ios::app) << error.what();
    }
    std::_Exit(0);
  }
  for (int status = 0; wait(&status) > 0;) CHECK(status == 0);
  std::string errors;
  std::getline(std::ifstream(folder / "errors"), errors);
  std::filesystem::remove_all(folder);
  return errors;
}

void check_refusal(const std::string& part, const std::function<void(Rank&)>& work) {
  const std::string errors = errors_of(work);
  CAPTURE(errors, part);
  CHECK(errors.find(part) != std::string::npos);
}

TEST_CASE("ranks that agree pass") {
  CHECK(errors_of([](Rank& rank) {
          rank.sum(rank.group(), rank.buffer(3));
          rank.wire->exchange({{1 - rank.own, rank.buffer(2)}, {rank.own, rank.buffer(1)}},
                              {{rank.own, rank.buffer(1)}, {1 - rank.own, rank.buffer(2)}});
        }).empty());
}

TEST_CASE("counts, types, ops and roots must agree") {
  check_refusal("all_reduce(0) of f32[3] on world/0.0 meets all_reduce(0) of f32[4]",
                [](Rank& rank) { rank.sum(rank.group(), rank.buffer(3 + rank.own)); });
  check_refusal("of f32[3] on world/0.0 meets all_reduce(0) of i32[3]", [](Rank& rank) {
    rank.sum(rank.group(), rank.buffer(3, rank.own == 0 ? DType::kF32 : DType::kI32));
  });
  check_refusal("meets all_reduce(2)", [](Rank& rank) {
    const runtime::Buffer buffer = rank.buffer(3);
    rank.wire->all_reduce(rank.group(), buffer, buffer.data,
                          rank.own == 0 ? Combiner::kAdd : Combiner::kMax);
  });
  check_refusal("meets broadcast(1)",
                [](Rank& rank) { rank.wire->broadcast(rank.group(), rank.buffer(3), rank.own); });
  check_refusal("a message of f32[2] on world meets a message of f32[3]", [](Rank& rank) {
    rank.wire->exchange({{1 - rank.own, rank.buffer(3)}}, {{1 - rank.own, rank.buffer(2)}});
  });
}

TEST_CASE("calls must come in one order, even on two communicators") {
  check_refusal("on world/0.0 meets all_reduce(0) of f32[3] on world/1.0", [](Rank& rank) {
    const std::array groups{rank.group(), rank.group()};
    rank.sum(groups[rank.own], rank.buffer(3));
  });
  check_refusal("deadlock", [](Rank& rank) {
    const std::optional<size_t> group = rank.own == 0 ? rank.group() : rank.wire->split({});
    if (group) rank.group();
  });
}

TEST_CASE("a send waits for its receive, unless they are in one group") {
  check_refusal("deadlock", [](Rank& rank) {
    runtime::make_contacts(*rank.wire, rank.device, {{0, 1}}, {0, 1}, rank.own);
    rank.wire->exchange({{1 - rank.own, rank.buffer(3)}}, {});
    rank.wire->exchange({}, {{1 - rank.own, rank.buffer(3)}});
  });
  check_refusal("a send to oneself needs its receive",
                [](Rank& rank) { rank.wire->exchange({{rank.own, rank.buffer(3)}}, {}); });
}

TEST_CASE("two ranks must group their first messages alike") {
  check_refusal("meets connecting 0 to 1 and 1 to 0", [](Rank& rank) {
    const runtime::Parcel parcel{1 - rank.own, rank.buffer(3)};
    rank.wire->exchange(std::vector(1 - rank.own, parcel), {parcel});
  });
}

TEST_CASE("a buffer must be the GPU's, and large enough") {
  check_refusal("does not lie in the GPU's memory", [](Rank& rank) {
    rank.wire->all_gather(rank.group(), rank.buffer(3), rank.buffer(5).data);
  });
}

TEST_CASE("two ranks share a GPU only if they seem to be on two machines") {
  CHECK(errors_of([](Rank& /*rank*/) {}, false).find("Duplicate GPU") != std::string::npos);
  CHECK(cuda::nccl_environment({{"a", "0"}, {"a", "1"}, {"b", "0"}}, 1).empty());
  const auto on_one_machine = cuda::nccl_environment({{"a", "0"}, {"a", "0"}}, 1);
  CHECK(on_one_machine.at("NCCL_HOSTID") == "shardproof-1");
  CHECK(on_one_machine.at("NCCL_SOCKET_IFNAME") == "lo");
  const auto on_two = cuda::nccl_environment({{"a", "0"}, {"a", "0"}, {"b", "0"}}, 2);
  CHECK(on_two.contains("NCCL_HOSTID"));
  CHECK_FALSE(on_two.contains("NCCL_SOCKET_IFNAME"));
}

}  // namespace
}  // namespace shardproof::testing
