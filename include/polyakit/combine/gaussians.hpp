// A Gaussian for each shard, and their product.
#pragma once

#include <optional>
#include <vector>

#include <polyakit/combine/hull.hpp>
#include <polyakit/combine/moments.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/common.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/random/variates.hpp>

#include <Eigen/Cholesky>

namespace polyakit::detail::combining {

inline Matrix normals(Index rows, Index columns, Engine& rng) {
  Matrix values(rows, columns);
  for (double& value : values.reshaped()) value = normal(rng);
  return values;
}

/// A Gaussian law of row vectors.
struct Gaussian {
  RowVector mean;
  Matrix root;    ///< Standard normals times this have the covariance.
  Matrix whiten;  ///< Its inverse.

  /// Nothing unless the covariance is positive definite.
  static std::optional<Gaussian> from_covariance(const RowVector& mean, const Matrix& covariance) {
    const Eigen::LLT<Matrix> cholesky(covariance);
    const auto residuals = cholesky.matrixLLT().diagonal().array().square();
    if (cholesky.info() != Eigen::Success || !(residuals > 1e-13 * covariance.diagonal().array()).all())
      return {};
    Matrix inverse = Matrix::Identity(mean.size(), mean.size());
    cholesky.matrixL().solveInPlace(inverse);
    return Gaussian{mean, cholesky.matrixU(), transposed(inverse)};
  }

  /// The law whose log density is `slope z' - z precision z' / 2`.
  static std::optional<Gaussian> from_precision(const RowVector& slope, const Matrix& precision) {
    const std::optional<Gaussian> dual = from_covariance(slope, precision);
    if (!dual) return {};
    const Matrix root = transposed(dual->whiten);
    return Gaussian{times(times(slope, dual->whiten), root), root, transposed(dual->root)};
  }

  static std::optional<Gaussian> from_draws(const Matrix& rows) {
    const RowVector mean = rows.colwise().mean();
    const Matrix deviations = shifted(rows, -mean);
    return from_covariance(mean, cross(deviations, deviations) / static_cast<double>(rows.rows() - 1));
  }

  Matrix covariance() const { return cross(root, root); }
  Matrix precision() const { return times(whiten, transposed(whiten)); }
  Matrix from_standard(const Matrix& rows) const { return shifted(times(rows, root), mean); }
  Matrix draw(Index count, Engine& rng) const { return from_standard(normals(count, mean.size(), rng)); }
  /// Squared Mahalanobis distances from the mean.
  Array distances(const Matrix& rows) const { return squared_row_norms(times(shifted(rows, -mean), whiten)); }
};

/// The shards' Gaussians, in the coordinates of their hull.
struct Gaussians {
  Hull hull;
  std::vector<Gaussian> parts;
  std::vector<Matrix> precisions;
  Gaussian product;

  explicit Gaussians(const Shards& shards) : Gaussians(shards, moments_of(shards, true)) {}

  /// Brings `precisions` and `product` up to date with `parts`.
  void multiply() {
    Matrix precision = Matrix::Zero(hull.rank(), hull.rank());
    RowVector slope = RowVector::Zero(hull.rank());
    precisions.clear();
    for (const Gaussian& part : parts) {
      precision += precisions.emplace_back(part.precision());
      slope += times(part.mean, precisions.back());
    }
    const std::optional<Gaussian> found = Gaussian::from_precision(slope, precision);
    require(found.has_value(), "the shards' spreads differ too much for their covariances to be inverted");
    product = *found;
  }

 private:
  Gaussians(const Shards& shards, const Moments& moments) : hull(shards, moments), parts(shards.size()) {
    for (Index m = 0; m < shards.size(); ++m)
      if (shards[m].rows <= hull.rank())
        shards.refuse("too few draws: ", shards.shard_name(m), " has ", shards[m].rows, ", and ",
                      shards.columns(),
                      " columns need more; choose fewer columns, or use the method consensus_diagonal");
    if (!shards.options().force) hull.require_shared(shards, moments);
    const Matrix means = hull.z(transposed(moments.means));
    for (Index m = 0; m < shards.size(); ++m) {
      poll(shards.options().interrupt);
      auto part =
          Gaussian::from_covariance(means.row(m), cross(hull.to_z, times(moments.covariances[m], hull.to_z)));
      if (!part)
        shards.refuse("the draws of ", shards.shard_name(m),
                      " span fewer dimensions than the other shards' do: ",
                      "it has too few distinct draws, or columns that are tied together in it alone");
      parts[m] = std::move(*part);
    }
    multiply();
  }
};

}  // namespace polyakit::detail::combining
