#include "ir/ops/equation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace shardproof {
namespace {

constexpr std::string_view kEllipsis = "...";

std::string spelled(char symbol) {
  return symbol == '.' ? std::string(kEllipsis) : std::string(1, symbol);
}

std::string read_term(std::string_view text) {
  std::string term;
  while (!text.empty()) {
    const char symbol = text[0];
    const bool is_ellipsis = text.starts_with(kEllipsis);
    text.remove_prefix(is_ellipsis ? kEllipsis.size() : 1);
    if (symbol == ' ') continue;
    if (!is_ellipsis && std::isalpha(static_cast<unsigned char>(symbol)) == 0) {
      throw std::invalid_argument("an equation has two operands, whose dims are letters or '...'");
    }
    if (term.find(symbol) != std::string::npos) {
      throw std::invalid_argument(fmt::format("'{}' stands twice in one term", spelled(symbol)));
    }
    term += symbol;
  }
  return term;
}

}  // namespace

Equation Equation::parse(std::string_view text) {
  const size_t comma = text.find(',');
  const size_t arrow = text.find("->");
  if (arrow == std::string_view::npos || comma > arrow) {
    throw std::invalid_argument("write two operands and a result, as in \"ij,jk->ik\"");
  }
  Equation equation{{read_term(text.substr(0, comma)),
                     read_term(text.substr(comma + 1, arrow - comma - 1)),
                     read_term(text.substr(arrow + 2))}};
  const std::string all = equation.terms[0] + equation.terms[1] + equation.terms[2];
  for (const char symbol : all) {
    if (std::ranges::count(all, symbol) > 1) continue;
    throw std::invalid_argument(
        fmt::format("'{}' stands in one term only; to sum over it, use reduce", spelled(symbol)));
  }
  return equation;
}

std::string Equation::text() const {
  std::array<std::string, 3> written;
  for (size_t i = 0; i < terms.size(); ++i) {
    for (const char symbol : terms.at(i)) written.at(i) += spelled(symbol);
  }
  return fmt::format("{},{}->{}", written[0], written[1], written[2]);
}

}  // namespace shardproof
