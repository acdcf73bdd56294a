#include "launch/interruptions.h"

#include <atomic>

namespace shardproof::launch {
namespace {

std::atomic<int> noted = 0;

void note(int signal) { noted = signal; }

}  // namespace

Interruptions::Interruptions() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    earlier_[i] = std::signal(kSignals[i], note);
    // As under nohup.
    if (earlier_[i] == SIG_IGN) std::signal(kSignals[i], SIG_IGN);
  }
}

bool Interruptions::has_one() { return noted != 0; }

void Interruptions::release() {
  for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], earlier_[i]);
  if (const int signal = noted.exchange(0)) std::raise(signal);
}

}  // namespace shardproof::launch
