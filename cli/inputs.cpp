#include "cli/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>
#include <sstream>

namespace shardproof::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxCombinations = 10'000;

std::vector<int64_t> parse_values(const std::string& setting, size_t start) {
  std::vector<int64_t> values;
  std::istringstream list(setting.substr(start) + ",");
  for (std::string item; std::getline(list, item, ',');) {
    const char* end = item.data() + item.size();
    const auto [stop, error] = std::from_chars(item.data(), end, values.emplace_back());
    if (error != std::errc() || stop != end) {
      throw InputError(fmt::format("--set {}: '{}' is not a 64-bit integer", setting, item));
    }
  }
  return values;
}

// Each folder is searched once, by the path with the fewest links, so a cycle of them ends.
void add_shard_files(const fs::path& root, std::vector<std::string>& files) {
  std::set<fs::path> searched;
  std::set<std::pair<int, fs::path>> open{{0, root}};
  while (!open.empty()) {
    const auto [links, folder] = open.extract(open.begin()).value();
    if (!searched.insert(fs::canonical(folder)).second) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (entry.path().filename().string().starts_with('.')) continue;
      if (std::error_code broken_link; entry.is_directory(broken_link)) {
        open.emplace(links + (entry.is_symlink() ? 1 : 0), entry.path());
      } else if (entry.path().extension() == ".shard") {
        files.push_back(entry.path().string());
      }
    }
  }
}

}  // namespace

std::vector<Overrides> parse_settings(const std::vector<std::string>& settings) {
  std::vector<Overrides> combinations(1);
  for (const std::string& setting : settings) {
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw InputError(fmt::format("--set {}: write NAME=VALUE or NAME=VALUE,VALUE", setting));
    }
    const std::string name = setting.substr(0, equals);
    if (combinations[0].contains(name)) {
      throw InputError(fmt::format("--set gives {} twice; list its values with commas", name));
    }
    const std::vector<int64_t> values = parse_values(setting, equals + 1);
    if (combinations.size() * values.size() > kMaxCombinations) {
      throw InputError(fmt::format("--set is over the limit of {} combinations", kMaxCombinations));
    }
    std::vector<Overrides> longer;
    for (const Overrides& earlier : combinations) {
      for (const int64_t value : values) longer.emplace_back(earlier).emplace(name, value);
    }
    combinations = std::move(longer);
  }
  return combinations;
}

Overrides parse_single_setting(const std::vector<std::string>& settings) {
  const std::vector<Overrides> combinations = parse_settings(settings);
  if (combinations.size() > 1) throw InputError("this command takes one value for each --set");
  return combinations[0];
}

void require_known_names(const Overrides& overrides, const Module& module) {
  for (const auto& [name, value] : overrides) {
    if (!module.declares(name)) {
      throw InputError(fmt::format("--set {}={}: the file has no such param or size", name, value));
    }
  }
}

const Function& choose_function(const Module& module, const std::string& name) {
  if (module.functions.empty()) throw InputError("the file has no plan or func");
  const std::vector<const Function*> claims = claims_of(module);
  if (name.empty() && claims.size() == 1) return *claims[0];
  if (const Function* named = module.find(name)) return *named;
  std::vector<std::string> names;
  for (const Function& function : module.functions) names.push_back(function.name);
  throw InputError(fmt::format("{}choose with --name among: {}",
                               name.empty() ? "" : fmt::format("nothing is called {}; ", name),
                               fmt::join(names, ", ")));
}

std::vector<std::string> shard_files(const std::string& path) {
  std::vector<std::string> files;
  try {
    if (!fs::is_directory(path)) return {path};
    add_shard_files(path, files);
  } catch (const fs::filesystem_error& error) {
    throw InputError(
        fmt::format("cannot list {}: {}", error.path1().string(), error.code().message()));
  }
  if (files.empty()) throw InputError("the folder holds no .shard file");
  std::ranges::sort(files);
  return files;
}

void require_output_path(const std::string& flag, const std::string& path) {
  if (path.empty()) throw InputError(flag + ": the path is empty");
  if (path.ends_with(".shard") || link_target(path).ends_with(".shard")) {
    throw InputError(fmt::format("{} {}: a .shard file is a source; give {} a path to write to",
                                 flag, path, flag));
  }
}

void require_output_file(const std::string& flag, const std::string& path) {
  require_output_path(flag, path);
  std::error_code error;
  if (fs::is_directory(path, error))
    throw InputError(fmt::format("{} {}: that is a folder", flag, path));
  if (!fs::is_directory(fs::absolute(path).parent_path(), error))
    throw InputError(fmt::format("{} {}: there is no such folder", flag, path));
}

ExitStatus with_source(const std::string& path,
                       const std::function<ExitStatus(const SourceFile&)>& work) {
  SourceFile source{.path = path};
  try {
    source = read_source(path);
    return work(source);
  } catch (const InputError& error) {
    for (const Diagnostic& diagnostic : error.diagnostics()) {
      fmt::print(stderr, "{}", render(source, diagnostic));
    }
    return ExitStatus::kBadInput;
  }
}

}  // namespace shardproof::cli
