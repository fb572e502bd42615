// Bridge sampling (Bennett, 1976; Meng and Wong, 1996). If l is the log ratio of a lower density to an upper
// one, and s the logistic function, then for any offset c the ratio of their integrals is
//     exp(c) * E_upper s(l - c) / E_lower s(c - l).
// That still holds if both terms are set to zero on some region. A ratio of NaN marks such a point: it lies
// outside the set, or doubles cannot weigh it. So rounding costs overlap, and never causes a bias.
#pragma once

#include <polyakit/detail/sample/mass/rung.hpp>

namespace polyakit::detail::mass {

inline constexpr double log_root_two_pi = 0.918938533204672742;

inline double mean_logistic(const Eigen::ArrayXd& odds) {
  return odds.isNaN().select(0, 1 / (1 + (-odds).exp())).mean();
}
inline double upper_term(const Vector& ratios, double offset) {
  return mean_logistic(ratios.array() - offset);
}
inline double lower_term(const Vector& ratios, double offset) {
  return mean_logistic(offset - ratios.array());
}

struct Bridge {
  double offset = 0;   ///< It estimates the log ratio of the integrals.
  double overlap = 0;  ///< 1 for equal densities. The variance is 4 (1 / overlap - 1) over the draws.
};

/// Finds the offset that makes the two terms of the pilot draws equal, by bisection.
inline Bridge fit_bridge(const Vector& lower_ratios, const Vector& upper_ratios) {
  constexpr double beyond_the_ends = 10, close_enough = 0.05;
  constexpr int most_steps = 100;
  double low = infinity, high = -infinity;
  for (const Vector* ratios : {&lower_ratios, &upper_ratios})
    for (double ratio : *ratios)
      if (std::isfinite(ratio)) {
        low = std::min(low, ratio - beyond_the_ends);
        high = std::max(high, ratio + beyond_the_ends);
      }
  if (low > high) return {};
  for (int step = 0; step < most_steps && high - low > close_enough; ++step) {
    const double middle = (low + high) / 2;
    (upper_term(upper_ratios, middle) > lower_term(lower_ratios, middle) ? low : high) = middle;
  }
  return {low, 2 * std::min(upper_term(upper_ratios, low), lower_term(lower_ratios, low))};
}

/// The top of a ladder: a density of integral 1 that gives independent draws. Its log ratios are those of a
/// rung's density to it.
class Reference {
 public:
  virtual ~Reference() = default;
  virtual Vector ratios_at(const Draws& draws, Engine& rng) const = 0;
  /// The same at a block of its own draws.
  virtual Vector propose(Engine& rng) const = 0;
  /// Of either, for one draw.
  virtual double work() const = 0;
};

}  // namespace polyakit::detail::mass
