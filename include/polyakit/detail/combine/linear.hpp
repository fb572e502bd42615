// The methods that average the shards' draws: plainly, or with the weights of Scott et al. (2016).
// The weights sum to the identity, so the result is x_0 + sum of W_m (x_m - x_0), which keeps constants
// exactly.
#pragma once

#include <polyakit/detail/combine/gaussians.hpp>
#include <polyakit/detail/combine/tiles/weighted_sums.hpp>

namespace polyakit::detail::combining {

inline RowMatrix average(const Shards& shards, const Pairing& pairing) {
  if (shards.longest() > pairing.count) shards.require_finite(pairing.shuffle ? 0 : pairing.count);
  const double weight = 1 / static_cast<double>(shards.size());
  return weigh_columns(shards, pairing, Matrix::Constant(shards.columns(), shards.size(), weight));
}

inline RowMatrix consensus_diagonal(const Shards& shards, const Pairing& pairing) {
  const Matrix variances = moments_of(shards, SecondMoments::variances).variances;
  Eigen::ArrayXXd precisions = (variances.array() > 0).select(variances.cwiseInverse(), 1.0);
  precisions.colwise() /= Array(precisions.rowwise().sum());
  return weigh_columns(shards, pairing, precisions);
}

inline RowMatrix consensus(const Shards& shards, const Pairing& pairing, const Gaussians& gaussians) {
  const Hull& hull = gaussians.hull;
  const Index d = shards.columns();
  const Matrix back = cross(hull.to_x, gaussians.product.covariance()), forth = transposed(hull.to_z);
  // Across the hull there is nothing but rounding error, which is averaged.
  Matrix across = Matrix::Zero(d, d);
  if (hull.rank() < d)
    across = (Matrix::Identity(d, d) - cross(hull.to_x, forth)) / static_cast<double>(shards.size());
  std::vector<Matrix> weights(shards.size());
  for (Index m = 1; m < shards.size(); ++m) {
    poll(shards.options().interrupt);
    weights[m] = times(times(back, gaussians.precisions[m]), forth) + across;
  }

  return weigh_by_matrices(shards, pairing, std::move(weights));
}

}  // namespace polyakit::detail::combining
