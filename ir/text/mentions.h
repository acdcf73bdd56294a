#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/text/syntax.h"

// Where a body mentions its names, which lowering must know before it gets there.
namespace shardproof::text {

// Visits each statement of `block` and of the blocks below it, in the order of the text.
void for_each_statement(const syntax::Block& block,
                        const std::function<void(const syntax::Statement&)>& visit);

class Mentions {
 public:
  explicit Mentions(const syntax::Block& body);

  bool is_read_after(std::string_view name, Location location) const;
  // The statements that bind a name, among `outer` and those in its blocks.
  std::span<const syntax::Statement* const> binders_in(const syntax::Statement& outer) const;

 private:
  void add(const syntax::Node& node);

  std::unordered_map<std::string_view, Location> last_read_;
  // In the order of the text.
  std::vector<const syntax::Statement*> binders_;
};

}  // namespace shardproof::text
