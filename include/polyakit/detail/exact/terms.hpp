// Sparse vectors of rationals, and what their arithmetic costs.
#pragma once

#include <algorithm>
#include <utility>

#include <polyakit/detail/exact/budget.hpp>
#include <polyakit/detail/exact/conversion.hpp>
#include <polyakit/detail/exact/tolerances.hpp>

namespace polyakit::detail::exact {

inline constexpr double unit_roundoff = 0x1p-53;

struct Term {
  Index index;
  Rational value;
};

/// A sparse vector, in rising order of index.
using Terms = std::vector<Term>;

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
inline double cost_of(const Rational& q) { return 100 + limbs(q) * (100 + limbs(q)); }

inline double bytes_of(const Terms& terms) {
  double bytes = 0;
  for (const Term& term : terms) bytes += 100 + 8 * limbs(term.value);
  return bytes;
}

inline Terms negated(Terms y) {
  for (Term& term : y) term.value = -term.value;
  return y;
}

/// a + factor * b.
inline Terms add_scaled(Terms a, const Rational& factor, const Terms& b, Effort& effort) {
  if (factor == 0) return a;
  Terms sum;
  sum.reserve(a.size() + b.size());
  auto next = a.begin();
  for (const Term& term : b) {
    for (; next != a.end() && next->index < term.index; ++next) sum.push_back(std::move(*next));
    Rational value = factor * term.value;
    effort.spend_exactly(cost_of(value));
    if (next != a.end() && next->index == term.index) {
      value += next->value;
      ++next;
    }
    if (value != 0) sum.push_back({term.index, std::move(value)});
  }
  std::move(next, a.end(), std::back_inserter(sum));
  effort.spend_exactly(50.0 * a.size());
  return sum;
}

}  // namespace polyakit::detail::exact
