#pragma once

#include <chrono>
#include <stdexcept>

namespace shardproof {

class TimedOut : public std::runtime_error {
 public:
  TimedOut() : std::runtime_error("the time limit was reached") {}
};

class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  // Never passes.
  Deadline() = default;

  static Deadline after(double seconds) {
    constexpr double kLongest = 1e8;
    const std::chrono::duration<double> wait(seconds < kLongest ? seconds : kLongest);
    return Deadline(Clock::now() + std::chrono::duration_cast<Clock::duration>(wait));
  }

  Clock::time_point time() const { return time_; }
  double seconds_left() const {
    return std::chrono::duration<double>(time_ - Clock::now()).count();
  }
  bool passed() const { return Clock::now() >= time_; }

  void check() const {
    if (passed()) throw TimedOut();
  }

 private:
  explicit Deadline(Clock::time_point time) : time_(time) {}

  Clock::time_point time_ = Clock::time_point::max();
};

}  // namespace shardproof
