// Sparse vectors of rationals, and what their arithmetic costs.
#pragma once

#include <algorithm>
#include <utility>

#include <polyakit/detail/exact/budget.hpp>
#include <polyakit/detail/exact/conversion.hpp>
#include <polyakit/detail/exact/tolerances.hpp>

namespace polyakit::detail::exact {

struct Term {
  Index index;
  Rational value;
};

/// A sparse vector, in rising order of index.
using Terms = std::vector<Term>;

inline bool is_rising(const Terms& terms) {
  const auto is_out_of_order = [](const Term& a, const Term& b) { return a.index >= b.index; };
  return std::adjacent_find(terms.begin(), terms.end(), is_out_of_order) == terms.end();
}

inline void sort_terms(Terms& terms) {
  const auto before = [](const Term& a, const Term& b) { return a.index < b.index; };
  if (!std::is_sorted(terms.begin(), terms.end(), before)) std::sort(terms.begin(), terms.end(), before);
}

inline const Rational* find_term(const Terms& terms, Index index) {
  const auto found = std::lower_bound(terms.begin(), terms.end(), index,
                                      [](const Term& term, Index wanted) { return term.index < wanted; });
  return found != terms.end() && found->index == index ? &found->value : nullptr;
}

inline double limbs(const Rational& q) {
  return static_cast<double>(mpz_size(q.get_num_mpz_t()) + mpz_size(q.get_den_mpz_t()));
}

/// What a multiplication and an addition that yield q cost, in floating-point operations.
inline double cost_of(const Rational& q) {
  constexpr double per_call = 100, per_limb = 100;
  return per_call + limbs(q) * (per_limb + limbs(q));
}

inline double bytes_of(const Terms& terms) {
  constexpr double bytes_per_term = 100;  // With its two allocations.
  double bytes = 0;
  for (const Term& term : terms) bytes += bytes_per_term + sizeof(mp_limb_t) * limbs(term.value);
  return bytes;
}

inline Terms negated(Terms y) {
  for (Term& term : y) term.value = -term.value;
  return y;
}

/// a + factor * b.
inline Terms add_scaled(Terms a, const Rational& factor, const Terms& b, Budget& budget) {
  assert(is_rising(a) && is_rising(b));
  if (factor == 0) return a;
  Terms sum;
  sum.reserve(a.size() + b.size());
  auto next = a.begin();
  for (const Term& term : b) {
    for (; next != a.end() && next->index < term.index; ++next) sum.push_back(std::move(*next));
    Rational value = factor * term.value;
    budget.spend_exactly(cost_of(value));
    if (next != a.end() && next->index == term.index) {
      value += next->value;
      ++next;
    }
    if (value != 0) sum.push_back({term.index, std::move(value)});
  }
  std::move(next, a.end(), std::back_inserter(sum));
  budget.spend_exactly(50.0 * a.size());
  return sum;
}

}  // namespace polyakit::detail::exact
