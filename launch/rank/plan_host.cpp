#include "launch/rank/plan_host.h"

#include <memory>

#include "launch/shard_path.h"
#include "runtime/npy.h"
#include "runtime/wire_transport.h"
#include "sim/input_files.h"
#include "sim/local_transport.h"

namespace shardproof::launch {
namespace {

// Lets the baseline's choices settle near-ties in `top_k`, on any device.
class ReplayingDevice final : public runtime::Device {
 public:
  ReplayingDevice(runtime::BufferDevice& inner, const Run& order)
      : inner_(inner), choices_(order.choices), replay_(choices_.replayer(order.epsilon)) {}

  Tensor launch(runtime::Kernel kernel) override {
    if (kernel.function != OpKind::kTopK || choices_.rows().empty())
      return inner_.launch(std::move(kernel));
    const runtime::HostTensor scores = inner_.download(kernel.operands[0]);
    runtime::HostTensor chosen = inner_.download(inner_.launch(std::move(kernel)));
    replay_(scores, chosen);
    return inner_.upload(chosen);
  }

 private:
  runtime::BufferDevice& inner_;
  sim::Choices choices_;
  sim::TopKHook replay_;
};

}  // namespace

PlanHost::PlanHost(Open order, Hardware& hardware, int processes, Position& position)
    : open_(std::move(order)),
      hardware_(hardware),
      position_(position),
      loaded_(open_.source),
      program_(loaded_.plan) {
  if (fingerprint(loaded_.module, loaded_.plan) != open_.fingerprint)
    throw InputError("the imported files that it reads differ from the driver's");
  if (processes == 1) return;
  wire_ = &hardware.wire(open_.token);
  communicators_ = runtime::make_communicators(
      *wire_, open_.rounds, open_.ranks.empty() ? std::nullopt : std::optional(open_.ranks[0]));
  if (open_.ranks.empty()) return;
  runtime::make_contacts(*wire_, hardware.device(), open_.contacts,
                         ranks_of(loaded_.module, loaded_.plan), open_.ranks[0]);
}

Tensor PlanHost::to_host(const Tensor& tensor) {
  return tensor ? sim::on_cpu(hardware_.device().download(tensor)) : nullptr;
}

void PlanHost::execute(const runtime::Loader& load, const Run& order, Done& done) {
  const Module& module = loaded_.module;
  runtime::BufferDevice& buffers = hardware_.device();
  ReplayingDevice device(buffers, order);
  const Deadline never;
  runtime::Context context{module, open_.sizes, device, never,
                           [&](int64_t /*rank*/, const Call& call) { position_.reach(*call.op); }};
  if (order.watches) {
    context.watcher = [&](std::optional<int64_t> rank, const Op& annotation, const Tensor& value) {
      done.watched.push_back({*rank, annotation.results[0], to_host(value)});
    };
  }
  std::unique_ptr<runtime::Transport> transport;
  if (wire_ != nullptr) {
    transport = std::make_unique<runtime::WireTransport>(module, buffers, *wire_, communicators_,
                                                         ranks_of(module, loaded_.plan));
  } else {
    transport = std::make_unique<sim::LocalTransport>(module, buffers);
  }
  sim::RecordingTransport recording(*transport, buffers, done.exchanges);
  hardware_.synchronize();
  const auto start = Deadline::Clock::now();
  done.outcome = runtime::run_ranks(context, program_, open_.ranks, load,
                                    order.records ? recording : *transport);
  hardware_.synchronize();
  done.seconds = std::chrono::duration<double>(Deadline::Clock::now() - start).count();
}

Done PlanHost::run(const Run& order) {
  std::map<int64_t, std::vector<Tensor>> arguments = order.arguments;
  for (auto& [rank, tensors] : arguments) {
    for (Tensor& tensor : tensors) {
      if (tensor) tensor = hardware_.device().upload(sim::host_of(tensor));
    }
  }
  const auto load = [&](size_t argument, const Shard& shard) {
    const Mesh& mesh = loaded_.module.meshes[loaded_.plan.argument_types[argument].mesh];
    return std::move(arguments.at(mesh.ranks()[shard.position.number()])[argument]);
  };
  Done done;
  execute(load, order, done);
  for (auto& [rank, returned] : done.outcome) {
    for (Tensor& result : returned.results) result = to_host(result);
  }
  return done;
}

Done PlanHost::run(const RunApart& order) {
  const Function& plan = loaded_.plan;
  if (!order.output_folder.empty()) make_output_folder(order.output_folder);
  Sizes sizes = open_.sizes;
  const sim::GivenInputs given = sim::read_input_files(
      loaded_.module, *loaded_.module.find(open_.source.name), order.input_flags, sizes);
  const sim::Inputs inputs(loaded_.module, plan, order.recipe, &given);
  sim::CpuDevice maker(order.recipe.seed, false);
  const runtime::Loader make = maker.loader(plan, inputs);
  Done done;
  execute(
      [&](size_t argument, const Shard& shard) {
        return hardware_.device().upload(sim::host_of(make(argument, shard)));
      },
      {}, done);
  if (order.output_folder.empty()) return {.seconds = done.seconds};
  for (const auto& [rank, returned] : done.outcome) {
    for (size_t i = 0; i < returned.results.size(); ++i) {
      if (!loaded_.module.meshes[plan.result_types[i].mesh].position_of(rank)) continue;
      runtime::write_npy(shard_path(order.output_folder, i, rank),
                         hardware_.device().download(returned.results[i]));
    }
  }
  return {.seconds = done.seconds};
}

}  // namespace shardproof::launch
