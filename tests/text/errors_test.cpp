#include <fmt/core.h>

#include <algorithm>

#include "ir/limits.h"
#include "tests/text/support.h"

namespace shardproof {
namespace {

// A `$` in the text marks where the error is, and is removed before parsing.
struct Mistake {
  std::string text;
  std::string message;
};

Location take_mark(std::string& text) {
  const size_t mark = text.find('$');
  if (mark == std::string::npos) return {};
  text.erase(mark, 1);
  const std::string before = text.substr(0, mark);
  return {static_cast<int>(std::ranges::count(before, '\n')) + 1,
          static_cast<int>(mark - before.rfind('\n'))};
}

std::string place(Location location) {
  return fmt::format("{}:{}", location.line, location.column);
}

// Each mistake gives one error and no more.
void check_all(std::string (*wrap)(const std::string&), const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    std::string text = wrap(mistake.text);
    const Location location = take_mark(text);
    const std::vector<Diagnostic> errors = errors_in(text);
    std::string all;
    for (const Diagnostic& error : errors)
      all += place(error.location) + " " + error.message + "\n";
    INFO(mistake.text.substr(0, 200) << "\n" << all);
    CHECK(errors.size() == 1);
    if (errors.empty()) continue;
    CHECK(place(errors[0].location) == place(location));
    CHECK(errors[0].message.find(mistake.message) != std::string::npos);
  }
}

std::string alone(const std::string& text) { return text; }
std::string declared(const std::string& text) { return kDeclarations + text; }
std::string as_type(const std::string& type) { return in_plan("b: " + type + " = a"); }

TEST_CASE("input that is not text is refused with the cause") {
  check_all(alone, {
                       {std::string("\xFF\xFEm\0e\0", 6), "UTF-16"},
                       {std::string("m\0e\0s\0", 6), "UTF-16"},
                       {std::string("\x93NUMPY\x01\0", 8), "binary"},
                       {"# a comment$\rmesh m = [x=2]\r", "carriage return"},
                   });
}

TEST_CASE("syntax errors in a body") {
  check_all(
      in_plan,
      {
          {"let n = $3H", "'3H' is neither a number nor a name"},
          {"let n = 3 $\xC3\x97 4", "outside ASCII"},
          {"let n = $\x01", "control character 0x01"},
          {"b = a$; c = a", "a statement ends with its line"},
          {"if rank == 0 $&& N > 1 { b = a }", "write 'and'"},
          {"if rank == 0 $|| N > 1 { b = a }", "write 'or'"},
          {"if $!(rank == 0) { b = a }", "write 'not'"},
          {"if rank $= 0 {\n b = a\n} else {\n b = a\n}\nreturn b", "compare with '=='"},
          {"if 0 < rank $< 3 { return a }", "comparisons do not chain"},
          {"let n = N $// 2", "already rounds down"},
          {"let n = 1 + $# why\nlet k = n", "expected a value, but found the end of the line"},
          {"b = pad$(a, dim=0\nreturn b", "this '(' is never closed"},
          {"b = pad$(a,\n dim=0\nc = pad(b, dim=0)", "this '(' is never closed"},
          {"b = pad(a $dim=0)", "expected ',' or ')', but found 'dim'"},
          {"b = pad(dim=0, $a)", "without a keyword cannot follow"},
          {"b = a[0$:2]", "use slice"},
          {"$rank = a", "'rank' is a reserved word"},
          {"let $batch = 1", "'batch' is a reserved word"},
          {"b = a $a", "expected the end of the line"},
          {"$else { b = a }", "follows no 'if'"},
          {"if rank == 0 { b = a } $elif rank == 1 { b = a }", "write 'else if'"},
          {"$retrun a", "did you mean 'return'?"},
          {"b $+= a", "expected '='"},
          {"$3", "expected a statement"},
          {"$size M = 3\nlet n = M", "belongs outside any plan or func"},
          {"for i in range(4) ${ b = a }\nreturn b", "'for i in 0..4'"},
          {"if rank == 0$\n  b = a\n}\nreturn b", "expected '{'"},
      });
}

TEST_CASE("syntax errors in declarations") {
  check_all(declared,
            {
                {"$sise M = 3\nassume M > 1", "did you mean 'size'?"},
                {"$b = 3", "expected import, param, mesh, size"},
                {"size M$", "'=' and a default value"},
                {"param Q$\nmesh n = [w=Q]", "'=' and a value"},
                {"mesh n = [$2, 2]", "such as 'x=2'"},
                {"expect $proved", "expected 'refuted'"},
                {"$expect refuted\nsize M = 1", "right before a plan or func"},
                {"$expect refuted", "right before a plan or func"},
                {"plan p(a$) -> f32[] { return a }", "':' and the argument's type"},
                {"plan p(a: f32[]) ${ return a }", "'->' and the result type"},
                {"plan p(a: f32[]) -> f32[] where N > 1 $where K > 1 {}", "two 'where' clauses"},
                {"plan p(a: f32[]) -> f32[] ${\n  return a\n", "this '{' is never closed"},
                {"plan p(a: f32[]) -> f32[] ${\n return a\nplan q(a: f32[]) -> f32[] {}",
                 "this '{' is never closed"},
                {"plan p(a: f32[]) -> f32[] {}\n$assume N > 1", "must come before"},
            });
}

TEST_CASE("errors in params, sizes and meshes") {
  check_all(declared, {
                          {"param $N = 1", "'N' is already declared on line 4"},
                          {"mesh $m = [w=1]", "'m' is already declared on line 2"},
                          {"param Q = $N", "'N' is not a constant"},
                          {"param Q = 1 $/ (P - 2)", "divides by zero"},
                          {"param Q = $9223372036854775808", "does not fit in 64 bits"},
                          {"param Q = 4611686018427387904 $* P", "overflow"},
                          {"size M = $0\nassume M > 1", "a size is at least 1, but 'M' is 0"},
                          {"mesh $n = []", "a mesh needs an axis"},
                          {"mesh n = [w=$0]\nassume extent(w) > 1", "at least 1, not 0"},
                          {"mesh n = [w=2, $w=2]", "two axes called 'w'"},
                          {"mesh n = [w=2] ranks $4", "'ranks' takes a list"},
                          {"mesh n = [w=2] ranks $[1]", "has 2 ranks, but the list has 1"},
                          {"mesh n = [w=2] ranks [1, $1]", "rank 1 is in the mesh twice"},
                          {"mesh n = [w=2] ranks [1, $-1]", "rank -1 is outside"},
                          {"mesh n = [w=2] ranks [1, $2147483648]", "rank 2147483648 is outside"},
                          {"assume $rank > 1", "only sizes, params and numbers"},
                          {"assume $N", "expected a condition"},
                      });
  check_all(alone, {{"plan $p(a: f32[2]) -> f32[2] {}", "the file has no mesh"}});
  const std::vector<Diagnostic> errors = errors_in(kDeclarations, {{"N", 0}});
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].message == "a size is at least 1, but 'N' is set to 0");
}

