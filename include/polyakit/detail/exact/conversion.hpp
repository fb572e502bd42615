// The passage of rationals to and from doubles.
#pragma once

#include <cmath>
#include <utility>

#include <polyakit/detail/check.hpp>
#include <polyakit/exact/rational.hpp>

namespace polyakit::detail::exact {

inline long bits(const mpz_class& whole) { return static_cast<long>(mpz_sizeinbase(whole.get_mpz_t(), 2)); }

/// log2 |q|, to within one.
inline long exponent_of(const Rational& q) { return bits(q.get_num()) - bits(q.get_den()); }

inline Rational times_power_of_two(Rational q, long exponent) {
  if (exponent >= 0) q <<= exponent;
  if (exponent < 0) q >>= -exponent;
  return q;
}

/// q rounded towards zero, but never to zero.
inline double truncated(const Rational& q) {
  const double value = q.get_d();
  return value != 0 ? value : sgn(q) * std::numeric_limits<double>::denorm_min();
}

/// The double nearest to q, but never zero unless q is.
inline double nearest(const Rational& q) {
  constexpr long digits = std::numeric_limits<double>::digits;
  if (bits(q.get_num()) <= digits && bits(q.get_den()) <= digits)
    return q.get_num().get_d() / q.get_den().get_d();
  const double inner = truncated(q), outer = std::nextafter(inner, sgn(q) * infinity);
  if (!std::isfinite(outer)) return inner;
  return 2 * abs(q) > abs(Rational(inner) + Rational(outer)) ? outer : inner;
}

/// x rounded so that exact arithmetic on it is cheap.
inline double with_few_bits(double x) {
  constexpr int kept_bits = 20;
  int exponent = 0;
  const double leading = std::round(std::frexp(x, &exponent) * (1 << kept_bits));
  return std::ldexp(leading, exponent - kept_bits);
}

/// A fraction with small terms that x matches to ten digits, or else x itself.
inline Rational simple_fraction_near(double x) {
  constexpr double ten_digits = 1e-10, most_denominator = 4096;
  if (std::abs(with_few_bits(x) - x) <= ten_digits * std::abs(x)) return with_few_bits(x);
  int exponent = 0;
  const double target = std::frexp(x, &exponent);
  double rest = target, top = 1, bottom = 0, last_top = 0, last_bottom = 1;
  while (bottom < most_denominator) {  // The convergents of its continued fraction.
    const double whole = std::round(rest);
    last_top = std::exchange(top, whole * top + last_top);
    last_bottom = std::exchange(bottom, whole * bottom + last_bottom);
    if (std::abs(bottom) >= most_denominator) break;
    if (std::abs(top / bottom - target) < ten_digits)
      return times_power_of_two(Rational(top) / bottom, exponent);
    rest = 1 / (rest - whole);
  }
  return x;
}

}  // namespace polyakit::detail::exact
