#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>

#include "ir/text/syntax.h"

// Where a body mentions its names, which lowering must know before it gets there.
namespace shardproof::text {

// Visits each statement of `block` and of the blocks below it, in the order of the text.
void for_each_statement(const syntax::Block& block,
                        const std::function<void(const syntax::Statement&)>& visit);

class LastReads {
 public:
  explicit LastReads(const syntax::Block& body);

  bool is_read_after(std::string_view name, Location location) const;

 private:
  void add(const syntax::Node& node);

  std::unordered_map<std::string_view, Location> last_;
};

}  // namespace shardproof::text
