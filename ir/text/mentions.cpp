#include "ir/text/mentions.h"

#include <algorithm>
#include <tuple>

namespace shardproof::text {
namespace {

// All of an imported def stands at one call, so there its own places decide.
bool is_before(Location left, Location right) {
  const auto key = [](Location place) {
    return std::tuple(place.line, place.column, place.imported.line, place.imported.column);
  };
  return key(left) < key(right);
}

}  // namespace

void for_each_statement(const syntax::Block& block,
                        const std::function<void(const syntax::Statement&)>& visit) {
  for (const syntax::Statement& statement : block) {
    visit(statement);
    for (const syntax::Block& inner : statement.blocks) for_each_statement(inner, visit);
  }
}

Mentions::Mentions(const syntax::Block& body) {
  for_each_statement(body, [&](const syntax::Statement& statement) {
    for (const syntax::Node& value : statement.values) add(value);
    if (!statement.field.text.empty())
      add({.text = statement.name.text, .location = statement.location});
    if (!statement.name.text.empty()) binders_.push_back(&statement);
  });
}

void Mentions::add(const syntax::Node& node) {
  if (node.kind == syntax::NodeKind::kName || node.kind == syntax::NodeKind::kQualified) {
    Location& last = last_read_[node.text];
    if (is_before(last, node.location)) last = node.location;
  }
  for (const syntax::Node& child : node.children) add(child);
}

std::span<const syntax::Statement* const> Mentions::binders_in(
    const syntax::Statement& outer) const {
  const auto first_from = [&](Location location) {
    return std::ranges::lower_bound(binders_, location, is_before, &syntax::Statement::location);
  };
  return {first_from(outer.location), first_from(outer.end)};
}

bool Mentions::is_read_after(std::string_view name, Location location) const {
  const auto found = last_read_.find(name);
  return found != last_read_.end() && !is_before(found->second, location);
}

}  // namespace shardproof::text
