#include "launch/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "ir/diagnostic.h"

namespace shardproof::launch {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& defaults) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
  for (const std::string& entry : defaults) {
    if (std::getenv(entry.substr(0, entry.find('=')).c_str()) == nullptr) all.push_back(entry);
  }
  return all;
}

[[noreturn]] void fail_to_start(const CommandLine& command, int error) {
  throw InputError(fmt::format("cannot start {}: {}", command.words[0], std::strerror(error)));
}

}  // namespace

Child::Child(CommandLine command) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (command.is_detached) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<std::string> environment = environment_with(command.defaults);
  const int error =
      posix_spawnp(&pid_, command.words[0].c_str(), &files, &attributes,
                   pointers_to(command.words).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) fail_to_start(command, error);
}

bool Child::wait_until(const Deadline& deadline) {
  while (!status_) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) != 0) {
      status_ = status;
    } else if (deadline.passed()) {
      return false;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return true;
}

void Child::kill() {
  // A process that is stuck in a GPU's driver may outlast even this signal.
  constexpr double kSecondsToDie = 3;
  if (status_) return;
  ::kill(pid_, SIGKILL);
  wait_until(Deadline::after(kSecondsToDie));
}

std::string Child::how_it_ended() const {
  return WIFSIGNALED(*status_) ? fmt::format("was ended by signal {}", WTERMSIG(*status_))
                               : fmt::format("exited with status {}", WEXITSTATUS(*status_));
}

void become(CommandLine command) {
  std::vector<std::string> environment = environment_with(command.defaults);
  execve(command.words[0].c_str(), pointers_to(command.words).data(),
         pointers_to(environment).data());
  fail_to_start(command, errno);
}

}  // namespace shardproof::launch
