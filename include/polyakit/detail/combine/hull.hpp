// The affine hull of the draws, and whitened coordinates on it. Columns may be constant or tied by linear
// equations, as shares that sum to 1 are, and then the draws have a density only on their hull.
#pragma once

#include <polyakit/detail/combine/moments.hpp>

namespace polyakit::detail::combining {

/// The largest error of values that were written with 6 to 10 digits, as CmdStan writes them, or held as
/// floats; otherwise 0.
inline double rounding_error(const VectorView& values) {
  const double largest = values.cwiseAbs().maxCoeff();
  const auto unit = [](double value, int digits) {
    return std::pow(10.0, std::floor(std::log10(std::abs(value))) + 1 - digits);
  };
  for (int digits = tolerance::fewest_written_digits; digits <= tolerance::most_written_digits; ++digits) {
    const auto is_rounded = [&](double value) {
      return value == 0 ||
             std::abs(std::remainder(value / unit(value, digits), 1.0)) < tolerance::written_digit_slack;
    };
    if (std::all_of(values.begin(), values.end(), is_rounded)) return unit(largest, digits) / 2;
  }
  constexpr double float_range = 1e38, float_rounding = 0x1p-24;
  const auto is_float = [](double value) {
    return std::abs(value) < float_range && static_cast<float>(value) == value;
  };
  return std::all_of(values.begin(), values.end(), is_float) ? largest * float_rounding : 0;
}

/// Rows of draws x and their coordinates z, whose covariance within a shard is on average the identity:
/// z = (x - centre) to_z and x = centre + z to_x.
struct Hull {
  RowVector centre;
  Vector spread;  ///< Each column's standard deviation within a shard.
  Matrix to_z, to_x;
  Indices free;  ///< The columns that are not linear functions of earlier ones.

  Index rank() const { return static_cast<Index>(free.size()); }
  /// The columns that are not constant.
  Indices varying() const { return places_of(spread.array() > 0); }
  Matrix z(const MatrixView& rows) const { return times(shifted(rows, -centre), to_z); }
  Matrix x(const MatrixView& rows) const { return shifted(times(rows, to_x), centre); }
};

/// Of each column, as its first shard shows it.
inline Array rounding_errors(const Shards& shards, const RowVector& centre) {
  const Matrix sample = shards.subsample(0, tolerance::rounding_sample);
  Array errors = tolerance::round_off * centre.transpose().array().abs();
  for (Index j = 0; j < errors.size(); ++j) errors[j] += rounding_error(sample.col(j));
  return errors;
}

inline Hull hull_of(const Shards& shards, const Moments& moments) {
  Hull hull;
  const Index d = shards.columns();
  hull.centre =
      (moments.means.col(0) + (moments.means.colwise() - moments.means.col(0)).rowwise().mean()).transpose();
  hull.spread = moments.variances.rowwise().mean().cwiseSqrt();
  const Vector inverse = (hull.spread.array() > 0).select(hull.spread.cwiseInverse(), 0.0);
  Matrix correlation = Matrix::Zero(d, d);
  for (const Matrix& covariance : moments.covariances) correlation += covariance;
  correlation =
      scale_rows(transposed(scale_rows(correlation, inverse)), inverse) / static_cast<double>(shards.size());

  // Gram-Schmidt, passing over each column whose residual is no more than rounding error.
  Matrix weights(d, d), loadings(d, d);
  Array noise;
  for (Index j = 0; j < d; ++j) {
    poll(shards.options().interrupt);
    if (hull.spread[j] == 0) continue;
    const Index r = hull.rank();
    Vector residual = Vector::Unit(d, j);
    residual.head(j) -= times(weights.topLeftCorner(j, r), transposed(loadings.block(j, 0, 1, r)));
    const Vector loading = times(correlation.leftCols(j + 1), residual.head(j + 1));
    const double variance = residual.dot(loading);
    if (variance < tolerance::surely_free_variance) {
      if (noise.size() == 0)
        noise = (rounding_errors(shards, hull.centre) * inverse.array()).square() +
                tolerance::least_free_variance;
      if (variance < (residual.array().square() * noise).sum()) continue;
    }
    weights.col(r) = residual / std::sqrt(variance);
    loadings.col(r) = loading / std::sqrt(variance);
    hull.free.push_back(j);
  }
  hull.to_z = scale_rows(weights.leftCols(hull.rank()), inverse);
  hull.to_x = transposed(scale_rows(loadings.leftCols(hull.rank()), hull.spread));
  return hull;
}

/// Refuses shards that lie in parallel flats: columns that sum to 1 in one shard and to 2 in another.
inline void require_shared_hull(const Shards& shards, const Moments& moments, const Hull& hull) {
  if (hull.rank() == shards.columns()) return;
  const Matrix means = moments.means.transpose(), misses = (means - hull.x(hull.z(means))).cwiseAbs();
  for (Index j = 0; j < shards.columns(); ++j) {
    Index m = 0;
    const double miss = misses.col(j).maxCoeff(&m);
    if (miss > hull.spread[j] + 2 * tolerance::round_off * std::abs(hull.centre[j]))
      refuse("the shards are too far apart to combine: ", shards.column_name(j),
             hull.spread[j] == 0 ? " is a constant that" : " is tied to other columns in a way that",
             " differs between ", shards.shard_name(m), " and the rest; leave the column out");
  }
}

}  // namespace polyakit::detail::combining
