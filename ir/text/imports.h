#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ir/source.h"
#include "ir/text/syntax.h"

namespace shardproof::text {

// A file of `library/`, built into the program.
struct LibraryFile {
  std::string_view name;
  std::string_view text;
};
std::span<const LibraryFile> library_files();

bool is_in_library(Location location);

// One parsed file.
struct Unit {
  SourceFile source;
  syntax::File file;
  // As in ImportedPlace.
  uint16_t number = 0;
  // The user's files before the library's, so that a new library def changes no program.
  std::vector<const Unit*> imports;
  std::map<std::string_view, const syntax::Function*> by_name;
};

// A file and all that it imports, each read once, so imports may form a cycle.
class Imports {
 public:
  // `main` must outlive this. An error in another file is reported at the import that leads to it.
  Imports(const SourceFile& main, ErrorList& errors);

  const Unit& main() const { return units_.front(); }
  bool has_gaps() const { return has_gaps_; }

 private:
  void resolve(Unit& unit, std::optional<Location> entry, ErrorList& errors);
  const Unit& load(const Unit& importer, const syntax::Node& import, Location entry,
                   ErrorList& errors);

  std::deque<Unit> units_;
  std::map<std::string, const Unit*> by_path_;
  bool has_gaps_ = false;
};

// The library file that has a def of this name, or nothing.
std::string_view library_with(std::string_view def);

}  // namespace shardproof::text
