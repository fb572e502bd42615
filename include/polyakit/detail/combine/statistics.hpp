// Statistics of a sample, and tail probabilities, for the combiners' checks.
#pragma once

#include <polyakit/detail/combine/algebra.hpp>

namespace polyakit::detail::combining {

inline double normal_tail(double score) { return std::erfc(score / std::sqrt(2.0)) / 2; }

/// The normal score of a gamma variate with this mean and variance (Wilson and Hilferty, 1931).
inline double gamma_score(double value, double mean, double variance) {
  const double spread = variance / (9 * mean * mean);
  return (std::cbrt(value / mean) - 1 + spread) / std::sqrt(spread);
}

inline Array logistic(const Array& log_odds) {
  constexpr double most_exponent = 600;  // Keeps the result clear of the subnormals.
  return (1 + (-log_odds).min(most_exponent).exp()).inverse();
}

inline double quantile(Array values, double level) {
  assert(values.size() > 0 && level >= 0 && level <= 1);
  const auto place = values.begin() + std::lround(level * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

inline Index count_distinct(Array values) {
  std::sort(values.begin(), values.end());
  return std::unique(values.begin(), values.end()) - values.begin();
}

inline double standard_deviation(const Array& values) {
  return std::sqrt((values - values.mean()).square().mean());
}

/// The skewness and the kurtosis.
inline Eigen::Array2d skewness_and_kurtosis(const Array& values) {
  const Array scores = (values - values.mean()) / standard_deviation(values);
  return {scores.cube().mean(), scores.square().square().mean()};
}

/// How strongly the shards' t statistics show an effect, either each its own or one in common, as a normal
/// score.
inline double joint_score(const Array& t) {
  const double count = static_cast<double>(t.size());
  return std::max(gamma_score(t.square().sum(), count, 2 * count),
                  gamma_score(t.sum() * t.sum() / count, 1, 2));
}

}  // namespace polyakit::detail::combining
