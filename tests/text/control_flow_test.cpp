// Going into SSA and out of it again must keep what each name holds on every path. A plain
// interpreter of names is the reference.
#include <fmt/core.h>

#include <map>
#include <random>
#include <span>

#include "ir/scope.h"
#include "tests/text/support.h"

namespace shardproof {
namespace {

// A tensor is modelled by a number that depends on how it was made.
using Held = std::optional<int64_t>;
constexpr int64_t kRanks = 6;

int64_t mixed(int64_t left, int64_t right, int64_t salt) {
  return (left * 31 + right * 17 + salt) % 1'000'003;
}

// What a rank sends, then what it returns. A use of an absent value ends it with "fault".
struct Trace {
  std::string text;
  bool has_ended = false;

  void send(Held value) { text += value ? fmt::format("{} ", *value) : end("fault"); }
  void give(Held value) { text += end(value ? fmt::format("return {}", *value) : "return absent"); }
  Held make(Held left, Held right, int64_t salt) {
    if (left && right) return mixed(*left, *right, salt);
    text += end("fault");
    return std::nullopt;
  }
  std::string end(const std::string& how) {
    has_ended = true;
    return how;
  }
};

class RegionRunner : public Scope {
 public:
  RegionRunner(const Module& module, int64_t rank)
      : Scope(module), rank_(rank), values_(module.functions[0].values.size()) {}

  std::string run() {
    const Region& body = module().functions[0].body;
    values_[body.arguments[0]] = 1;
    run(body, {});
    return trace_.text;
  }

  Term size(size_t /*index*/) override { return 1; }
  Term rank() override { return rank_; }
  Term integer_value(ValueId value, Location /*use*/) override { return values_[value].value(); }

 private:
  int64_t number(const Op& op, std::string_view name) {
    return integer(op.get<Expr>(name)).number();
  }

  void pass(const std::vector<ValueId>& from, std::span<const ValueId> to) {
    std::vector<Held> held;
    for (const ValueId value : from) held.push_back(values_[value]);
    for (size_t i = 0; i < to.size(); ++i) values_[to[i]] = held.at(i);
  }

  void run(const Region& region, std::span<const ValueId> results) {
    for (const Op& op : region.ops) {
      if (!trace_.has_ended) run(op);
    }
    pass(region.yields, results);
  }

  void run(const Op& op) {
    const auto operand = [&](size_t i) { return values_[op.operands[i]]; };
    if (op.kind == OpKind::kIf) {
      run(op.regions[condition(op.get<Expr>("condition")).is_true() ? 0 : 1], op.results);
    } else if (op.kind == OpKind::kFor) {
      const std::span<const ValueId> carried = std::span(op.regions[0].arguments).subspan(1);
      pass(op.operands, carried);
      for (int64_t i = 0, stop = number(op, "stop"); i < stop; ++i) {
        values_[op.regions[0].arguments[0]] = i;
        run(op.regions[0], carried);
      }
      pass({carried.begin(), carried.end()}, op.results);
    } else if (op.kind == OpKind::kBatch) {
      run(op.regions[0], op.results);
    } else if (op.kind == OpKind::kConcat) {
      values_[op.results[0]] = trace_.make(operand(0), operand(1), number(op, "dim"));
    } else if (op.kind == OpKind::kSend) {
      trace_.send(operand(0));
    } else if (op.kind == OpKind::kReturn) {
      trace_.give(operand(0));
    } else {
      values_[op.results[0]] = op.kind == OpKind::kLet ? Held(number(op, "value")) : std::nullopt;
    }
  }

