// The term simplifier and the solver, against plain arithmetic on numbers.
#include "verify/smt/solver.h"

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "tests/support/catch.h"
#include "verify/proof/paths.h"
#include "verify/smt/box_search.h"
#include "verify/smt/ray_search.h"
#include "verify/smt/z3_backend.h"

namespace shardproof {
namespace {

using Point = std::array<Term, 3>;

// The same seed builds the same expression, whether `point` holds variables or numbers.
class RandomExpression {
 public:
  RandomExpression(uint64_t seed, const Point& point) : random_(seed), point_(point) {}

  Term term(int depth) {
    if (depth == 0) return below(3) == 0 ? Term(below(9) - 2) : point_.at(below(3));
    const Term left = term(depth - 1);
    const Term right = term(static_cast<int>(below(depth)));
    const int64_t number = std::array{2, 3, 4, 6, 8, -3}.at(below(6));
    switch (below(12)) {
      case 0:
        return left + right;
      case 1:
        return left - right;
      case 2:
        return left * number + right;
      case 3:
        return left * point_.at(below(3));
      case 4:
        return floor_div(left, number);
      case 5:
        return floor_mod(left, number);
      case 6:
        return ceil_div(left, number);
      case 7:
        return min(left, right);
      case 8:
        return max(left, right);
      case 9:
        return floor_div(left, right);
      case 10:
        return floor_div(left * point_[0] + right, point_[0] * number);
      default:
        return select(formula(depth - 1), left, right);
    }
  }

  Formula formula(int depth) {
    const Term left = term(depth);
    const Term right = term(depth / 2);
    switch (below(depth > 0 ? 6 : 4)) {
      case 0:
        return equal(left, right);
      case 1:
        return less(left, right);
      case 2:
        return divisible(left, 2 + below(7));
      case 3:
        return !equal(left, right);
      case 4:
        return less_equal(left, right) & formula(depth - 1);
      default:
        return less_equal(left, right) | formula(depth - 1);
    }
  }

 private:
  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }

