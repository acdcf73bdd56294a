#include "launch/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <system_error>

namespace shardproof::launch {
namespace {

// An abstract name follows a zero byte.
constexpr socklen_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;

struct Header {
  int64_t process = 0;
  uint64_t size = 0;
};

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

int new_socket() {
  return checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket");
}

ucred credentials_of(int descriptor) {
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size), "cannot identify a peer");
  return peer;
}

// Calls `move(bytes so far)` until all have moved, or the other end has gone.
template <class Move>
bool move_all(size_t size, const Move& move) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = move(done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

}  // namespace

Socket::Socket(const std::string& address) : Socket(new_socket()) {
  sockaddr_un name{.sun_family = AF_UNIX};
  const size_t length = address.copy(name.sun_path + 1, sizeof name.sun_path - 1);
  checked(connect(descriptor_, reinterpret_cast<sockaddr*>(&name), kNameOffset + length),
          "cannot reach the driver");
}

Socket::~Socket() { close(descriptor_); }

void Socket::write(int process, const std::string& bytes) {
  const auto put = [&](const char* data, size_t size) {
    return move_all(size, [&](size_t done) {
      return send(descriptor_, data + done, size - done, MSG_NOSIGNAL);
    });
  };
  const Header header{process, bytes.size()};
  const std::scoped_lock lock(writing_);
  if (put(reinterpret_cast<const char*>(&header), sizeof header)) put(bytes.data(), bytes.size());
}

std::optional<Frame> Socket::read() const {
  const auto get = [&](char* data, size_t size) {
    return move_all(size,
                    [&](size_t done) { return recv(descriptor_, data + done, size - done, 0); });
  };
  Header header;
  if (!get(reinterpret_cast<char*>(&header), sizeof header)) return std::nullopt;
  Frame frame{static_cast<int>(header.process), std::string(header.size, '\0')};
  if (!get(frame.bytes.data(), header.size)) return std::nullopt;
  return frame;
}

void Socket::shut() const { shutdown(descriptor_, SHUT_RDWR); }

pid_t Socket::peer() const { return credentials_of(descriptor_).pid; }

Listener::Listener() : descriptor_(new_socket()) {
  sockaddr_un name{.sun_family = AF_UNIX};
  auto* generic = reinterpret_cast<sockaddr*>(&name);
  socklen_t size = sizeof name;
  // Given no name, the kernel picks one that is free.
  checked(bind(descriptor_, generic, sizeof name.sun_family), "cannot name a socket");
  checked(listen(descriptor_, SOMAXCONN), "cannot listen for ranks");
  checked(getsockname(descriptor_, generic, &size), "cannot name a socket");
  address_.assign(name.sun_path + 1, size - kNameOffset);
}

Listener::~Listener() { close(descriptor_); }

std::unique_ptr<Socket> Listener::accept(std::chrono::milliseconds wait) const {
  pollfd waiting{.fd = descriptor_, .events = POLLIN};
  if (poll(&waiting, 1, static_cast<int>(wait.count())) <= 0) return nullptr;
  const int accepted =
      checked(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC), "cannot accept a rank");
  auto socket = std::make_unique<Socket>(accepted);
  return credentials_of(accepted).uid == geteuid() ? std::move(socket) : nullptr;
}

}  // namespace shardproof::launch
