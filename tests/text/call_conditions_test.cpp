// The `where` clause of a called function is an obligation of the call.
#include <fmt/core.h>

#include "tests/text/support.h"

namespace shardproof {
namespace {

// The caller stands on line 6.
std::string calling(const std::string& needed, const std::string& clause,
                    const std::string& body = "return g(a)") {
  return fmt::format(
      "{}plan g(a: f32[N]) -> f32[N] where {} {{ return a }}\n"
      "plan p(a: f32[N]) -> f32[N] {} {{ {} }}\n",
      kDeclarations, needed, clause, body);
}

bool is_refused(const std::string& file, const std::string& condition,
                const Overrides& overrides = {}) {
  const std::vector<Diagnostic> errors = errors_in(file, overrides);
  return errors.size() == 1 && errors[0].message.starts_with("'g' needs `" + condition + "`");
}

}  // namespace

TEST_CASE("a call must ensure its callee's conditions") {
  const std::string even = "N % 4 == 0";
  CHECK(is_refused(calling(even, ""), even));
  CHECK(errors_in(calling(even, "")).at(0).location.line == 6);
  CHECK(is_refused(calling(even, "where N % 2 == 0"), even));
  CHECK(is_refused(calling(even, "where N % 4 == 0 or K > 1"), even));
  CHECK(is_refused(calling("N > 1 and K > 1", "where N > 5"), "K > 1"));
  CHECK(is_refused(calling("N / (K - 1) >= 0", ""), "N / (K - 1) >= 0"));
  CHECK(is_refused(calling("P == 3", ""), "P == 3"));
  CHECK(is_refused(calling(even, ""), even, {{"N", 6}}));
  CHECK(errors_in(calling(even, ""), {{"N", 8}}).empty());
  CHECK(errors_in(calling(even + " and N >= 2", "where N % 8 == 0")).empty());
  CHECK(errors_in("assume N % 4 == 0\n" + calling(even, "")).empty());
  const std::string hard = "(N * N % (K - 1) == 1 or [1, 2][K] == N)";
  CHECK(errors_in(calling(hard, "where " + hard)).empty());
}

TEST_CASE("a call adds nothing to its caller's assumptions") {
  CHECK(parse(calling("N >= 2", "where N >= 3")).find("p")->where.size() == 1);
}

TEST_CASE("the branches that lead to a call can ensure its conditions") {
  const auto in = [](const std::string& body) { return calling("N > 4", "", body); };
  for (const char* body :
       {"if N > 4 { a = g(a) }\nreturn a", "if rank == 0 and N > 9 { a = g(a) }\nreturn a",
        "if N <= 4 { a = a } else { a = g(a) }\nreturn a", "if N < 5 { return a }\nreturn g(a)",
        "if P == 3 { a = g(a) }\nreturn a"}) {
    CAPTURE(body);
    CHECK(errors_in(in(body)).empty());
  }
  for (const char* body :
       {"if N > 4 { a = a }\nreturn g(a)", "if N > 4 { a = a } else { a = g(a) }\nreturn a",
        "if rank == 0 or N > 4 { a = g(a) }\nreturn a",
        "if rank == 0 and N < 5 { return a }\nreturn g(a)",
        "if K > 1 { if N < 5 { return a } }\nreturn g(a)",
        "for i in 1..K { if N < 5 { return a } }\nreturn g(a)",
        "if N > 4 { a = g(a) }\nreturn g(a)"}) {
    CAPTURE(body);
    CHECK(is_refused(in(body), "N > 4"));
  }
}

TEST_CASE("every kind of call has that obligation") {
  const std::string type = "(a: f32[N]) -> f32[N] ";
  const std::string func = kDeclarations + "func g" + type + "where N > 4 { return a }\n";
  const std::string inheriting = kDeclarations + "func f" + type + "where N > 4 { return a }\n" +
                                 "plan g" + type + "implements f { return a }\n";
  for (const std::string& file : {
           func + "func c" + type + "{ return g(a) }",
           func + "def d(v) { return g(v) }\nfunc c" + type + "{ return d(a) }",
           func + "def d(v) { return v } distributed { return g(v) }\nfunc c" + type +
               "{ return d(a) }",
           func + "train t {\nweight w: f32[N] = 1\nloss = reduce(g(w))\n"
                  "return loss, grad(loss, weights), weights\n}",
           inheriting + "func c" + type + "{ return g(a) }",
           inheriting + "plan c" + type + "{ return g(a) }",
       }) {
    CAPTURE(file);
    CHECK(is_refused(file, "N > 4"));
  }
  CHECK(errors_in(inheriting + "plan c" + type + "implements f { return g(a) }").empty());
}

}  // namespace shardproof
