// Tail probabilities for the combiners' checks.
#pragma once

#include <algorithm>
#include <cmath>

#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

inline double normal_tail(double score) { return std::erfc(score / std::sqrt(2.0)) / 2; }

/// The normal score of a gamma variate with this mean and variance (Wilson and Hilferty, 1931).
inline double gamma_score(double value, double mean, double variance) {
  const double spread = variance / (9 * mean * mean);
  return (std::cbrt(value / mean) - 1 + spread) / std::sqrt(spread);
}

/// The skewness and the kurtosis.
inline Eigen::Array2d shape_of(const Eigen::ArrayXd& values) {
  const Eigen::ArrayXd deviations = values - values.mean();
  const Eigen::ArrayXd scores = deviations / std::sqrt(deviations.square().mean());
  return {scores.cube().mean(), scores.square().square().mean()};
}

/// How strongly the shards' t statistics show an effect, either each its own or one in common, as a normal
/// score.
inline double joint_score(const Eigen::ArrayXd& t) {
  const double count = static_cast<double>(t.size());
  return std::max(gamma_score(t.square().sum(), count, 2 * count),
                  gamma_score(t.sum() * t.sum() / count, 1, 2));
}

}  // namespace polyakit::detail::combining
