#include "verify/proof/polynomials.h"

#include <algorithm>

#include "ir/arith/checked.h"

namespace shardproof::proof {
namespace {

constexpr size_t kMostStoredTerms = 8'000'000;
constexpr size_t kMostCoefficientBits = size_t{1} << 20;

void check_length(const mpq_class& number) {
  if (mpz_sizeinbase(number.get_num_mpz_t(), 2) + mpz_sizeinbase(number.get_den_mpz_t(), 2) >
      kMostCoefficientBits) {
    throw TooComplex("a constant factor grew too long");
  }
}

}  // namespace

Polynomials::Polynomials(const Deadline& deadline) : deadline_(deadline) {
  intern(Powers());
  intern(Terms());
}

Form Polynomials::constant(const mpq_class& number) {
  return number == 0 ? Form() : intern(Terms{{0, number}});
}

Form Polynomials::symbol(Symbol symbol, int64_t exponent) {
  return intern(Terms{{intern(Powers{{intern(std::move(symbol)), exponent}}), 1}});
}

Form Polynomials::sum(const std::vector<Form>& forms) {
  std::map<size_t, mpq_class> totals;
  for (const Form form : forms) {
    deadline_.check();
    for (const auto& [monomial, coefficient] : terms(form)) {
      mpq_class& total = totals[monomial];
      if (monomials_[monomial].fragile && sgn(total) == -sgn(coefficient)) {
        return {Form::Kind::kOpaque};
      }
      total += coefficient;
    }
  }
  std::erase_if(totals, [](const auto& entry) { return entry.second == 0; });
  return intern(Terms(totals.begin(), totals.end()));
}

Form Polynomials::product(const std::vector<Form>& forms) {
  mpq_class coefficient = 1;
  Powers powers;
  bool fragile = false;
  for (const Form form : forms) {
    deadline_.check();
    fragile |= is_fragile(form);
    const Terms& factor = terms(form);
    coefficient *= factor.empty() ? 0 : leading(form);
    check_length(coefficient);
    Powers own;
    if (factor.size() == 1) own = monomials_[factor[0].first].powers;
    if (factor.size() > 1) {
      own[intern({.kind = Symbol::Kind::kGrouped, .operands = {scaled(form, 1 / leading(form))}})] =
          1;
    }
    for (const auto& [symbol, exponent] : own)
      powers[symbol] = checked::add(powers[symbol], exponent);
  }
  if (coefficient == 0) return {fragile ? Form::Kind::kOpaque : Form::Kind::kFinite};
  std::erase_if(powers, [](const auto& entry) { return entry.second == 0; });
  const Form made = intern(Terms{{intern(powers), coefficient}});
  const Symbol* only = as_multiple(made);
  const bool is_group = only != nullptr && only->kind == Symbol::Kind::kGrouped;
  return is_group ? scaled(only->operands[0], coefficient) : made;
}

Form Polynomials::scaled(Form form, const mpq_class& factor) {
  if (factor == 1) return form;
  if (factor == 0) return product({form, Form()});
  Terms result = terms(form);
  for (auto& [monomial, coefficient] : result) {
    coefficient *= factor;
    check_length(coefficient);
  }
  return intern(std::move(result));
}

std::optional<mpq_class> Polynomials::as_constant(Form form) const {
  if (!form.is_finite()) return std::nullopt;
  const Terms& all = terms(form);
  if (all.empty()) return 0;
  if (all.size() == 1 && all[0].first == 0) return all[0].second;
  return std::nullopt;
}

const Symbol* Polynomials::as_multiple(Form form) const {
  if (!form.is_finite() || terms(form).size() != 1) return nullptr;
  const Powers& powers = monomials_[terms(form)[0].first].powers;
  return powers.size() == 1 && powers.begin()->second == 1 ? &symbols_[powers.begin()->first]
                                                           : nullptr;
}

const Symbol* Polynomials::as_symbol(Form form) const {
  return leading(form) == 1 ? as_multiple(form) : nullptr;
}

mpq_class Polynomials::leading(Form form) const {
  return terms(form).empty() ? 1 : terms(form).back().second;
}

bool Polynomials::precedes(Form left, Form right) const {
  deadline_.check();
  return terms(left) < terms(right);
}

bool Polynomials::is_fragile(Form form) const {
  return std::ranges::any_of(terms(form),
                             [&](const auto& term) { return monomials_[term.first].fragile; });
}

size_t Polynomials::intern(Symbol symbol) {
  std::vector<int64_t> key{static_cast<int64_t>(symbol.kind),
                           symbol.dtype ? static_cast<int64_t>(*symbol.dtype) : -1,
                           std::ssize(symbol.operands)};
  for (const Form operand : symbol.operands)
    key.push_back(static_cast<int64_t>(operand.polynomial));
  std::ranges::copy(symbol.key, std::back_inserter(key));
  const auto [entry, is_new] = symbol_index_.try_emplace(std::move(key), symbols_.size());
  if (!is_new) return entry->second;
  stored_terms_ += symbol.operands.size();
  for (const Form operand : symbol.operands) symbol.fragile |= is_fragile(operand);
  symbols_.push_back(std::move(symbol));
  return entry->second;
}

size_t Polynomials::intern(const Powers& powers) {
  const auto [entry, is_new] = monomial_index_.try_emplace(powers, monomials_.size());
  if (!is_new) return entry->second;
  stored_terms_ += powers.size();
  Monomial& monomial = monomials_.emplace_back(Monomial{powers});
  for (const auto& [symbol, exponent] : powers) monomial.fragile |= symbols_[symbol].fragile;
  return entry->second;
}

Form Polynomials::intern(Terms terms) {
  deadline_.check();
  const auto [entry, is_new] = polynomial_index_.try_emplace(std::move(terms), polynomials_.size());
  if (is_new) {
    polynomials_.push_back(&entry->first);
    stored_terms_ += entry->first.size();
    if (stored_terms_ > kMostStoredTerms) throw TooComplex("the plan's arithmetic grew too long");
  }
  return {.polynomial = entry->second};
}

}  // namespace shardproof::proof
