#pragma once

#include <deque>
#include <map>
#include <string>

#include "ir/number.h"
#include "ir/text/syntax.h"

namespace shardproof::text {

// Copies a def's syntax for one call, with its constant arguments written in.
class Instantiation {
 public:
  // `file` is the def's, as in ImportedPlace. What is imported is moved to `call`.
  Instantiation(uint16_t file, Location call) : file_(file), call_(call) {}

  void set_integer(std::string_view name, int64_t value);
  void set_real(std::string_view name, const Number& value);
  void set(std::string_view name, syntax::Node value) { values_[name] = std::move(value); }

  Location moved(Location location) const;
  // The copies refer to this object's strings.
  syntax::Node copy(syntax::Node node) const;
  syntax::Function copy(syntax::Function function) const;

 private:
  syntax::Node literal(syntax::NodeKind kind, std::string text);
  void rewrite(syntax::Name& name) const;
  void rewrite(syntax::Node& node) const;
  void rewrite(syntax::Type& type) const;
  void rewrite(syntax::Block& block) const;

  uint16_t file_;
  Location call_;
  std::map<std::string_view, syntax::Node> values_;
  std::deque<std::string> texts_;
};

}  // namespace shardproof::text
