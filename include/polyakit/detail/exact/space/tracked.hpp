// Arithmetic that is exact on exact rows, and follows the float rule on the others.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>

#include <polyakit/detail/exact/guess/double_double.hpp>
#include <polyakit/detail/exact/row.hpp>

namespace polyakit::detail::exact {

/// A number between 1/2 and 1 in size that looks random, and depends on the key alone.
inline double scatter(std::uint64_t key) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  for (int pass = 0; pass < 3; ++pass) key = (key ^ (key >> 29) ^ 1) * golden;
  const double even = double(key >> 11) * 0x1p-53 - 0.5;
  return even + std::copysign(0.5, even);
}

/// An exact number, or a double that knows how far the tolerances of its inputs could move it. A sum that
/// they could move to zero is zero.
///
/// Intervals would grow exponentially in an elimination, since they forget that errors cancel. So each input
/// is moved by its tolerance in two fixed, irregular patterns, and the effects are followed to first order
/// (as in Vignes, Math. Comput. Simul. 35, 1993).
class Tracked {
 public:
  enum class Kind : char { exact_double, fraction, inexact };

  /// Exact.
  Tracked(double value = 0) : value_(value) {}
  explicit Tracked(Rational q) : value_(truncated(q)) {
    const bool is_dyadic = mpz_popcount(q.get_den_mpz_t()) == 1;
    if (!is_dyadic || !std::isfinite(value_) || q != value_)
      rational_ = std::make_shared<const Rational>(std::move(q));
  }

  /// The entry `value` of row `id`, in a column or at `Row::rhs_index`.
  static Tracked entry(const Row& row, Index id, Index column, double value) {
    if (row.tolerance == 0 || value == 0) {
      const Rational* rational = find_term(row.rationals, column);
      return rational ? Tracked(*rational) : Tracked(value);
    }
    Tracked number(value);
    number.share_ = row.tolerance;
    number.blur(row.tolerance * value / 2, (std::uint64_t(id) << 32) + std::uint64_t(column));
    return number;
  }

  /// It has the sign of the number.
  double value() const { return value_; }
  bool is_zero() const { return value_ == 0; }
  bool is_exact() const { return share_ == 0; }
  Kind kind() const { return !is_exact() ? Kind::inexact : rational_ ? Kind::fraction : Kind::exact_double; }
  double tolerance() const { return std::abs(drift_[0]) + std::abs(drift_[1]); }
  double rounded() const { return rational_ ? nearest(*rational_) : value_; }

  Rational rational() const {
    require(rational_ || std::isfinite(value_),
            "the constraints span more orders of magnitude than doubles do");
    return rational_ ? *rational_ : Rational(value_);
  }

  /// Of the operation that made it, in floating-point operations.
  double cost() const { return rational_ ? 4 * cost_of(*rational_) : 30; }
  double bytes() const {
    return sizeof(Tracked) + (rational_ ? 100 + sizeof(mp_limb_t) * limbs(*rational_) : 0);
  }

  friend Tracked operator-(const Tracked& a) {
    if (a.rational_) return Tracked(Rational(-*a.rational_));
    Tracked opposite = a;
    opposite.value_ = 0 - a.value_;
    opposite.drift_ = {-a.drift_[0], -a.drift_[1]};
    return opposite;
  }
  friend Tracked operator-(const Tracked& a, const Tracked& b) { return a + -b; }

  friend Tracked operator+(const Tracked& a, const Tracked& b) {
    if (a.is_zero() || b.is_zero()) return a.is_zero() ? b : a;
    if (a.is_exact() && b.is_exact()) {
      const DoubleDouble sum = DoubleDouble::sum(a.value_, b.value_);
      if (a.is_plain() && b.is_plain() && sum.low == 0) return sum.high;
      return exactly(mpq_add, a, b);
    }
    const double size = std::max(std::abs(a.value_), std::abs(b.value_));
    const Tracked sum = inexact(a.value_ + b.value_, a, 1, b, 1, size);
    const double least =
        std::max({sum.tolerance(), a.share_ * std::abs(a.value_), b.share_ * std::abs(b.value_)});
    return std::abs(sum.value_) <= least ? Tracked() : sum;
  }

  friend Tracked operator*(const Tracked& a, const Tracked& b) {
    if (a.is_zero() || b.is_zero()) return {};
    if (!a.is_exact() || !b.is_exact())
      return inexact(a.value_ * b.value_, a, b.value_, b, a.value_, a.value_ * b.value_);
    const DoubleDouble product = DoubleDouble::product(a.value_, b.value_);
    if (a.is_plain() && b.is_plain() && product.low == 0) return product.high;
    return exactly(mpq_mul, a, b);
  }

  friend Tracked operator/(const Tracked& a, const Tracked& b) {
    assert(!b.is_zero());
    if (a.is_zero()) return {};
    const double ratio = a.value_ / b.value_;
    if (!a.is_exact() || !b.is_exact()) return inexact(ratio, a, 1 / b.value_, b, -ratio / b.value_, ratio);
    if (a.is_plain() && b.is_plain() && DoubleDouble::product(ratio, b.value_) == a.value_) return ratio;
    return exactly(mpq_div, a, b);
  }

 private:
  /// Whether the double is the number itself, and far from underflow and overflow.
  bool is_plain() const { return !rational_ && std::abs(value_) > 0x1p-300 && std::abs(value_) < 0x1p300; }

  static Tracked exactly(void (*operation)(mpq_ptr, mpq_srcptr, mpq_srcptr), const Tracked& a,
                         const Tracked& b) {
    Rational result = a.rational();
    operation(result.get_mpq_t(), result.get_mpq_t(),
              b.rational_ ? b.rational_->get_mpq_t() : b.rational().get_mpq_t());
    return Tracked(std::move(result));
  }

  void blur(double amount, std::uint64_t key) {
    drift_[0] += amount * scatter(key);
    drift_[1] += amount * scatter(~key);
  }

  /// A result with its derivatives by a and by b, and the size at which it was rounded.
  static Tracked inexact(double value, const Tracked& a, double by_a, const Tracked& b, double by_b,
                         double size) {
    Tracked result(value);
    result.share_ = std::max(a.share_, b.share_);
    for (const int k : {0, 1}) result.drift_[k] = by_a * a.drift_[k] + by_b * b.drift_[k];
    std::uint64_t key = 0;
    std::memcpy(&key, &value, sizeof key);
    result.blur(rounding_share * size, key);
    return result;
  }

  double value_;
  double share_ = 0;  ///< The greatest tolerance of any row that went into it.
  std::array<double, 2> drift_{};
  std::shared_ptr<const Rational> rational_;  ///< If it is exact, and no double.
};

using TrackedVector = std::vector<Tracked>;

}  // namespace polyakit::detail::exact
