#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace shardproof::testing {

struct Letter {
  // What the receiver must be doing, in one line.
  std::string subject;
  std::string bytes;
};

// Ordered letters between the processes of one job, as files in a folder that they share.
class PostBox {
 public:
  PostBox(std::filesystem::path folder, int own) : folder_(std::move(folder)), own_(own) {}

  void send(int to, const Letter& letter);
  // The next one from that process, if it has come.
  std::optional<Letter> take(int from);
  bool are_all_taken() const;

 private:
  std::filesystem::path path_of(int from, int to, int64_t number) const;

  std::filesystem::path folder_;
  int own_;
  std::map<int, int64_t> sent_;
  std::map<int, int64_t> taken_;
};

}  // namespace shardproof::testing
