#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "launch/socket.h"

namespace shardproof::launch {

// A rank process's way to the driver. One thread may receive, and any number send.
class Line {
 public:
  Line() = default;
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  virtual ~Line() = default;

  virtual void send(const std::string& bytes) = 0;
  // If the driver has gone, this ends the job instead of returning.
  virtual std::string receive() = 0;
};

class DirectLine final : public Line {
 public:
  DirectLine(const std::string& address, int process) : socket_(address), process_(process) {}

  void send(const std::string& bytes) override { socket_.write(process_, bytes); }

  std::string receive() override {
    std::optional<Frame> frame = socket_.read();
    if (!frame) std::_Exit(EXIT_FAILURE);
    return std::move(frame->bytes);
  }

 private:
  Socket socket_;
  int process_;
};

}  // namespace shardproof::launch
