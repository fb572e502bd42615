// A Gaussian for each shard, and their product.
#pragma once

#include <polyakit/detail/combine/hull.hpp>
#include <polyakit/detail/random/variates.hpp>

namespace polyakit::detail::combining {

inline Matrix normals(Index rows, Index columns, Engine& rng) {
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(rng); });
}

/// A Gaussian law of row vectors.
struct Gaussian {
  RowVector mean;
  Matrix root;    ///< Standard normals times this have the covariance.
  Matrix whiten;  ///< Its inverse. It is triangular, so its diagonal gives the determinant.

  /// Nothing unless the covariance is positive definite.
  static std::optional<Gaussian> from_covariance(const RowVector& mean, const Matrix& covariance) {
    const Eigen::LLT<Matrix> cholesky(covariance);
    const auto residuals = cholesky.matrixLLT().diagonal().array().square();
    if (cholesky.info() != Eigen::Success ||
        !(residuals > tolerance::least_free_variance * covariance.diagonal().array()).all())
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

  Matrix covariance() const { return cross(root, root); }
  Matrix precision() const { return times(whiten, transposed(whiten)); }
  Matrix from_standard(const Matrix& rows) const { return shifted(times(rows, root), mean); }
  Matrix to_standard(const Matrix& rows) const { return times(shifted(rows, -mean), whiten); }
  /// Squared Mahalanobis distances from the mean.
  Array distances(const Matrix& rows) const { return squared_row_norms(to_standard(rows)); }

  /// Draws from the Student t with this centre and scale, and `dof` degrees of freedom.
  Matrix draw_t(Index count, double dof, Engine& rng) const {
    assert(dof >= 2);
    Vector radii(count);
    for (double& radius : radii) radius = std::sqrt(dof / 2 / gamma_above_one(rng, dof / 2));
    return from_standard(scale_rows(normals(count, mean.size(), rng), radii));
  }

  /// Its log density, up to a constant that depends on `dof` and the dimension alone.
  Array log_density_t(const Matrix& rows, double dof) const {
    assert(whiten.isUpperTriangular(0) || whiten.isLowerTriangular(0));
    const double power = (dof + static_cast<double>(mean.size())) / 2;
    return whiten.diagonal().array().log().sum() - power * (1 + distances(rows) / dof).log();
  }
};

/// The shards' Gaussians, in the coordinates of their hull.
struct Gaussians {
  Hull hull;
  std::vector<Gaussian> parts;
  std::vector<Matrix> precisions;
  Gaussian product;
};

inline Gaussians fit_gaussians(const Shards& shards) {
  const Moments moments = moments_of(shards, SecondMoments::covariances);
  Hull hull = hull_of(shards, moments);
  for (Index m = 0; m < shards.size(); ++m)
    if (shards[m].rows <= hull.rank())
      refuse("too few draws: ", shards.shard_name(m), " has ", shards[m].rows, ", and ", shards.columns(),
             " columns need more; choose fewer columns, or use the method consensus_diagonal");
  if (!shards.options().force) require_shared_hull(shards, moments, hull);
  const Matrix means = hull.z(transposed(moments.means));
  std::vector<Gaussian> parts;
  std::vector<Matrix> precisions;
  Matrix precision = Matrix::Zero(hull.rank(), hull.rank());
  RowVector slope = RowVector::Zero(hull.rank());
  for (Index m = 0; m < shards.size(); ++m) {
    poll(shards.options().interrupt);
    auto part =
        Gaussian::from_covariance(means.row(m), cross(hull.to_z, times(moments.covariances[m], hull.to_z)));
    if (!part)
      refuse("the draws of ", shards.shard_name(m), " span fewer dimensions than the other shards' do: ",
             "it has too few distinct draws, or columns that are tied together in it alone");
    parts.push_back(std::move(*part));
    precisions.push_back(parts[m].precision());
    precision += precisions[m];
    slope += times(parts[m].mean, precisions[m]);
  }
  const std::optional<Gaussian> found = Gaussian::from_precision(slope, precision);
  require(found.has_value(), "the shards' spreads differ too much for their covariances to be inverted");
  return {std::move(hull), std::move(parts), std::move(precisions), *found};
}

}  // namespace polyakit::detail::combining