  int64_t rank_;
  std::vector<Held> values_;
  Trace trace_;
};

struct Machine {
  int64_t rank = 0;
  std::map<std::string, Held> names{{"a", 1}, {"i", 0}};
  Trace trace;
};

// A piece of program: its text, and what it does.
struct Piece {
  std::string text;
  std::function<void(Machine&)> run;
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Piece block(int depth, bool in_batch) {
    std::vector<Piece> pieces;
    std::string text;
    for (int count = below(depth == 0 ? 10 : 4); count >= 0; --count) {
      text += pieces.emplace_back(statement(depth, in_batch)).text + "\n";
    }
    return {text, [pieces](Machine& machine) {
              for (const Piece& piece : pieces) {
                if (!machine.trace.has_ended) piece.run(machine);
              }
            }};
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  std::string used() { return bound_[below(static_cast<int>(bound_.size()))]; }
  std::string target() { return bound_.emplace_back(1, static_cast<char>('a' + below(4))); }

  Piece statement(int depth, bool in_batch) {
    const int choice = below(depth < 3 ? 20 : 13);
    if (choice >= 17) return loop(depth, in_batch);
    if (choice >= 14) return branch(depth, in_batch);
    if (choice == 13) {
      const Piece body = block(depth + 1, true);
      return {"batch {\n" + body.text + "}", body.run};
    }
    const std::string left = used();
    if (choice == 12 && !in_batch && depth > 0) {
      return {"return " + left, [=](Machine& m) { m.trace.give(m.names[left]); }};
    }
    if (choice >= 9) {
      return {"send(" + left + ", to=0)", [=](Machine& m) { m.trace.send(m.names[left]); }};
    }
    const std::string right = used();
    const std::string name = target();
    if (choice >= 5)
      return {name + " = " + left, [=](Machine& m) { m.names[name] = m.names[left]; }};
    const int salt = below(100);
    return {
        fmt::format("{} = concat(concat({}, a, dim=1), {}, dim=i + {})", name, left, right, salt),
        [=](Machine& m) {
          const Held inner = m.trace.make(m.names[left], m.names["a"], 1);
          if (inner) m.names[name] = m.trace.make(inner, m.names[right], *m.names["i"] + salt);
        }};
  }

  Piece branch(int depth, bool in_batch) {
    const int divisor = 2 + below(2);
    const Piece taken = block(depth + 1, in_batch);
    const int form = below(3);
    const Piece other = form == 0   ? Piece{"", [](Machine&) {}}
                        : form == 1 ? block(depth + 1, in_batch)
                                    : branch(depth + 1, in_batch);
    return {fmt::format("if (rank + i) % {} == 0 {{\n{}}} else {}", divisor, taken.text,
                        form == 2 ? other.text : "{\n" + other.text + "}"),
            [=](Machine& m) { ((m.rank + *m.names["i"]) % divisor == 0 ? taken : other).run(m); }};
  }

  Piece loop(int depth, bool in_batch) {
    const int offset = below(4);
    const Piece body = block(depth + 1, in_batch);
    return {fmt::format("for i in 0..(rank + {}) % 4 {{\n{}}}", offset, body.text),
            [=](Machine& m) {
              for (int64_t i = 0; i < (m.rank + offset) % 4; ++i) {
                m.names["i"] = i;
                body.run(m);
              }
            }};
  }

  std::mt19937 random_;
  std::vector<std::string> bound_{"a"};
};

TEST_CASE("random programs keep their meaning through parsing and printing") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const Piece program = Generator(seed).block(0, false);
    const Module parsed = parse(in_plan("let i = 0\n" + program.text));
    const std::string printed = to_text(parsed);
    INFO(program.text << "\nprints as\n" << printed);
    const Module reparsed = parse(printed);
    REQUIRE(formatted(printed) == printed);
    for (int64_t rank = 0; rank < kRanks; ++rank) {
      Machine machine{rank};
      program.run(machine);
      INFO("rank " << rank);
      REQUIRE(RegionRunner(parsed, rank).run() == machine.trace.text);
      REQUIRE(RegionRunner(reparsed, rank).run() == machine.trace.text);
    }
  }
}

TEST_CASE("a loop carries a name that is bound further down") {
  const Module module = parse(in_plan(
      "for i in 0..rank {\n if i > 0 { send(b, to=0) }\n b = concat(a, a, dim=i)\n}\nreturn b"));
  for (const Module& version : {module, parse(to_text(module))}) {
    CHECK(RegionRunner(version, 0).run() == "return absent");
    CHECK(RegionRunner(version, 2).run() == "48 return 49");
  }
}

TEST_CASE("the first arm that holds is taken in a chain of thousands") {
  constexpr int kArms = 3000;
  std::string body;
  for (int arm = 0; arm < kArms; ++arm) {
    body += fmt::format("if rank <= {0} {{\n b = concat(a, a, dim={0})\n}} else ", arm);
  }
  const Module module = parse(in_plan(body + "{\n return a\n}\nreturn b"));
  for (const Module& version : {module, parse(to_text(module))}) {
    for (int rank = 0; rank < kArms; rank += rank < 100 || rank > kArms - 60 ? 1 : 50) {
      CHECK(RegionRunner(version, rank).run() == fmt::format("return {}", mixed(1, 1, rank)));
    }
    CHECK(RegionRunner(version, kArms).run() == "return 1");
  }
}

}  // namespace
}  // namespace shardproof