TEST_CASE("errors in types") {
  check_all(as_type, {
                         {"$float[N]", "unknown dtype 'float'"},
                         {"f32[N@x, K@$x]", "axis 'x' is used twice"},
                         {"f32[N@(x, y)] partial(sum: $y)", "axis 'y' is used twice"},
                         {"f32[N@x$@y]", "write N@(x, y)"},
                         {"f32[N@$2]", "expected a mesh axis"},
                         {"f32[N@(x, $2)]", "expected the name of a mesh axis"},
                         {"f32[N@$()]", "at least one mesh axis"},
                         {"f32[N@$w]", "its axes are x, y"},
                         {"f32[N@$z]", "'on other'"},
                         {"f32[N@$other.z]", "add 'on other'"},
                         {"f32[N] on $othre", "did you mean 'other'?"},
                         {"i32[N] partial($avg: x)", "avg needs floats, not i32"},
                         {"f32[N] partial($mean: x)", "unknown reduction 'mean'"},
                         {"f32[N] partial($x)", "such as 'sum: x'"},
                         {"f32[N] $partial()", "partial needs an entry"},
                         {"f32[N] split($even)", "unknown split rule 'even'"},
                         {"f32[N] split(flat) $split(flat)", "two 'split' clauses"},
                         {"f32[P $- 3]", "the extent -1 is negative"},
                         {"f32[$6@zigzag(x)]", "divides by 4, but 6 does not"},
                         {"f32[$8@strided(x, 3)]", "divides by 3, but 8 does not"},
                         {"f32[N@strided(x, $0)]", "at least 1 block"},
                         {"f32[N@strided(x, $K)]", "'K' is not a constant"},
                         {"f32[N@$strided(x)]", "write strided(x, BLOCKS)"},
                         {"f32[N@$zigzag(x, y)]", "zigzag((x, y))"},
                         {"f32[N@(x, $zigzag(y))]", "must cover all the axes"},
                         {"f32[N@$cyclic(x)]", "unknown pattern 'cyclic'"},
                         {"f32[$dim(a, 0)]", "only sizes, params and numbers"},
                     });
}

