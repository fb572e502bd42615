// Tests that densities are those of the shards' draws. Step from a draw x to x' at random, and let a be
// Barker's (1965) chance of accepting, p(x') / (p(x) + p(x')). If x follows p, then by detailed balance
// a h(x, x') has mean zero for any h that changes sign with its arguments, whatever p's shape and support.
#pragma once

#include <polyakit/detail/combine/problem.hpp>
#include <polyakit/stats/ess.hpp>

namespace polyakit::detail::combining {

/// The mean number of times that a value occurs.
inline double mean_multiplicity(Array values) {
  std::sort(values.begin(), values.end());
  const auto rank = [&](double value) {
    return std::upper_bound(values.begin(), values.end(), value) - values.begin();
  };
  return 2 * values.unaryExpr(rank).cast<double>().mean() - static_cast<double>(values.size());
}

/// The t statistic of the mean of a series that may be short, autocorrelated, or from draws with `copies` in
/// any order.
inline double t_statistic(const std::vector<double>& series, double copies) {
  const auto values = Vector::Map(series.data(), static_cast<Index>(series.size()));
  if (values.size() < 2 || values.norm() == 0) return 0;
  const double efficiency = effective_sample_size(values) / static_cast<double>(values.size());
  return values.sum() / values.norm() * std::sqrt(std::fmin(efficiency, 1 / copies));
}

/// Steps from up to `count` draws of each shard. Returns which shard's density fails, and how, if one does.
inline std::optional<std::string> density_mismatch(const Problem& problem, const ShardDensities& densities,
                                                   Index count, Engine& rng) {
  constexpr double step_size = 0.6;      // In standard deviations.
  constexpr double least_spread = 1e-9;  // For a half that is stuck, as a share of the usual spread.
  const Shards& shards = problem.shards;
  const Indices varying = problem.hull.varying();
  const Support& bounds = problem.support;
  const Index d = shards.columns();
  // Each step follows the regression on one column. Most take a bounded one, where a Jacobian would show.
  const auto bound_at = [&](std::size_t t) {
    return bounds.empty() || t % 4 == 0 ? nullptr : &bounds[(t - t / 4) % bounds.size()];
  };
  const auto column_at = [&](std::size_t t) {
    return bound_at(t) ? bound_at(t)->column : varying[(bounds.empty() ? t : t / 4) % varying.size()];
  };

  std::vector<Matrix> points, steps;  // The draws and then their neighbours; each step's start and length.
  for (Index m = 0; m < shards.size(); ++m) {
    poll(shards.options().interrupt);
    const Matrix draws = shards.subsample(m, count);
    Matrix moved = draws, step = Matrix::Zero(draws.rows(), 2);
    // Each half is steered by the other's moments, since the steps must not depend on their starts.
    const Index half = draws.rows() / 2;
    for (const Index first : {Index{0}, half}) {
      const RowVector mean = draws.middleRows(half - first, half).colwise().mean();
      const Matrix deviations = shifted(draws.middleRows(half - first, half), -mean) / std::sqrt(half);
      const Matrix covariance = cross(deviations, deviations);
      for (Index t = first; t < first + half; ++t) {
        const Index j = column_at(t);
        const double spread = std::sqrt(covariance(j, j)) + least_spread * problem.hull.spread[j];
        step(t, 0) = (draws(t, j) - mean[j]) / spread;
        step(t, 1) = rng() % 2 ? step_size : -step_size;
        moved.row(t) += step(t, 1) / spread * covariance.row(j);
      }
    }
    for (const Index t : places_of(!within(problem.support, moved))) moved.row(t) = draws.row(t);
    points.emplace_back(2 * draws.rows(), d);
    points.back() << draws, moved;
    steps.push_back(std::move(step));
  }

  // The statistics are each column's drift, then the drift from all bounds, outward, and uphill.
  const std::vector<Vector> log_densities = densities(points);
  Eigen::ArrayXXd scores(shards.size(), d + 3);
  for (Index m = 0; m < shards.size(); ++m) {
    const Index rows = steps[m].rows();
    const Array here = log_densities[m].head(rows),
                chances = logistic(log_densities[m].tail(rows).array() - here);
    if ((here == -infinity).cast<double>().mean() > tolerance::most_draws_outside)
      return message("it is -inf at draws of ", shards.shard_name(m));
    std::vector<std::vector<double>> series(d + 3);
    for (const Index t : places_of(here > -infinity)) {
      const double chance = points[m].row(t) == points[m].row(rows + t) ? 0 : chances[t];
      const double start = steps[m](t, 0), length = steps[m](t, 1), drift = (chance - 0.5) * length;
      series[column_at(t)].push_back(drift);
      if (bound_at(t)) series[d].push_back(drift * bound_at(t)->sign);
      series[d + 1].push_back(2 * drift * start + chance * length * length);
      series[d + 2].push_back(chance * (2 * chance - 1));
    }
    const double copies = mean_multiplicity(points[m].col(varying[0]).head(rows));
    for (Index k = 0; k < d + 3; ++k) scores(m, k) = t_statistic(series[k], copies);
  }
  Array evidence(d + 3);
  for (Index k = 0; k < d + 3; ++k)
    evidence[k] = std::max(joint_score(scores.col(k)), scores.col(k).abs().maxCoeff() - 1);
  Index k = 0, m = 0;
  const double strongest = evidence.maxCoeff(&k);
  if (normal_tail(strongest) > tolerance::mismatch_false_alarms / static_cast<double>(d + 3)) return {};
  scores.col(k).abs().maxCoeff(&m);
  return message("it does not fit the draws of ", shards.shard_name(m),
                 k < d ? " in " + shards.column_name(k) : "");
}

}  // namespace polyakit::detail::combining
