// The bodies of stats/ess.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include <polyakit/detail/check.hpp>
#include <polyakit/stats/ess.hpp>

namespace polyakit {
namespace detail {

/// Chains less their means, in units of their largest deviation so that no square overflows or vanishes.
struct CentredChains {
  Matrix deviations;
  double unit;
  double within = 0;  ///< The mean of the chains' variances.
  double pooled = 0;  ///< Gelman and Rubin's estimate of the target's variance.

  explicit CentredChains(const Eigen::Ref<const Matrix>& draws)
      : deviations(draws.array() - draws(0, 0)), unit(deviations.cwiseAbs().maxCoeff()) {
    if (is_constant()) return;
    deviations *= 1 / unit;
    const Eigen::RowVectorXd means = deviations.colwise().mean();
    deviations.rowwise() -= means;
    const double length = static_cast<double>(draws.rows()), chains = static_cast<double>(draws.cols());
    pooled = covariance(0);
    within = pooled * length / (length - 1);
    if (chains > 1) pooled += (means.array() - means.mean()).square().sum() / (chains - 1);
  }

  bool is_constant() const { return unit < std::numeric_limits<double>::min(); }

  double covariance(Index lag) const {
    const Index overlap = deviations.rows() - lag;
    double sum = 0;
    for (const auto& chain : deviations.colwise()) sum += chain.head(overlap).dot(chain.tail(overlap));
    return sum / static_cast<double>(deviations.size());
  }

  double correlation(Index lag) const { return 1 - (within - covariance(lag)) / pooled; }
};

inline Matrix block_means(const Eigen::Ref<const Matrix>& draws, Index block) {
  Matrix means(draws.rows() / block, draws.cols());
  for (Index c = 0; c < means.cols(); ++c)
    for (Index i = 0; i < means.rows(); ++i) means(i, c) = draws.col(c).segment(i * block, block).mean();
  return means;
}

}  // namespace detail

POLYAKIT_INLINE double effective_sample_size(const Eigen::Ref<const Matrix>& draws) {
  constexpr Index longest_lag = 512, block = 16;
  if (draws.rows() < shortest_chain || draws.cols() == 0) return detail::not_a_number;
  const double count = static_cast<double>(draws.size());
  const detail::CentredChains chains(draws);
  if (chains.is_constant()) return detail::not_a_number;

  double even = 1, pair = even + chains.correlation(1), least_pair = pair, time = -1;
  for (Index lag = 2; lag < draws.rows() - 2 && pair > 0; lag += 2) {
    if (lag > longest_lag && draws.rows() > 4 * longest_lag) {
      // Going on would take quadratic time. Block means have the same mean, and shorter memory.
      const Matrix means = detail::block_means(draws, block);
      const detail::CentredChains coarse(means);
      const double units = chains.unit / coarse.unit;
      return effective_sample_size(means) * units * units * chains.pooled / coarse.pooled;
    }
    least_pair = std::min(least_pair, pair);
    time += 2 * least_pair;
    even = chains.correlation(lag);
    pair = even + chains.correlation(lag + 1);
  }
  if (even > 0 || pair >= 0) time += even;
  return count / std::max(time, 1 / std::log10(count));
}

POLYAKIT_INLINE double potential_scale_reduction(const Eigen::Ref<const Matrix>& draws) {
  if (draws.rows() < shortest_chain || draws.cols() < 2) return detail::not_a_number;
  const detail::CentredChains chains(draws);
  return chains.is_constant() ? detail::not_a_number : std::sqrt(chains.pooled / chains.within);
}

}  // namespace polyakit