TEST_CASE("errors in signatures") {
  const std::string func = "func spec(a: f32[N]) -> f32[N] { return a }\n";
  check_all(
      declared,
      {
          {"plan $p(a: f32[N]) -> (f32[N], f32[N]) {}", "has 1 argument and 2 results"},
          {"plan p(a: f32[N]) -> $f32[N, 1] {}", "the result has 2 dims"},
          {"plan p(a: f32[], $a: f32[]) -> (f32[], f32[]) {}", "two arguments are called 'a'"},
          {"plan p($N: f32[]) -> f32[] {}", "is the size declared on line 4"},
          {"plan p(a: f32[]) -> f32[] where $coord(x) == 0 {}", "only sizes, params and numbers"},
          {"expect refuted($hang)\n" + func, "unknown kind of fault 'hang'"},
          {"$expect refuted\n" + func + "plan p(a: f32[N]) -> f32[N] implements spec {}",
           "'expect' belongs on the plan"},
          {func + "plan $spec(a: f32[]) -> f32[] {}", "already declared on line 5"},
          {func + "plan p(a: f32[N]) -> f32[N] implements $spek {}", "did you mean 'spec'?"},
          {"plan p(a: f32[N]) -> f32[N] implements $p {}", "'p' is a plan"},
          {func + "func g(a: f32[N]) -> f32[N] implements $spec { return a }", "only a plan can"},
          {func + "plan p() -> f32[N] implements $spec {}", "has 1 argument, but this plan has 0"},
          {func + "plan p(a: f32[N]) -> $f16[N] implements spec {}", "in func 'spec' it is f32"},
      });
}

