#pragma once

#include <array>
#include <csignal>

namespace shardproof::launch {

// While one lives, a signal that would end the program is only noted, so that the ranks can be
// ended first. There may be one at a time.
class Interruptions {
 public:
  Interruptions();
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions() { release(); }

  static bool has_one();
  // Lets a noted signal take its course, and later ones too.
  void release();

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};

  std::array<void (*)(int), kSignals.size()> earlier_{};
};

}  // namespace shardproof::launch
