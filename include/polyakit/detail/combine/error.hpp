// How far a result that treats the shards as Gaussian is likely to be from their true product.
#pragma once

#include <polyakit/detail/combine/problem.hpp>

namespace polyakit::detail::combining {

/// Turns a standard error into a likely error. It grows with the rank as the largest of that many normal
/// variates does, so that no column's true error should pass twice its likely error.
inline double error_factor(const Hull& hull) {
  return std::sqrt(2 * std::log(4 * std::max<Index>(hull.rank(), 1)));
}

/// The likely error of each column's mean in the Gaussians' product. Errors are in that product's standard
/// deviations, and zero for a constant column.
struct GaussianError {
  Array mean, spread;  ///< Of that product, in the columns' own units.
  Array noise;         ///< From estimating the shards' means and covariances.
  Array bias;          ///< From the shards' skewness and kurtosis.
  Array distances;     ///< The product's squared distance from each shard, per dimension.

  Array total() const { return (noise.square() + bias.square()).sqrt(); }

  /// From the product's mean to that of `draws`.
  Array offset(const Matrix& draws) const {
    return (spread > tiny)
        .select(shifted(draws, -mean.transpose()).colwise().mean().transpose().array().abs() / spread, 0);
  }

  /// How far the shards' misfits add up: wholly if all are centred on the product, hardly in a random split.
  double coherence() const {
    return std::sqrt(distances.size()) * std::pow(std::max(1 - distances.mean(), 0.0), 3);
  }

  /// Of the means of any `draws`.
  Array of(const Matrix& draws) const { return total() + offset(draws); }
};

/// The means of consecutive batches of rows, whose scatter allows for autocorrelation.
inline Matrix batch_means(const Matrix& values) {
  const Index batches = std::min(values.rows(), tolerance::error_batches), length = values.rows() / batches;
  Matrix means(batches, values.cols());
  for (Index b = 0; b < batches; ++b) means.row(b) = values.middleRows(b * length, length).colwise().mean();
  return means;
}

inline Array variance_of_mean(const Matrix& rows) {
  return squared_row_norms(transposed(centred(rows))) / static_cast<double>(rows.rows() * (rows.rows() - 1));
}

/// The squared skewness, and the like for kurtosis. Each square is the product of the estimates from two
/// halves of the values, so that noise does not inflate it.
inline double squared_shape(const Array& values) {
  const Index half = values.size() / 2;
  const Eigen::Array2d first = skewness_and_kurtosis(values.head(half)),
                       second = skewness_and_kurtosis(values.tail(half));
  const double product = first[0] * second[0] + 2 * std::log(first[1] / 3) * std::log(second[1] / 3);
  return std::isfinite(product) ? product : 1;
}

inline GaussianError gaussian_error(const Shards& shards, const Gaussians& gaussians) {
  const Hull& hull = gaussians.hull;
  const Matrix root = times(gaussians.product.root, hull.to_x),
               response = cross(gaussians.product.root, root);
  const Array mean = hull.x(gaussians.product.mean).transpose();
  const Array spread = squared_row_norms(transposed(root)).sqrt().max(tiny);
  Array distances = Array::Zero(shards.size()), noise = Array::Zero(shards.columns());
  Array shape = noise, drift = noise, drift_noise = noise;
  const auto count = static_cast<double>(shards.size());
  for (Index m = 0; m < shards.size() && hull.rank() > 0; ++m) {
    poll(shards.options().interrupt);
    const Gaussian& part = gaussians.parts[m];
    const Matrix draws = shifted(shards.subsample(m, Problem::most_draws), -hull.x(part.mean));
    const Matrix pull = times(RowVector(gaussians.product.mean - part.mean), gaussians.precisions[m]);
    const auto r = static_cast<double>(hull.rank());
    distances[m] = part.distances(gaussians.product.mean)[0] / r;
    // How the product's mean moves with the mean of the draws times `weights`, in batches.
    const auto effects = [&](const Array& weights) {
      const Matrix means = batch_means(scale_rows(draws, weights.matrix()));
      return Matrix(times(times(times(means, hull.to_z), gaussians.precisions[m]), response));
    };
    // Each draw acts through its shard's mean and its precision.
    const Matrix influence = effects(1 + times(draws, times(hull.to_z, transposed(pull))).array());
    // A skewed shard's mode is not its mean. In a random split, the shard's distance makes up for that.
    const Matrix skew = effects((squared_row_norms(times(draws, times(hull.to_z, part.whiten))) - r - 2) *
                                (1 - 1 / count - distances[m]) / 2);
    drift += skew.colwise().mean().transpose().array();
    drift_noise += variance_of_mean(skew);
    // A covariance fits the draws that it was made from better than new ones, which hides some noise.
    noise += variance_of_mean(influence) * std::pow(1 - r / static_cast<double>(draws.rows()), -2);
    for (const Index j : hull.varying()) shape[j] += squared_shape(draws.col(j)) / count;
  }
  noise = error_factor(hull) * noise.sqrt() / spread;
  shape = shape.max(0).sqrt();
  // One column's shape also moves the others.
  shape = (hull.spread.array() > 0).select(shape.max(shape.maxCoeff() / 2), 0);
  const Array bias =
      tolerance::bias_per_shape * shape * std::sqrt(count - 1) * std::max(distances.mean(), 1.0) +
      (drift.abs() - error_factor(hull) * drift_noise.sqrt()).max(0) / spread;
  return {mean, spread, noise, bias, distances};
}

/// The columns whose means scatter between shards more than a random split of one data set explains, by
/// Cochran's Q test. A model's misfit can do that to a column or two, so the fewer such columns there are,
/// the more scatter it takes to report them.
inline Indices heterogeneous_columns(const Problem& problem) {
  const double dof = static_cast<double>(problem.shards.size() - 1);
  Array ratios = Array::Zero(problem.shards.columns());
  for (const Index j : problem.hull.varying()) {
    Array means(problem.shards.size()), weights = means;
    for (Index m = 0; m < means.size(); ++m) {
      means[m] = (problem.draws[m].col(j).mean() - problem.hull.centre[j]) / problem.hull.spread[j];
      weights[m] = std::pow(standard_deviation(problem.draws[m].col(j)) / problem.hull.spread[j], -2);
    }
    const double scatter = (weights * (means - (weights * means).sum() / weights.sum()).square()).sum();
    if (normal_tail(gamma_score(scatter, dof, 2 * dof)) < tolerance::heterogeneity_false_alarms)
      ratios[j] = scatter / dof;
  }
  for (Index count = ratios.size(); count > 0; --count)
    if (const Mask is_over = ratios > tolerance::heterogeneity_base +
                                          tolerance::heterogeneity_extra / static_cast<double>(count);
        is_over.count() >= count)
      return places_of(is_over);
  return {};
}

inline std::string heterogeneity_message(const Shards& shards, const Indices& columns) {
  return message(
      "the shards disagree on ", shards.column_names(columns),
      " by more than a random split explains. If each shard has its own effects "
      "under one name, leave them out with the option columns; if its labels switched, order them");
}

}  // namespace polyakit::detail::combining
