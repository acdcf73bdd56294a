#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/diagnostic.h"

namespace shardproof::text {

[[noreturn]] void fail_with(Location location, fmt::string_view message, fmt::format_args args);

// Gives up on the statement or declaration at hand.
template <class... Args>
[[noreturn]] void fail(Location location, fmt::format_string<const Args&...> message,
                       const Args&... args) {
  fail_with(location, message, fmt::make_format_args(args...));
}

// Thrown in place of an error that only follows from an earlier one.
class AlreadyReported : public std::exception {};

// The errors of one file.
class ErrorList {
 public:
  // These two throw an InputError of all errors so far, which no `attempt` catches.
  void throw_if_any();
  [[noreturn]] void stop(Location location, std::string message);

  // Stops once there are enough errors.
  void add(Location location, std::string message);
  size_t count() const { return diagnostics_.size() + unreported_; }

  // Runs `step` and records its error. Returns whether there was none.
  template <class Step>
  bool attempt(Step&& step) {
    try {
      std::forward<Step>(step)();
      return true;
    } catch (const InputError& error) {
      if (stopped_) throw;
      add(error.diagnostics()[0].location, error.what());
    } catch (const AlreadyReported&) {
      count_unreported();
    }
    return false;
  }

 private:
  void count_unreported();

  std::vector<Diagnostic> diagnostics_;
  size_t unreported_ = 0;
  bool stopped_ = false;
};

// In quotes, and clipped if long.
std::string quoted(std::string_view text);

// "1 result", "2 results"
std::string counted(size_t count, std::string_view noun);

// "; did you mean 'x'?" for the candidate nearest to `name`, or nothing if none is near.
std::string did_you_mean(std::string_view name, const std::vector<std::string_view>& candidates);

}  // namespace shardproof::text
