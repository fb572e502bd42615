// Numbers of 32 digits, as the sum of two doubles (Dekker, Numer. Math. 18, 1971).
#pragma once

#include <cmath>

#include <polyakit/common.hpp>

namespace polyakit::detail::exact {

struct DoubleDouble {
  double high, low;

  DoubleDouble() = default;
  DoubleDouble(double value, double rest = 0) : high(value), low(rest) {}
  explicit operator double() const { return high; }

  /// a + b, exactly.
  static DoubleDouble sum(double a, double b) {
    const double rounded = a + b, taken = rounded - a;
    return {rounded, (a - (rounded - taken)) + (b - taken)};
  }

  /// a * b, exactly unless it comes near underflow or overflow.
  static EIGEN_ALWAYS_INLINE DoubleDouble product(double a, double b) {
    const double rounded = a * b;
#if defined(FP_FAST_FMA) || defined(__FMA__) || defined(__aarch64__)
    // Here the compiler may fuse operations, which would spoil the halves below.
    return {rounded, std::fma(a, b, -rounded)};
#else
    const auto upper_half = [](double x) {
      const double spread = (0x1p27 + 1) * x;
      return spread - (spread - x);
    };
    const double a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
    return {rounded, ((a1 * b1 - rounded) + a1 * b2 + a2 * b1) + a2 * b2};
#endif
  }

  /// This number plus one that is far smaller.
  DoubleDouble nudged(double little) const {
    const double rest = low + little, rounded = high + rest;
    return {rounded, rest - (rounded - high)};
  }

  friend DoubleDouble operator-(DoubleDouble a) { return {-a.high, -a.low}; }
  friend EIGEN_ALWAYS_INLINE DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
    return sum(a.high, b.high).nudged(a.low + b.low);
  }
  friend DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }
  friend EIGEN_ALWAYS_INLINE DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
    return product(a.high, b.high).nudged(a.high * b.low + a.low * b.high);
  }
  friend DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
    const DoubleDouble first = a.high / b.high;
    return first.nudged((a - first * b).high / b.high);
  }
  friend DoubleDouble sqrt(DoubleDouble a) {
    const DoubleDouble first = std::sqrt(a.high);
    return a.high > 0 ? first.nudged((a - first * first).high / (2 * first.high)) : first;
  }

  DoubleDouble& operator+=(DoubleDouble b) { return *this = *this + b; }
  DoubleDouble& operator-=(DoubleDouble b) { return *this = *this - b; }
  DoubleDouble& operator*=(DoubleDouble b) { return *this = *this * b; }
  DoubleDouble& operator/=(DoubleDouble b) { return *this = *this / b; }

  friend bool operator==(DoubleDouble a, DoubleDouble b) { return a.high == b.high && a.low == b.low; }
  friend bool operator!=(DoubleDouble a, DoubleDouble b) { return !(a == b); }
  friend bool operator>(DoubleDouble a, DoubleDouble b) { return (a - b).high > 0; }
};

}  // namespace polyakit::detail::exact

template <>
struct Eigen::NumTraits<polyakit::detail::exact::DoubleDouble> : Eigen::NumTraits<double> {
  using Real = polyakit::detail::exact::DoubleDouble;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;
};
