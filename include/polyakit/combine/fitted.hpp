// Fits each shard's log density, adds the fits, and samples their sum.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/linear.hpp>
#include <polyakit/combine/problem.hpp>
#include <polyakit/combine/regression.hpp>
#include <polyakit/combine/selection.hpp>
#include <polyakit/combine/surrogates.hpp>
#include <polyakit/combine/tempering.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// Pulls the shapes of the shards' covariances toward their mean, by the share of their spread that is noise.
inline Gaussians shrunk(const Problem& problem) {
  Gaussians result = problem.gaussians;
  const double r = static_cast<double>(result.hull.rank()), count = static_cast<double>(result.parts.size());
  const auto shape = [&](const Gaussian& part) {
    return Matrix(part.covariance() * (r / part.root.squaredNorm()));
  };
  Matrix mean = Matrix::Zero(result.hull.rank(), result.hull.rank());
  double noise = 0, spread = 0;
  for (Index m = 0; m < problem.shards.size(); ++m) {
    poll(problem.shards.options().interrupt);
    const Matrix own = shape(result.parts[m]);
    mean += own / count;
    spread += own.squaredNorm();
    noise += (r * r + r - 2) * (1 - 1 / count) * problem.autocorrelation_times[m] /
             static_cast<double>(problem.draws[m].rows());
  }
  spread -= count * mean.squaredNorm();
  const double pull = noise < spread ? noise / spread : 1;
  for (Gaussian& part : result.parts) {
    poll(problem.shards.options().interrupt);
    const Matrix covariance = ((1 - pull) * shape(part) + pull * mean) * (part.root.squaredNorm() / r);
    part = Gaussian::from_covariance(part.mean, covariance).value_or(part);
  }
  result.multiply();
  return result;
}

/// Tempers from `start`, draws from the first law of `path`, to the last law held to the support and divided
/// by the prior's extra copies. `path` takes points as the shards give them.
inline Matrix sample_path(const Problem& problem, const Matrix& start, const Path& path, Engine& rng) {
  const CombineOptions& options = problem.shards.options();
  const Hull& hull = problem.gaussians.hull;
  const Path corrected = [&](const Matrix& z) {
    poll(options.interrupt);
    const Matrix x = hull.x(z);
    const Mask inside = problem.support.box.contains(x);
    Matrix levels = path(x);
    Vector prior = Vector::Zero(inside.count());
    if (options.log_prior && inside.any()) {
      prior = options.log_prior(rows_where(x, inside));
      require(prior.size() == inside.count(), "log_prior gave ", prior.size(), " values for ", inside.count(),
              " points");
    }
    for (Index t = 0, next = 0; t < x.rows(); ++t) {
      const double level = inside[t]
                               ? levels(t, 1) - static_cast<double>(problem.shards.size() - 1) * prior[next++]
                               : -infinity;
      levels(t, 1) = std::isfinite(level) ? level : -infinity;
    }
    return levels;
  };
  return hull.x(Particles(hull.z(start), corrected, rng).run(problem.shards.longest()));
}

/// `draws` follow `law`, and are the answer unless a bound or the prior has a say.
inline Matrix sample_gaussian(const Problem& problem, const Gaussian& law, const Matrix& draws, Engine& rng) {
  if (!problem.shards.options().log_prior && problem.support.box.contains(draws).all()) return draws;
  const Path path = [&](const Matrix& x) {
    Matrix levels = Matrix::Zero(x.rows(), 2);
    levels.col(0) = law.distances(problem.gaussians.hull.z(x)) / -2;
    return levels;
  };
  return sample_path(problem, draws, path, rng);
}

/// Starts from the shard whose Gaussian is densest at the mean of the Gaussians' product.
inline Matrix sample_surrogates(const Problem& problem, const Surrogates& surrogates, Engine& rng) {
  const Shards& shards = problem.shards;
  Array densities(shards.size());
  for (Index m = 0; m < shards.size(); ++m) {
    const Gaussian& part = problem.gaussians.parts[m];
    densities[m] =
        part.whiten.diagonal().array().log().sum() - part.distances(problem.gaussians.product.mean)[0] / 2;
  }
  Index nearest = 0;
  densities.maxCoeff(&nearest);
  const Path path = [&](const Matrix& x) {
    constexpr Index share = 4 * tile_rows;
    Matrix levels(x.rows(), 2);
    const auto run = [&](Index task, const Interrupt& check) {
      const Index first = task * share, rows = std::min(share, x.rows() - first);
      const Matrix each = surrogates(x.middleRows(first, rows), 0, shards.size(), check);
      levels.middleRows(first, rows) << each.col(nearest), each.rowwise().sum() - each.col(nearest);
    };
    parallel_for(divide_up(x.rows(), share), shards.threads(surrogates.features().size() / 4),
                 shards.options().interrupt, run);
    return levels;
  };
  return sample_path(problem, problem.draws[nearest], path, rng);
}

/// As many draws as the longest shard has.
inline Matrix fitted_product(const Problem& problem, Engine& rng, std::vector<std::string>& warnings) {
  const Shards& shards = problem.shards;
  const Hull& hull = problem.gaussians.hull;
  const auto mostly_inside = [&](const Matrix& x) {
    return 10 * problem.support.box.contains(x).count() > x.rows();
  };

  std::optional<Surrogates> surrogates;
  if (!shards.options().log_density.empty()) surrogates = fit_log_density(problem, rng(), warnings);
  if (!surrogates) surrogates = fit_draws(problem, rng(), warnings);
  if (surrogates) {
    const Features& features = surrogates->features();
    if (features.is_crossed() && features.size() == features.quadratics())
      if (const auto law = features.gaussian_of(surrogates->coefficients().rowwise().sum()))
        if (const Matrix draws = hull.x(law->draw(shards.longest(), rng)); mostly_inside(draws))
          return sample_gaussian(problem, *law, draws, rng);
    return sample_surrogates(problem, *surrogates, rng);
  }

  // Consensus keeps what shape the shards share, which their Gaussians' product would lose.
  const Gaussians steadier = shrunk(problem);
  Matrix draws = consensus(shards, {shards.longest(), rng()}, steadier);
  if (shards.shortest() < shards.longest())
    draws =
        shifted(draws, times(RowVector(steadier.product.mean - hull.z(draws).colwise().mean()), hull.to_x));
  if (!mostly_inside(draws)) draws = average(shards, {shards.longest(), rng()});
  return sample_gaussian(problem, steadier.product, draws, rng);
}

}  // namespace polyakit::detail::combining
