// The semiparametric density product of Neiswanger, Wang and Xing (2014), at O(d) a proposal.
#pragma once

#include <polyakit/detail/combine/gaussians.hpp>

namespace polyakit::detail::combining {

/// Silverman's rule. Annealing supplies the power of the sample size as it goes.
inline Vector default_bandwidth(const Hull& hull, Index draws, bool anneal) {
  const double r = static_cast<double>(hull.rank()), size = anneal ? 1 : static_cast<double>(draws);
  return hull.spread * std::pow(4 / (r + 2) / size, 1 / (4 + r));
}

/// The product is a mixture with one component for each choice of a draw from every shard. A Metropolis
/// sweep over those choices precedes each output draw. It works in coordinates y in which the kernel is
/// `anneal * I` and the Gaussian product is N(0, diag(lambda)).
inline RowMatrix semiparametric(const Shards& shards, const Gaussians& gaussians, Engine& rng) {
  const CombineOptions& options = shards.options();
  const Hull& hull = gaussians.hull;
  const Gaussian& product = gaussians.product;
  const Index r = hull.rank(), count = shards.shortest();
  const double shard_count = static_cast<double>(shards.size());

  const Vector bandwidth =
      options.bandwidth.size() ? options.bandwidth : default_bandwidth(hull, count, options.anneal);
  const Vector inverse = (hull.spread.array() > 0).select(bandwidth.cwiseInverse(), 0.0);
  const Matrix in_bandwidths = scale_rows(transposed(times(product.root, hull.to_x)), inverse);
  const Matrix scatter = cross(in_bandwidths, in_bandwidths);
  require(scatter.allFinite() && scatter.trace() > tolerance::least_variance_in_bandwidths,
          "the bandwidth is out of all proportion to the draws");
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(scatter);
  const Matrix& vectors = axes.eigenvectors();
  const Array lambda =
      axes.eigenvalues().cwiseMax(axes.eigenvalues().maxCoeff() * tolerance::least_eigenvalue_ratio);
  const Matrix to_y = scale_rows(transposed(times(product.whiten, vectors)), Vector(lambda.sqrt()));

  // A column for each draw, and the draw's squared distance within its shard.
  std::vector<Matrix> y(shards.size());
  std::vector<Array> distances(shards.size());
  shards.for_each(4 + r / 2, [&](Index m, const Interrupt&) {
    const Matrix z = hull.z(shards.subsample(m, shards[m].rows));
    y[m] = times(to_y, transposed(shifted(z, -product.mean)));
    distances[m] = gaussians.parts[m].distances(z);
  });

  Indices chosen(shards.size());
  Array centre = Array::Zero(r), precision(r);
  for (Index m = 0; m < shards.size(); ++m) {
    chosen[m] = uniform_index(rng, shards[m].rows);
    centre += y[m].col(chosen[m]).array() / shard_count;
  }
  constexpr Index burn_in = 64, between_polls = 64;
  Matrix out(r, count);
  for (Index t = -burn_in; t < count; ++t) {
    if (t % between_polls == 0) poll(options.interrupt);
    const double a = options.anneal && t > 0
                         ? std::pow(static_cast<double>(t + 1), -2 / (4.0 + static_cast<double>(r)))
                         : 1;
    precision = (lambda + a / shard_count).inverse();
    for (Index m = 0; m < shards.size(); ++m) {
      const Index proposed = uniform_index(rng, shards[m].rows);
      const auto next = y[m].col(proposed).array(), last = y[m].col(chosen[m]).array();
      const auto shift = (next - last) * (1 / shard_count);
      const auto ends = 2 * centre + shift;
      const double cost = (shift * ((next + last - ends) * (shard_count / a) + ends * precision)).sum();
      if (!accept(rng, (distances[m][proposed] - distances[m][chosen[m]] - cost) / 2)) continue;
      centre += shift;
      chosen[m] = proposed;
    }
    // In units of the Gaussian product's spread.
    for (Index j = 0; t >= 0 && j < r; ++j)
      out(j, t) = centre[j] * precision[j] * std::sqrt(lambda[j]) +
                  normal(rng) * std::sqrt(precision[j] * a / shard_count);
  }
  return hull.x(product.from_standard(transposed(times(vectors, out))));
}

}  // namespace polyakit::detail::combining
