#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/module.h"

namespace shardproof::text {

// Names for the values of one function. Where it is safe, a value that a region yields shares the
// name of the result that it becomes, so that the text needs no copy.
class ValueNames {
 public:
  ValueNames(const Module& module, const Function& function);

  // Chosen on first need, so that names are numbered in the order of the text.
  const std::string& name(ValueId value);
  // A name that no value has.
  std::string fresh(std::string base);

  // The value whose name this one goes by, which may be itself.
  ValueId owner(ValueId value) const { return facts_[value].owner; }
  size_t use_count(ValueId value) const { return facts_[value].uses; }
  // Null for the argument of a region.
  const Op* definition(ValueId value) const { return facts_[value].definition; }

 private:
  // Steps number the ops and the ends of regions in the order of the text.
  struct Facts {
    ValueId owner = 0;
    size_t uses = 0;
    size_t last_use_step = 0;
    size_t definition_step = 0;
    const Op* definition = nullptr;
    const Region* region = nullptr;
    std::string name;
  };

  void survey(const Region& region);
  void share_names(const Region& region);
  void share_loop_names(const Op& loop, const Region& around);
  bool can_be_renamed(ValueId value, const Region& region) const;

  const Function& function_;
  std::vector<Facts> facts_;
  size_t step_ = 0;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, size_t> last_suffix_;
};

}  // namespace shardproof::text
