#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

// Unix sockets between the driver and the processes on its machine. Their names are abstract, so
// they leave no file behind.
namespace shardproof::launch {

struct Frame {
  // The process that it is for or from.
  int process = 0;
  std::string bytes;
};

// One thread may read, and any number write.
class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  // Connects to a Listener.
  explicit Socket(const std::string& address);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // Does nothing once the other end has gone; the reader finds that out.
  void write(int process, const std::string& bytes);
  // Empty once the other end has gone.
  std::optional<Frame> read() const;
  // Ends any read or write that is under way.
  void shut() const;
  pid_t peer() const;

 private:
  int descriptor_;
  std::mutex writing_;
};

class Listener {
 public:
  Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  const std::string& address() const { return address_; }
  // Null if no process of this user has connected in that time.
  std::unique_ptr<Socket> accept(std::chrono::milliseconds wait) const;

 private:
  int descriptor_;
  std::string address_;
};

}  // namespace shardproof::launch