TEST_CASE("errors in names and integers") {
  check_all(in_plan,
            {
                {"whole = a\nreturn $wohle", "unknown name 'wohle'; did you mean 'whole'?"},
                {"b = $c\nc = a", "unknown name 'c'"},
                {"let n = $x", "write coord(x) or extent(x)"},
                {"let n = $other.z", "not a mesh axis"},
                {"let n = coord($w)", "no mesh has an axis 'w'"},
                {"let n = coord($y)", "write m.y or other.y"},
                {"let $P = 3", "is the param declared on line 1"},
                {"for $K in 0..2 {}", "is the size declared on line 4"},
                {"$n = 3\nlet k = n + 1", "'let n = ...'"},
                {"$let t = pad(a, dim=0)\nreturn t", "'let' is for integers"},
                {"let n = 1 + $a", "'a' is a tensor"},
                {"let n = 1 + $pad(a, dim=0)", "pad gives a tensor"},
                {"let n = 1\nreturn $n", "'n' is an integer"},
                {"return $3", "expected a tensor, not a number"},
                {"b = a $% a", "is for integers and conditions"},
                {"b = concat($[a, a], dim=0)", "without brackets"},
                {"if rank == 0 { let v = 1 } else { v = a }\nreturn $v", "an integer on one path"},
                {"let v = 1\nfor i in 0..2 { let n = $v\n v = a }", "an integer on one path"},
                {"let n = rank $== 0", "not a condition"},
                {"let n = $0.5", "not the decimal '0.5'"},
                {"let n = $inf", "not inf"},
                {"let n = $[1]", "not a list"},
                {"let n = N$[0]", "only a list that is written out"},
                {"let n = $[][0]", "the table is empty"},
                {"let n = $min(1)", "min takes 2 arguments, but has 1"},
                {"let n = dim(a, $dim=0)", "dim takes no keywords"},
                {"let n = $rank_at(0)", "as in rank_at(x=0)"},
                {"let n = rank + (9223372036854775807 $+ 1)", "overflow"},
                {"if rank in $(0, 1) {}", "'in' takes a list"},
                {"if rank in m and dim($pad(a, dim=0), 0) > 0 {}", "may be skipped"},
                {"b = mul(a, 1.0 / $N)", "must be constant"},
                {"b = mul(a, 1.0 $/ 0)", "division by zero"},
                {"b = mul(a, inf $- 1)", "inf takes no arithmetic"},
            });
}

TEST_CASE("errors in calls") {
  check_all(in_plan,
            {
                {"b = $allgather(a, dim=0, over=x)\nreturn b", "did you mean 'all_gather'?"},
                {"b = $slice(a, dim=0, start=0)", "slice needs stop="},
                {"b = pad(a, $axis=0)", "no keyword 'axis'; it takes dim=, before="},
                {"b = pad(a, dim=0, $dim=1)", "dim= is given twice"},
                {"b = pad(a, $0)", "need a keyword, such as dim="},
                {"b = $concat(dim=0)", "at least 1 operand"},
                {"b = add(a, a, $dim=0)", "add takes no keywords"},
                {"b = $add(1, 2)", "add needs a tensor"},
                {"b = $send(a, to=0)", "send gives no value"},
                {"$min(1, 2)", "this value is not used"},
                {"b = $permute(a, over=x)", "permute needs shift= or pairs="},
                {"b = permute(a, pairs=[$0, 1])", "pairs= takes [source, destination]"},
                {"b = $all_reduce(a)", "exactly one of over= and group="},
                {"b = $all_reduce(a, over=x, group=[0])", "exactly one of over= and group="},
                {"b = all_reduce(a, group=[2, $P])", "names rank 2 twice"},
                {"b = all_reduce(a, group=$[])", "the group is empty"},
                {"b = all_reduce(a, group=$0)", "group= takes a list"},
                {"b = all_reduce(a, over=$[0, 1])", "group=[...] for ranks"},
                {"b = all_reduce(a, over=(x, $x))", "axis 'x' is used twice"},
                {"b = all_reduce(a, over=(x, $z))", "must be of one mesh"},
                {"b = all_reduce(a, op=$1, over=x)", "expected a reduction"},
                {"b = cast(a, dtype=$32)", "expected a dtype"},
                {"return $reshard(a)", "reshard belongs in a func"},
                {"$return a, a", "has 1 result, but this returns 2 values"},
                {"return $(a, a)", "without parentheses"},
                {"batch { if rank == 0 { $return a } }", "a batch cannot hold a return"},
                {"batch { b = $permute(a, shift=1, over=x) }", "not a collective"},
            });
}

