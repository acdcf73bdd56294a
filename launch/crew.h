#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "launch/child.h"
#include "launch/interruptions.h"
#include "launch/roll_call.h"
#include "launch/socket.h"

namespace shardproof::launch {

struct CrewSettings {
  int processes = 1;
  // Under mpirun, the process that is started here passes on the messages of all the others. Such
  // a job cannot lose a process and go on, so a loss or a hang ends this program too.
  bool is_relayed = false;
  // How long all processes may go without starting an op.
  double patience = 0;
  // What to start, given the address to report to.
  std::function<std::vector<CommandLine>(const std::string& address)> commands;
};

// The driver's hold on the processes of one job. A thread watches them, and ends them all if one
// dies, if they hang, or if the program is interrupted.
class Crew {
 public:
  // Returns once each has said Hello. Throws as `ask` does.
  explicit Crew(CrewSettings settings);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  const std::vector<Hello>& hellos() const { return hellos_; }
  // For messages: the file, and what to call each process.
  void describe(const SourceFile& source, const std::vector<std::string>& names);
  // Gives each process its order, and waits for all. Throws FaultError for a fault of the plan, and
  // otherwise InputError at the line of the rank to blame. No order can follow that.
  std::vector<Done> ask(const std::function<Order(int process)>& order_for);

 private:
  void connect();
  void send(int process, const Order& order);
  std::vector<Reply> collect();
  void listen(Socket& socket);
  void hear(int process, Reply reply);
  std::optional<Diagnostic> find_trouble() const;
  void note_silence();
  void watch(const std::stop_token& stop);
  void kill_all();
  void disband();

  CrewSettings settings_;
  Interruptions interruptions_;
  std::deque<Child> children_;
  std::vector<std::unique_ptr<Socket>> sockets_;
  std::vector<Hello> hellos_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  SourceFile source_{.path = "shardproof"};
  RollCall roll_;
  // By process.
  std::vector<Socket*> routes_;
  // Empty unless a reply is owed.
  std::optional<Deadline> progress_due_;
  // Whether the latest order runs a plan.
  bool is_running_ = false;
  std::optional<Diagnostic> trouble_;
  // When the latest silence that has been noted began.
  Deadline::Clock::time_point noted_silence_;

  std::vector<std::jthread> listeners_;
  std::jthread watchdog_;
};

}  // namespace shardproof::launch
