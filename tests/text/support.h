#pragma once

#include <string>
#include <vector>

#include "ir/text/format.h"
#include "ir/text/parse.h"
#include "ir/text/print.h"
#include "tests/support/catch.h"

namespace shardproof {

// Four lines, so that a plan after them starts on line 5 and its body on line 6.
inline const std::string kDeclarations =
    "param P = 2\n"
    "mesh m = [x=P, y=3]\n"
    "mesh other = [z=2, y=1] ranks [7, 6]\n"
    "size N = 10, K = 6\n";

inline std::string in_plan(const std::string& body) {
  return kDeclarations + "plan p(a: f32[N@x, K]) -> f32[N, K] {\n" + body + "\n}\n";
}

inline std::string in_func(const std::string& body) {
  return kDeclarations + "func f(a: f32[N@x, K]) -> f32[N, K] {\n" + body + "\n}\n";
}

inline Module parse(const std::string& text, const Overrides& overrides = {}) {
  return parse_module({"test.shard", text}, overrides);
}

inline std::string formatted(const std::string& text) {
  return format_source({"test.shard", text});
}

inline std::vector<Diagnostic> errors_in(const std::string& text, const Overrides& overrides = {}) {
  try {
    parse(text, overrides);
  } catch (const InputError& error) {
    return error.diagnostics();
  }
  return {};
}

inline std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

}  // namespace shardproof
