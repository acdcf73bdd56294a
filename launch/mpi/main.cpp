// `shardproof-mpi`: one process of `--backend mpi`.
#include "launch/mpi/mpi_wire.h"
#include "launch/mpi/world.h"
#include "launch/rank/serve.h"
#include "sim/cpu_device.h"

namespace shardproof::launch {
namespace {

class CpuHardware final : public Hardware {
 public:
  Hello hello() override { return {}; }
  runtime::BufferDevice& device() override { return device_; }
  runtime::Wire& wire(const std::string& /*token*/) override { return *wire_; }
  void synchronize() override {}

 private:
  sim::CpuDevice device_{0, false};
  std::unique_ptr<runtime::Wire> wire_ = make_mpi_wire();
};

void run(const RankArguments& arguments) {
  // That the program has started shows that its libraries are there.
  if (arguments.mode == RankArguments::Mode::kCheck) return;
  const MpiWorld world;
  serve(*world.connect(arguments), world.processes(),
        [] { return std::make_unique<CpuHardware>(); });
}

}  // namespace
}  // namespace shardproof::launch

int main(int argc, char** argv) {
  return shardproof::launch::rank_main(argc, argv, shardproof::launch::run);
}
