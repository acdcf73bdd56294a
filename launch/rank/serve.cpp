#include "launch/rank/serve.h"

#include <sys/utsname.h>

#include <condition_variable>
#include <thread>

#include "launch/rank/mailbox.h"
#include "launch/rank/plan_host.h"

namespace shardproof::launch {
namespace {

void beat_until(const std::stop_token& stop, Line& line, const Position& position) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!stop.stop_requested()) {
    line.send(encode(position.beat()));
    sleeper.wait_for(lock, stop, Beat::kInterval, [] { return false; });
  }
}

void reply_with(Line& line, const Position& position, const std::function<Reply()>& work) {
  std::string bytes;
  try {
    bytes = encode(work());
  } catch (const FaultError& error) {
    const Fault& fault = error.fault();
    bytes = encode(Failed{fault.kind, fault.location, fault.message, fault.rank});
  } catch (const std::bad_alloc&) {
    bytes = encode(Failed{.location = position.beat().location, .message = "out of memory"});
  } catch (const std::exception& error) {
    bytes = encode(Failed{.location = position.beat().location, .message = error.what()});
  }
  line.send(bytes);
}

}  // namespace

std::string machine_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

void serve(Line& line, int processes, const std::function<std::unique_ptr<Hardware>()>& make) {
  Position position;
  std::unique_ptr<Hardware> hardware;
  std::optional<PlanHost> host;
  Mailbox<Order> orders;
  const std::jthread heart([&](const std::stop_token& stop) { beat_until(stop, line, position); });
  // Reading goes on during a run, so that a rank stuck in a collective still ends with its driver.
  const std::jthread reader([&] {
    for (bool is_last = false; !is_last;) {
      Order order = decode_order(line.receive());
      is_last = std::holds_alternative<Stop>(order);
      orders.put(std::move(order));
    }
  });
  reply_with(line, position, [&] {
    hardware = make();
    Hello hello = hardware->hello();
    hello.machine = machine_name();
    return hello;
  });
  for (Order order = orders.take(); !std::holds_alternative<Stop>(order); order = orders.take()) {
    reply_with(line, position, [&] {
      if (const auto* run = std::get_if<Run>(&order)) return host->run(*run);
      if (const auto* run = std::get_if<RunApart>(&order)) return host->run(*run);
      host.emplace(std::get<Open>(std::move(order)), *hardware, processes, position);
      return Done{};
    });
  }
}

}  // namespace shardproof::launch
