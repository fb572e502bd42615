// The density exp(-rate y) on (0, 1), for a rate of either sign.
#pragma once

#include <polyakit/detail/simd.hpp>

namespace polyakit::detail::sampling {

class BoundedExponential {
 public:
  explicit BoundedExponential(Lanes rate)
      : is_mirrored_(rate < 0),
        rate_(max(abs(rate), broadcast(least_rate))),
        inverse_(1 / rate_),
        fall_(expm1(-rate_)) {}

  Lanes quantile(Lanes u) const { return mirror(-log1p(mirror(u) * fall_) * inverse_); }
  Lanes probability(Lanes y) const { return mirror(expm1(-rate_ * mirror(y)) / fall_); }

  /// How fast y, the quantile of u, falls as the rate rises.
  Lanes response(Lanes y, Lanes u) const {
    y = mirror(y), u = mirror(u);
    const Lanes tail = u * (1 + fall_) / max(1 + u * fall_, broadcast(tiny));
    return rate_ < flat_rate ? u * (1 - u) / 2 : (y - tail) * inverse_;
  }
  Lanes response_at(Lanes y) const { return response(y, probability(y)); }

 private:
  /// Under the second, the law is uniform to within the rounding of the general formula.
  static constexpr double least_rate = 1e-100, flat_rate = 1e-7;

  Lanes mirror(Lanes value) const { return is_mirrored_ ? 1 - value : value; }

  LaneMask is_mirrored_;
  Lanes rate_, inverse_, fall_;
};

/// A cubic that maps (0, 1) onto itself, with the slope 1 - amount at both ends. The amount is from 0 to 1/2.
struct Bend {
  Lanes operator()(Lanes z) const { return z + amount * z * (1 - z) * (2 * z - 1); }
  Lanes slope(Lanes z) const { return 1 - amount + 6 * amount * z * (1 - z); }

  Lanes inverse(Lanes y) const {
    constexpr int newton_steps = 6;  // The error falls from 0.06 to rounding in five.
    Lanes z = y;
    for (int step = 0; step < newton_steps; ++step) z -= ((*this)(z)-y) / slope(z);
    return z;
  }

  double amount;
};

}  // namespace polyakit::detail::sampling
