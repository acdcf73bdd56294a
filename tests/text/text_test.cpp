// What well-formed text means, how it prints and how it is formatted.
#include <fmt/core.h>

#include <filesystem>

#include "tests/text/support.h"

namespace shardproof {
namespace {

std::vector<OpKind> kinds_in(const Module& module) {
  std::vector<OpKind> kinds;
  for_each_op(module.functions.at(0).body, [&](const Op& op) { kinds.push_back(op.kind); });
  return kinds;
}

void check_prints_as_written(const std::string& text) {
  CHECK(to_text(parse(text)) == text);
  CHECK(formatted(text) == text);
}

const std::string kEverything = R"(param P = 2
param Q = -3
mesh m = [x=2, y=3]
mesh other = [z=2, y=1] ranks [7, 6]
size N = 10, K = 6
assume K % 3 == 0
assume N > P or not (K == 1 and N in [1, 2])

func swap(a: f32[N@x, 4*K@(y)]) -> f32[N@y, 4*K@x] where N >= 2 and K < 9 {
  b: f32[N, 4*K] partial(sum: x, max: y) = reshard(a)
  c: f32[N, 4*K] = mul(b, 1.0 / 3)
  return reshard(c)
}

expect refuted(deadlock)
plan p(a: f32[N@zigzag((x, y)), 4*K]) -> f32[N, 4*K@strided(z, 2)] split(flat) on other implements swap {
  let n = -(N + 1) * [0, Q, 1][rank] - (K - -2) / ceil_div(dim(a, -1), extent(other.y))
  if rank in other {
    return recv(from=rank_at(z=0, other.y=coord(z)), shape=[], dtype=bf16)
  } else if n % 2 != 0 {
    send(pad(a, dim=0, after=n, value=-inf), to=min(n, 7))
  }
  batch {
    b = permute(a, pairs=[[0, 1], [1, 0]])
  }
  for i in 0..P {
    b = all_reduce(sub(i + 1, b), op=max, over=(x, m.y))
  }
  return permute(b, shift=1, group=[0, 2])
}

expect refuted
plan two(a: f32[], b: i32[(N + 1)@x]) -> (f16[], i32[N + 1]) {
  if rank == 0 {
    return
  }
  return cast(a, dtype=f16), b
}
)";

TEST_CASE("a file with every construct prints as it is written") {
  std::string text = kEverything;
  text.replace(text.find("@(y)"), 4, "@y");
  check_prints_as_written(text);
  CHECK(to_text(parse(kEverything)) == text);
}

TEST_CASE("numbers are exact and print back exactly") {
  const auto printed = [](const std::string& number) {
    const std::string text = to_text(parse(in_plan("return mul(a, " + number + ")")));
    CHECK(to_text(parse(text)) == text);
    const size_t start = text.find("mul(a, ") + 7;
    return text.substr(start, text.rfind(')') - start);
  };
  CHECK(printed("0.1 + 0.2") == "0.3");
  CHECK(printed("1 / 2 * 1.0") == "0.5");
  CHECK(printed("-1.0 / extent(m.y)") == "-1.0 / 3");
  CHECK(printed("1E-6") == "1e-6");
  CHECK(printed("2.5e+2") == "250.0");
  CHECK(printed(".025") == "0.025");
  CHECK(printed("1.0 / 1048576") == "1.0 / 1048576");
  CHECK(printed("1 / 2") == "1 / 2");
  CHECK(printed("-9223372036854775808") == "-9223372036854775808");
}

TEST_CASE("an override replaces a param or fixes a size") {
  const Module module = parse(kDeclarations, {{"P", 4}, {"N", 7}, {"unknown", 1}});
  CHECK(module.meshes[0].size() == 12);
  CHECK(module.sizes[0].fixed);
  CHECK(!module.sizes[1].fixed);
  CHECK(to_text(module).ends_with("size N = 7, K = 6\nassume N == 7\n"));
}

TEST_CASE("only the reserved words cannot be names") {
  check_prints_as_written(R"(mesh mesh = [x=2, batch=2]
mesh on = [split=1] ranks [4]
size size = 2, where = 1

plan plan(slice: f32[size@batch]) -> f32[size] on on where where > 0 {
  let min = min(size, 1)
  plan = slice(slice, dim=0, start=0, stop=min)
  f32 = cast(plan, dtype=f32)
  sum = all_reduce(f32, op=sum, over=batch)
  x = all_gather(sum, dim=0, over=x)
  let to = 1
  send(x, to=to)
  return x
}
)");
}

TEST_CASE("a func returns through exactly one reshard") {
  using enum OpKind;
  CHECK(kinds_in(parse(in_func("return a"))) == std::vector{kReshard, kReturn});
  CHECK(kinds_in(parse(in_func("return reshard(a)"))) == std::vector{kReshard, kReturn});
  CHECK(kinds_in(parse(in_func("b: f32[N, K] = a\nreturn b"))) ==
        std::vector{kAnnotate, kReshard, kReturn});
}

TEST_CASE("a block yields only what is used after it") {
  const Module module =
      parse(in_plan("if rank == 0 {\n t = a\n b = pad(t, dim=0)\n}\n"
                    "t = b\n"
                    "for i in 0..2 {\n u = pad(t, dim=0)\n t = u\n}\n"
                    "return t"));
  const std::vector<Op>& ops = module.functions[0].body.ops;
  REQUIRE(ops.size() == 4);
  CHECK(ops[0].kind == OpKind::kAbsent);
  CHECK(ops[1].results.size() == 1);
  CHECK(ops[1].regions[1].yields == ops[0].results);
  CHECK(ops[2].operands == ops[1].results);
  CHECK(ops[3].operands == ops[2].results);
}

TEST_CASE("a name may change its kind if no use can see both") {
  CHECK(errors_in(in_plan("if rank == 0 { let v = 1 } else { v = a }\nv = a\nreturn v")).empty());
  CHECK(errors_in(in_plan("for i in 0..2 { let v = 1\n v = a }\nreturn v")).empty());
  CHECK(errors_in(in_plan("let v = 1\nif v == 1 { return a } else { v = a }\nreturn v")).empty());
}

TEST_CASE("a func may follow the plan that implements it") {
  const Module module = parse(kDeclarations +
                              "plan p() -> f32[] implements f {}\n"
                              "func f() -> f32[] { return full(shape=[], value=1, dtype=f32) }");
  CHECK(module.functions[0].implements == 1);
}

TEST_CASE("passes may name values anything") {
  Module module =
      parse(in_plan("b = pad(a, dim=0)\nc = pad(b, dim=0)\nreturn concat(a, b, c, dim=0)"));
  std::vector<Value>& values = module.functions[0].values;
  values[0].name = "N";
  values[1].name = "if";
  values[2].name = "2nd try";
  const std::string text = to_text(module);
  CHECK(text.find("return concat(N2, if_2, t2nd_try, dim=0)") != std::string::npos);
  CHECK(errors_in(text).empty());
}

TEST_CASE("a messy file means the same as its tidy form") {
  const std::string messy =
      "\xEF\xBB\xBF\r\n"
      "  # caf\xC3\xA9  \r\n"
      "mesh\tm=[ x = 2 ,y=3, ]ranks[0,1,2,3,4,5]\r\n"
      "size N=4,K = - 1+2 # why\r\n"
      "assume(N%2==0)and-N<0\r\n"
      "\r\n"
      "plan p ( a:f32 [ 2 * N @ ( x,y ) ]partial( sum :x2 ), )->f32[2*N]where(N>1){\r\n"
      "if rank in[0,1]{return a}\r\n"
      "else{}\r\n"
      "\t\tfor i in 0 .. -N {\r\n"
      "# inside\r\n"
      "b=concat(a,\r\n"
      "a,dim= - 1)\r\n"
      "b = pad( # hanging\r\n"
      "b, dim=[1,0] [ i-1 ],\r\n"
      ")\r\n"
      "      }\r\n"
      "return b}";
  const std::string tidy =
      "# caf\xC3\xA9\n"
      "mesh m = [x=2, y=3,] ranks [0, 1, 2, 3, 4, 5]\n"
      "size N = 4, K = -1 + 2  # why\n"
      "assume (N % 2 == 0) and -N < 0\n"
      "\n"
      "plan p(a: f32[2*N@(x, y)] partial(sum: x2),) -> f32[2*N] where (N > 1) {\n"
      "  if rank in [0, 1] { return a }\n"
      "  else {}\n"
      "  for i in 0..-N {\n"
      "    # inside\n"
      "    b = concat(a,\n"
      "               a, dim=-1)\n"
      "    b = pad(  # hanging\n"
      "        b, dim=[1, 0][i - 1],\n"
      "    )\n"
      "  }\n"
      "  return b }\n";
  CHECK(formatted(messy) == tidy);
  CHECK(formatted(tidy) == tidy);
  // Formatting does not look up names, so the unknown axis has not stopped it.
  const auto repaired = [](std::string text) {
    const size_t start = text.find("partial");
    return text.erase(start, text.find(')', start) + 1 - start);
  };
  CHECK(to_text(parse(repaired(messy))) == to_text(parse(repaired(tidy))));
}

TEST_CASE("formatting keeps comments aligned, and refuses a syntax error") {
  CHECK(formatted("param A=1       # one\nparam BB=22     # two\n\n\n") ==
        "param A = 1     # one\nparam BB = 22   # two\n");
  CHECK(formatted("").empty());
  CHECK_THROWS_AS(formatted("mesh m = [x=2"), InputError);
}

TEST_CASE("a file that is cut short anywhere parses or is bad input") {
  for (size_t length = 0; length < kEverything.size(); ++length) {
    const std::string text = kEverything.substr(0, length);
    if (errors_in(text).empty()) CHECK(to_text(parse(formatted(text))) == to_text(parse(text)));
  }
}

TEST_CASE("the cases parse, are formatted and survive printing") {
  size_t count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("cases")) {
    if (entry.path().extension() != ".shard") continue;
    const SourceFile source = read_source(entry.path().string());
    INFO(source.path);
    CHECK(format_source(source) == source.text);
    check_prints_as_written(to_text(parse(to_text(parse_module(source)))));
    ++count;
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace shardproof
