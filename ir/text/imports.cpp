#include "ir/text/imports.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "ir/limits.h"
#include "ir/text/globals.h"
#include "ir/text/operators.h"

namespace shardproof::text {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLibraryFolder = "<library>/";

std::string identity_of(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::canonical(path, error);
  return error ? path : resolved.string();
}

std::string_view library_text(const syntax::Node& import) {
  std::vector<std::string_view> names;
  for (const LibraryFile& file : library_files()) {
    if (file.name == import.text) return file.text;
    names.push_back(file.name);
  }
  throw InputError(
      fmt::format("the library has only {}; put a path in quotes", fmt::join(names, ", ")));
}

void index_names(Unit& unit, ErrorList& errors) {
  for (const syntax::Function& function : unit.file.functions)
    unit.by_name.emplace(function.name.text, &function);
  for (const syntax::Function& def : unit.file.defs) {
    errors.attempt([&] {
      if (find_entry(kIntegerFunctions, &IntegerFunction::name, def.name.text) != nullptr) {
        fail(def.name.location, "{} gives an integer, so it cannot name a def",
             quoted(def.name.text));
      }
      const auto [entry, is_new] = unit.by_name.emplace(def.name.text, &def);
      if (!is_new) fail_declared_twice(def.name, entry->second->name.location);
    });
  }
}

void parse_imported(Unit& unit) {
  ErrorList errors;
  unit.file = syntax::parse_file(unit.source.text, errors);
  index_names(unit, errors);
  errors.throw_if_any();
  if (!unit.file.globals.empty() || !unit.file.functions.empty() ||
      !unit.file.assumptions.empty() || !unit.file.rules.empty()) {
    throw InputError("an imported file may hold only imports and defs");
  }
}

}  // namespace

bool is_in_library(Location location) {
  return location.imported.file != 0 &&
         import_path(location.imported.file).starts_with(kLibraryFolder);
}

Imports::Imports(const SourceFile& main, ErrorList& errors) {
  Unit& unit = units_.emplace_back(Unit{{main.path}, syntax::parse_file(main.text, errors)});
  index_names(unit, errors);
  if (unit.file.imports.empty()) return;
  by_path_[identity_of(main.path)] = &unit;
  resolve(unit, std::nullopt, errors);
}

// `entry` is the import in the main file that has led here.
void Imports::resolve(Unit& unit, std::optional<Location> entry, ErrorList& errors) {
  for (const syntax::NodeKind kind : {syntax::NodeKind::kString, syntax::NodeKind::kName}) {
    for (const syntax::Node& import : unit.file.imports) {
      if (import.kind != kind) continue;
      has_gaps_ |= !errors.attempt([&] {
        unit.imports.push_back(&load(unit, import, entry.value_or(import.location), errors));
      });
    }
  }
}

const Unit& Imports::load(const Unit& importer, const syntax::Node& import, Location entry,
                          ErrorList& errors) {
  const bool is_library = import.kind == syntax::NodeKind::kName;
  const std::string path =
      is_library ? fmt::format("{}{}.shard", kLibraryFolder, import.text)
                 : (fs::path(importer.source.path).parent_path() / import.text).string();
  const std::string identity = is_library ? path : identity_of(path);
  if (const auto known = by_path_.find(identity); known != by_path_.end()) return *known->second;
  if (units_.size() > limits::kImportedFiles) {
    fail(entry, "the imports are over the limit of {} files", limits::kImportedFiles);
  }
  Unit& unit = units_.emplace_back();
  try {
    unit.source =
        is_library ? SourceFile{path, std::string(library_text(import))} : read_source(path);
    parse_imported(unit);
  } catch (const InputError& error) {
    const Location at = error.diagnostics()[0].location;
    fail(entry, "cannot import {}{}: {}", is_library ? quoted(import.text) : path,
         at.line > 0 ? fmt::format(":{}:{}", at.line, at.column) : "", error.what());
  }
  unit.number = number_import(path);
  by_path_[identity] = &unit;
  resolve(unit, entry, errors);
  return unit;
}

std::string_view library_with(std::string_view def) {
  for (const LibraryFile& file : library_files()) {
    if (file.text.find(fmt::format("\ndef {}(", def)) != std::string_view::npos) return file.name;
  }
  return {};
}

}  // namespace shardproof::text