TEST_CASE("errors in a func") {
  check_all(in_func, {
                         {"let n = $rank", "'rank' belongs in a plan"},
                         {"let n = $coord(x)", "'coord' belongs in a plan"},
                         {"let n = $rank_at(x=0)", "'rank_at' belongs in a plan"},
                         {"return $all_reduce(a, over=x)", "all_reduce belongs in a plan"},
                         {"$batch {}", "batch belongs in a plan"},
                         {"b = $reshard(a)\nreturn b", "reshard has no target"},
                         {"return reshard(a, $to=1)", "reshard takes no keywords"},
                         {"$return", "has 1 result, but this returns 0 values"},
                     });
  check_all(declared, {{"func f(a: f32[]) -> f32[] {\n if N > 1 { return a }\n$}",
                        "can get here without a return"}});
}

TEST_CASE("input past a limit is refused") {
  const int deep = limits::kNesting;
  check_all(in_plan,
            {
                {"let n = " + repeated("(", deep + 1) + "$" + repeated("(", 100'000),
                 "200 levels of brackets and operators"},
                {"let n = " + repeated("-", deep + 1) + "$" + repeated("-", 100'000) + "1",
                 "200 levels of brackets and operators"},
                {"let n = " + repeated("1 + ", deep - 1) + "1 $" + repeated("+ 1", 100'000),
                 "200 levels of brackets and operators"},
                {repeated("batch {\n", deep - 1) + "batch $" + repeated("{ batch ", 9999),
                 "blocks are over the limit of 200"},
                {"b = mul(a, $1e99999999999)", "limit of 2000 digits"},
                {"b = mul(a, 1e1500 $* 1e1500)", "limit of 2000 digits"},
                {"b = reshape(a, shape=$[" + repeated("1, ", 33) + "])", "limit of 32 dims"},
                {"b: f32[" + repeated("1, ", 32) + "$1] = a", "limit of 32 dims"},
            });
  std::string axes;
  for (size_t i = 0; i < limits::kMeshAxes; ++i) axes += fmt::format("w{}=1, ", i);
  check_all(declared, {
                          {"mesh n = [v=1024, w=$1024]", "limit of 1048576 ranks"},
                          {"mesh n = [v=4, w=$4611686018427387904]", "limit of 1048576 ranks"},
                          {"mesh n = [" + axes + "$v=1]", "limit of 32 axes"},
                      });
}

TEST_CASE("limits on what nesting multiplies") {
  const auto first_error = [](const std::string& body) {
    return errors_in(in_plan(body)).at(0).message;
  };
  const std::string arms = "if rank == 0 {}" + repeated(" else if rank == 1 {}", 20) + " else {\n";
  CHECK(first_error(repeated(arms, 10) + repeated("}\n", 10)).find("'else if' arms are over") !=
        std::string::npos);
  std::string names;
  for (int i = 0; i < 6000; ++i) names += fmt::format("t{0} = a\nb = t{0}\n", i);
  CHECK(first_error(repeated("for i in 0..1 {\n", 190) + names + repeated("}\n", 190))
            .find("names that leave blocks") != std::string::npos);
}

TEST_CASE("syntax errors and name errors come in one run, in order") {
  const std::vector<Diagnostic> errors =
      errors_in(in_plan("b = pda(a, dim=0)\n"
                        "c = pad(b dim=0)\n"
                        "if rnak == 0 {\n"
                        "  d = pad(c, dim=0, afer=1)\n"
                        "}\n"
                        "return d"));
  std::vector<int> lines;
  for (const Diagnostic& error : errors) lines.push_back(error.location.line);
  CHECK(lines == std::vector<int>{6, 7, 8, 9});
  CHECK(errors_in(in_plan(repeated("b = nothing\n", 50))).size() == limits::kErrorsPerFile);
}

TEST_CASE("a byte order mark does not move the caret") {
  const SourceFile source{"a.shard", "\xEF\xBB\xBFsize N = 0\n"};
  CHECK(render(source, errors_in(source.text).at(0)) ==
        "a.shard:1:10: error: a size is at least 1, but 'N' is 0\n"
        "    1 | size N = 0\n"
        "      |          ^\n");
}

}  // namespace
}  // namespace shardproof
