#pragma once

#include <cstdint>

#include "ir/expand/expand.h"
#include "ir/text/call_conditions.h"
#include "ir/text/globals.h"
#include "ir/text/imports.h"

namespace shardproof::text {

// What all the bodies of a file share.
struct FileContext {
  const Globals& globals;
  ErrorList& errors;
  // These count toward limits: names that have left blocks, open blocks and calls, and the
  // statements that calls have brought in.
  int64_t merges = 0;
  int depth = 0;
  int64_t called_statements = 0;
  // Of the function at hand: what holds at the statement that is being read, and what its calls
  // need.
  std::vector<Expr> guards;
  std::vector<CallCondition> call_conditions;
};

// Forgets the guards that are added while it lives.
class GuardScope {
 public:
  explicit GuardScope(FileContext& file) : guards_(file.guards), count_(std::ssize(guards_)) {}
  GuardScope(const GuardScope&) = delete;
  GuardScope& operator=(const GuardScope&) = delete;
  ~GuardScope() { guards_.erase(guards_.begin() + count_, guards_.end()); }

 private:
  std::vector<Expr>& guards_;
  ptrdiff_t count_;
};

// One body on its way into a function: the function's own, or one that it calls.
struct BodyContext {
  FileContext& file;
  Function& function;
  // Where the body is written, which decides what it can call.
  const Unit& unit;
  View view;
  expand::Purpose purpose;
  const syntax::Function& written;
  const BodyContext* caller = nullptr;
};

// Where ops are added.
struct Position {
  Region* region = nullptr;
  bool in_batch = false;
};

}  // namespace shardproof::text
