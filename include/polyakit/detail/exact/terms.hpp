// Sparse vectors of rationals, and the passage of rationals to and from doubles.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include <polyakit/detail/exact/budget.hpp>
#include <polyakit/detail/exact/tolerances.hpp>
#include <polyakit/exact/rational.hpp>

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

inline long bits(const mpz_class& whole) { return static_cast<long>(mpz_sizeinbase(whole.get_mpz_t(), 2)); }

/// log2 |q|, to within one.
inline long exponent_of(const Rational& q) { return bits(q.get_num()) - bits(q.get_den()); }

inline Rational times_power_of_two(Rational q, long exponent) {
  if (exponent >= 0) q <<= exponent;
  if (exponent < 0) q >>= -exponent;
  return q;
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

/// q rounded towards zero, but never to zero.
inline double truncated(const Rational& q) {
  const double value = q.get_d();
  return value != 0 ? value : sgn(q) * std::numeric_limits<double>::denorm_min();
}

/// The double nearest to q, but never zero unless q is.
inline double nearest(const Rational& q) {
  if (bits(q.get_num()) <= 53 && bits(q.get_den()) <= 53) return q.get_num().get_d() / q.get_den().get_d();
  const double inner = truncated(q), outer = std::nextafter(inner, sgn(q) * infinity);
  if (!std::isfinite(outer)) return inner;
  return 2 * abs(q) > abs(Rational(inner) + Rational(outer)) ? outer : inner;
}

/// x to 20 bits.
inline double shortened(double x) {
  int exponent = 0;
  const double leading = std::round(std::frexp(x, &exponent) * 0x1p20);
  return std::ldexp(leading, exponent - 20);
}

/// A fraction with small terms that x matches to ten digits, or else x itself.
inline Rational snapped(double x) {
  if (std::abs(shortened(x) - x) <= 1e-10 * std::abs(x)) return shortened(x);
  int exponent = 0;
  const double target = std::frexp(x, &exponent);
  double rest = target, top = 1, bottom = 0, last_top = 0, last_bottom = 1;
  while (bottom < 4096) {  // The convergents of its continued fraction.
    const double whole = std::round(rest);
    last_top = std::exchange(top, whole * top + last_top);
    last_bottom = std::exchange(bottom, whole * bottom + last_bottom);
    if (std::abs(bottom) >= 4096) break;
    if (std::abs(top / bottom - target) < 1e-10) return times_power_of_two(Rational(top) / bottom, exponent);
    rest = 1 / (rest - whole);
  }
  return x;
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
