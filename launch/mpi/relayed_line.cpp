#include "launch/mpi/relayed_line.h"

#include <mpi.h>

#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace shardproof::launch {
namespace {

// A message goes in pieces, since MPI counts in ints. The empty message is a process's last.
class Post {
 public:
  Post() { require_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &communicator_)); }

  void send(int process, std::string_view bytes) {
    const std::scoped_lock lock(sending_);
    do {
      const std::string_view piece = bytes.substr(0, kPieceBytes);
      bytes.remove_prefix(piece.size());
      or_abort(MPI_Send(piece.data(), static_cast<int>(piece.size()), MPI_BYTE, process,
                        bytes.empty() ? kLastPiece : kEarlierPiece, communicator_));
    } while (!bytes.empty());
  }

  Frame receive() {
    for (;;) {
      int has_come = 0;
      MPI_Status status;
      or_abort(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator_, &has_come, &status));
      if (has_come == 0) {
        // A blocking receive would spin on a core for as long as the job runs.
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        continue;
      }
      int size = 0;
      or_abort(MPI_Get_count(&status, MPI_BYTE, &size));
      std::string& bytes = partial_[status.MPI_SOURCE];
      bytes.resize(bytes.size() + size);
      or_abort(MPI_Recv(bytes.data() + bytes.size() - size, size, MPI_BYTE, status.MPI_SOURCE,
                        status.MPI_TAG, communicator_, MPI_STATUS_IGNORE));
      if (status.MPI_TAG == kLastPiece) return {status.MPI_SOURCE, std::exchange(bytes, {})};
    }
  }

  [[noreturn]] static void abort_job() {
    MPI_Abort(MPI_COMM_WORLD, 2);
    std::_Exit(2);
  }

 private:
  static constexpr size_t kPieceBytes = size_t{1} << 30;
  static constexpr int kEarlierPiece = 0;
  static constexpr int kLastPiece = 1;

  // Without this line, nothing could report the error.
  static void or_abort(int status) {
    if (status != MPI_SUCCESS) abort_job();
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::mutex sending_;
  std::map<int, std::string> partial_;
};

class FarLine final : public Line {
 public:
  ~FarLine() override { post_.send(0, {}); }

  void send(const std::string& bytes) override { post_.send(0, bytes); }
  std::string receive() override { return post_.receive().bytes; }

 private:
  Post post_;
};

class Relay final : public Line {
 public:
  Relay(const std::string& address, int processes)
      : socket_(address), upward_([this, processes] { pass_replies(processes - 1); }) {}

  void send(const std::string& bytes) override { socket_.write(0, bytes); }

  std::string receive() override {
    while (std::optional<Frame> frame = socket_.read()) {
      if (frame->process == 0) return std::move(frame->bytes);
      post_.send(frame->process, frame->bytes);
    }
    Post::abort_job();
  }

 private:
  void pass_replies(int others) {
    while (others > 0) {
      const Frame frame = post_.receive();
      if (frame.bytes.empty()) {
        --others;
      } else {
        socket_.write(frame.process, frame.bytes);
      }
    }
  }

  Post post_;
  Socket socket_;
  std::jthread upward_;
};

}  // namespace

std::unique_ptr<Line> relayed_line(const MpiWorld& world, const std::string& address) {
  if (world.process() != 0) return std::make_unique<FarLine>();
  return std::make_unique<Relay>(address, world.processes());
}

}  // namespace shardproof::launch