  std::mt19937_64 random_;
  Point point_;
};

constexpr std::array<Interval, 3> kBox{{{1, 9}, {0, 3}, {-3, 4}}};

template <class Visit>
void for_each_point(const Visit& visit) {
  for (int64_t a = kBox[0].low; a <= kBox[0].high; ++a) {
    for (int64_t b = kBox[1].low; b <= kBox[1].high; ++b) {
      for (int64_t c = kBox[2].low; c <= kBox[2].high; ++c) {
        smt::Model model;
        model.set({{0, a}, {1, b}, {2, c}});
        visit(Point{a, b, c}, model);
      }
    }
  }
}

std::vector<Formula> box_around(const Point& variables) {
  std::vector<Formula> box;
  for (size_t i = 0; i < variables.size(); ++i) {
    box.push_back(less_equal(kBox.at(i).low, variables.at(i)));
    box.push_back(less_equal(variables.at(i), kBox.at(i).high));
  }
  return box;
}

TEST_CASE("simplified terms keep their value wherever what was learned holds") {
  int compared = 0;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    Algebra algebra;
    Point variables{algebra.variable("a"), algebra.variable("b"), algebra.variable("c")};
    for (const Formula bound : box_around(variables)) algebra.knowledge().learn(bound);
    algebra.knowledge().learn(
        RandomExpression(~seed, variables).formula(static_cast<int>(seed % 2)));
    for (Term& variable : variables) variable = algebra.knowledge().substituted(variable);
    const Term term = RandomExpression(seed, variables).term(3);
    const Formula formula = RandomExpression(seed, variables).formula(2);
    int wrong = 0;
    for_each_point([&](const Point& point, smt::Model& model) {
      if (RandomExpression(~seed, point).formula(static_cast<int>(seed % 2)).is_false()) return;
      ++compared;
      const int64_t value = RandomExpression(seed, point).term(3).number();
      const bool truth = RandomExpression(seed, point).formula(2).is_true();
      wrong += model.value(term) != value || !bounds(term).contains(value) ||
               model.holds(formula) != truth;
    });
    INFO("seed " << seed << ": " << to_string(term));
    REQUIRE(wrong == 0);
  }
  CHECK(compared > 100'000);
}

TEST_CASE("Z3's answers agree with trying every point") {
  std::array<int, 3> answers{};
  for (uint64_t batch = 0; batch < 10; ++batch) {
    Algebra algebra;
    const Point variables{algebra.variable("a"), algebra.variable("b"), algebra.variable("c")};
    smt::Z3Backend z3{Deadline()};
    for (uint64_t seed = 40 * batch; seed < 40 * (batch + 1); ++seed) {
      std::vector<Formula> constraints = box_around(variables);
      constraints.push_back(RandomExpression(seed, variables).formula(2));
      constraints.push_back(RandomExpression(~seed, variables).formula(1));
      bool solvable = false;
      for_each_point([&](const Point& /*point*/, smt::Model& model) {
        solvable |= model.holds(all_of(constraints));
      });
      smt::Model scratch;
      const smt::Status status = z3.solve(constraints, 1, scratch).status;
      ++answers.at(static_cast<size_t>(status));
      INFO("seed " << seed);
      REQUIRE(status != (solvable ? smt::Status::kUnsat : smt::Status::kSat));
    }
  }
  CHECK(answers[0] > 100);
  CHECK(answers[1] > 50);
  CHECK(answers[2] < 10);
}

TEST_CASE("the search along rays agrees with Z3 and with trying many points") {
  std::array<int, 3> answers{};
  for (uint64_t batch = 0; batch < 20; ++batch) {
    Algebra algebra;
    const Point variables{algebra.variable("size"), algebra.variable("b"), algebra.variable("c")};
    const Term index = algebra.variable("index");
    smt::Z3Backend z3{Deadline()};
    for (uint64_t seed = 50 * batch; seed < 50 * (batch + 1); ++seed) {
      std::vector<Formula> constraints = box_around(variables);
      constraints.erase(constraints.begin() + 1);
      RandomExpression random(seed, variables);
      constraints.push_back(random.formula(2));
      const Term low = random.term(2);
      const Term high = random.term(1);
      const auto factor = static_cast<int64_t>(1 + seed % 3);
      constraints.push_back(seed % 5 == 0 ? equal(low, index * factor) : less(low, index * factor));
      constraints.push_back(less_equal(index * 2, high));
      // Far from the points that are tried first.
      constraints.push_back(less_equal(static_cast<int64_t>(seed % 4) * 40, variables[0]));
      smt::Model model;
      const smt::Status status =
          smt::search_rays(constraints, smt::box_of(constraints), model).status;
      ++answers.at(static_cast<size_t>(status));
      INFO("seed " << seed);
      if (status == smt::Status::kSat) REQUIRE(model.holds(all_of(constraints)));
      if (status != smt::Status::kUnsat) continue;
      REQUIRE(z3.solve(constraints, 1, model).status != smt::Status::kSat);
      REQUIRE(smt::search_box(constraints, smt::box_of(constraints), model).status !=
              smt::Status::kSat);
    }
  }
  CHECK(answers[0] > 300);
  CHECK(answers[1] > 150);
}

TEST_CASE("the search along rays finds a lone solution far out") {
  Algebra algebra;
  const Term size = algebra.variable("size");
  const Term step = ceil_div(size, 7);
  const auto solve = [&](int64_t sum) {
    const std::vector<Formula> constraints{
        less_equal(1, size), equal(min(step * 6, size) + max(size - 1'000'000'000, 0), sum),
        divisible(size + 3, 7)};
    smt::Model model;
    const smt::Status status =
        smt::search_rays(constraints, smt::box_of(constraints), model).status;
    return status == smt::Status::kSat ? model.value(size) : -static_cast<int64_t>(status);
  };
  CHECK(solve(6'000'000'006 + 6'000'000'004) == 7'000'000'004);
  CHECK(solve(6'000'000'006 + 6'000'000'005) == -static_cast<int64_t>(smt::Status::kUnsat));
}

TEST_CASE("the solver reasons about products beyond any box") {
  Algebra algebra;
  const Term piece = algebra.variable("piece");
  const Term other = algebra.variable("other");
  const Term length = algebra.variable("length");
  const Term index = algebra.variable("index");
  smt::Solver solver{Deadline()};
  const std::vector<Formula> in_both{within(index - piece * length, length), less(piece, other)};
  const auto with = [&](Formula more) {
    return solver.solve({in_both[0], in_both[1], more}).status;
  };
  CHECK(with(within(index - other * length, length)) == smt::Status::kUnsat);
  CHECK(with(within(index - other * length + 1, length)) == smt::Status::kSat);
}

TEST_CASE("the paths of an exploration cover every point once") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Algebra algebra;
    const Point variables{algebra.variable("a"), algebra.variable("b"), algebra.variable("c")};
    smt::Solver solver{Deadline()};
    proof::Paths paths(algebra, solver);
    for (const Formula bound : box_around(variables)) paths.assume(bound);
    const auto outcome = [&](const Point& point) {
      RandomExpression random(seed, point);
      int64_t bits = 0;
      for (int i = 0; i < 4; ++i) bits = 2 * bits + (paths.decide(random.formula(1)) ? 1 : 0);
      return std::pair(bits, paths.pick(floor_mod(random.term(1), 3)));
    };
    std::multiset<std::pair<int64_t, int64_t>> explored;
    paths.explore([&] { explored.insert(outcome(variables)); });
    std::set<std::pair<int64_t, int64_t>> real;
    for_each_point([&](const Point& point, smt::Model& /*model*/) { real.insert(outcome(point)); });
    INFO("seed " << seed);
    REQUIRE(std::ranges::equal(explored, real));
  }
}

}  // namespace
}  // namespace shardproof
