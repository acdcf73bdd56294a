#include "tests/nccl/post_box.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace shardproof::testing {

std::filesystem::path PostBox::path_of(int from, int to, int64_t number) const {
  return folder_ / fmt::format("{}-{}-{}", from, to, number);
}

void PostBox::send(int to, const Letter& letter) {
  const std::filesystem::path draft = folder_ / fmt::format("draft-{}", own_);
  std::ofstream(draft, std::ios::binary) << letter.subject << '\n' << letter.bytes;
  std::filesystem::rename(draft, path_of(own_, to, sent_[to]++));
}

std::optional<Letter> PostBox::take(int from) {
  const std::filesystem::path path = path_of(from, own_, taken_[from]);
  std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  Letter letter;
  std::getline(file, letter.subject);
  letter.bytes = (std::ostringstream() << file.rdbuf()).str();
  std::filesystem::remove(path);
  ++taken_[from];
  return letter;
}

bool PostBox::are_all_taken() const {
  return std::ranges::none_of(sent_, [&](const auto& entry) {
    return std::filesystem::exists(path_of(own_, entry.first, entry.second - 1));
  });
}

}  // namespace shardproof::testing
