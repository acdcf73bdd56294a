#pragma once

#include <string>
#include <string_view>

#include "ir/diagnostic.h"

namespace shardproof {

struct SourceFile {
  std::string path;
  std::string text;
};

// Throws InputError if the file is unreadable or over the size limit.
SourceFile read_source(const std::string& path);

// Replaces the file in one step, so that a failure leaves earlier contents whole.
void write_file(const std::string& path, std::string_view contents);

// Where a chain of symbolic links ends, even if nothing is there. A cycle ends at a link.
std::string link_target(const std::string& path);

// The same number for the same path, from 1 on, so that a Location can name the file.
uint16_t number_import(const std::string& path);
std::string import_path(uint16_t number);
// "path:line:column"
std::string to_string(ImportedPlace place);

// Columns on the first line count from after the mark.
std::string_view without_byte_order_mark(std::string_view text);

// The line at `location`, clipped if long, above a caret. Empty if there is no such line.
std::string excerpt(const SourceFile& source, Location location);

// "file:line:column: error: message", then the excerpt.
std::string render(const SourceFile& source, const Diagnostic& diagnostic);

}  // namespace shardproof
