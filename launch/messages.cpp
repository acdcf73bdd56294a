#include "launch/messages.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "sim/cpu/tensor.h"

// A structured binding names every member, so that a new one cannot be left behind.
#define SHARDPROOF_SERIALIZE(Type, ...)                       \
  template <class Archive>                                    \
  void serialize(Archive& archive, shardproof::Type& value) { \
    auto& [__VA_ARGS__] = value;                              \
    archive(__VA_ARGS__);                                     \
  }

namespace cereal {

void save(BinaryOutputArchive& archive, const shardproof::runtime::Tensor& tensor) {
  archive(tensor != nullptr);
  if (!tensor) return;
  const shardproof::runtime::HostTensor& host = shardproof::sim::host_of(tensor);
  archive(host.dtype(), host.extents(), binary_data(host.data(), host.byte_count()));
}

void load(BinaryInputArchive& archive, shardproof::runtime::Tensor& tensor) {
  bool is_present = false;
  archive(is_present);
  if (!is_present) return;
  shardproof::DType dtype{};
  shardproof::runtime::Index extents;
  archive(dtype, extents);
  shardproof::runtime::HostTensor host(dtype, std::move(extents));
  archive(binary_data(host.data(), host.byte_count()));
  tensor = shardproof::sim::on_cpu(std::move(host));
}

// Each process numbers imported files for itself, so that part stays behind.
template <class Archive>
void serialize(Archive& archive, shardproof::Location& location) {
  archive(location.line, location.column);
}

template <class Archive>
void serialize(Archive& /*archive*/, shardproof::launch::Stop& /*stop*/) {}

SHARDPROOF_SERIALIZE(SourceFile, path, text)
SHARDPROOF_SERIALIZE(AxisRule, name, axes)
SHARDPROOF_SERIALIZE(ConfiguredAxis, name, ici, dcn)
SHARDPROOF_SERIALIZE(AxisConfig, path, rules, mesh, slices, devices)
SHARDPROOF_SERIALIZE(runtime::Returned, results, location)
SHARDPROOF_SERIALIZE(sim::Choices::Row, scores, chosen)
SHARDPROOF_SERIALIZE(sim::Exchange, given, received)
SHARDPROOF_SERIALIZE(sim::InputRecipe, seed, peak)
SHARDPROOF_SERIALIZE(launch::PlanSource, file, settings, floats, axes, name, fixes_sizes)
SHARDPROOF_SERIALIZE(launch::Open, source, sizes, fingerprint, ranks, rounds, contacts, token)
SHARDPROOF_SERIALIZE(launch::Run, arguments, choices, epsilon, watches, records)
SHARDPROOF_SERIALIZE(launch::RunApart, recipe, input_flags, output_folder)
SHARDPROOF_SERIALIZE(launch::Hello, machine, gpu_name, gpu_id, token)
SHARDPROOF_SERIALIZE(launch::Watched, rank, annotated, tensor)
SHARDPROOF_SERIALIZE(launch::Done, outcome, watched, exchanges, seconds)
SHARDPROOF_SERIALIZE(launch::Failed, kind, location, message, rank)
SHARDPROOF_SERIALIZE(launch::Beat, location, ops, is_communicating)

}  // namespace cereal

namespace shardproof::launch {
namespace {

template <class Message>
std::string to_bytes(const Message& message) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  archive(message);
  return std::move(stream).str();
}

template <class Message>
Message from_bytes(std::string bytes) {
  std::istringstream stream(std::move(bytes));
  cereal::BinaryInputArchive archive(stream);
  Message message;
  archive(message);
  return message;
}

}  // namespace

std::string encode(const Order& order) { return to_bytes(order); }
std::string encode(const Reply& reply) { return to_bytes(reply); }
Order decode_order(std::string bytes) { return from_bytes<Order>(std::move(bytes)); }
Reply decode_reply(std::string bytes) { return from_bytes<Reply>(std::move(bytes)); }

}  // namespace shardproof::launch
