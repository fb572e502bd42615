// Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006) from a law that we have draws of to the product.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/support.hpp>
#include <polyakit/common.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/random/variates.hpp>

namespace polyakit::detail::combining {

struct Tempered {
  double power;
  Array weights;  ///< At most 1.
};

/// `exp(power * levels)`, at about the greatest power up to `most` that leaves an effective `size`.
inline Tempered tempered(const Array& levels, double size, double most) {
  const Array relative = levels - levels.maxCoeff();
  for (Tempered found{most, {}};; found.power *= 0.8) {
    found.weights = (found.power * relative).exp();
    const double total = found.weights.sum();
    if (total * total >= size * found.weights.square().sum() || found.power < 1e-12) return found;
  }
}

/// Two columns for rows of points: the log density of the first law, and what the last law adds to it.
/// Minus infinity in the second rules a point out.
using Path = std::function<Matrix(const Matrix&)>;

class Particles {
 public:
  /// `start` holds draws from the first law of the path.
  Particles(const Matrix& start, Path path, Engine& rng)
      : path_(std::move(path)), rng_(rng), z_(start), levels_(path_(start)) {}

  /// Draws from the last law, in random order. Each stage halves the effective size, resamples, and moves.
  Matrix run(Index count) {
    for (int stage = 0; power_ < 1; ++stage) {
      const auto alive = static_cast<double>((levels_.col(1).array() > -infinity).count());
      require(alive > 0 && stage < 200 && z_.cwiseAbs().maxCoeff() < 1e100,
              "the product of the shards' densities could not be sampled: they have no region in common, or "
              "log_prior is not the prior that they used");
      const Tempered step = tempered(levels_.col(1), alive / 2, 1 - power_);
      power_ = step.power == 1 - power_ ? 1 : power_ + step.power;
      resample(step.weights, std::max(count, least_particles));
      const std::optional<Gaussian> fitted = Gaussian::from_draws(z_);
      for (int move = 0; move < (power_ < 1 ? 12 : 36); ++move)
        fitted&& move % 3 == 0 ? jump(*fitted) : wander();
    }
    Matrix draws(count, z_.cols());
    const Permutation order(z_.rows(), rng_());
    for (Index t = 0; t < count; ++t) draws.row(t) = z_.row(order(t));
    return draws;
  }

 private:
  static constexpr Index least_particles = 2000;

  /// Systematic resampling.
  void resample(const Array& weights, Index count) {
    const double spacing = weights.sum() / static_cast<double>(count);
    Indices picks;
    double ahead = uniform(rng_) * spacing;
    for (Index t = 0; t < weights.size(); ++t)
      for (ahead -= weights[t]; ahead < 0; ahead += spacing) picks.push_back(t);
    picks.resize(count, Index{picks.back()});
    z_ = rows_at(z_, picks);
    levels_ = rows_at(levels_, picks);
  }

  /// Proposals from a Gaussian, wherever the particle is.
  void jump(const Gaussian& law) {
    const Matrix proposals = law.draw(z_.rows(), rng_);
    settle(proposals, (law.distances(proposals) - law.distances(z_)) / 2);
  }

  /// Steps along the difference of two other particles (ter Braak, 2006), which can cross between modes.
  void wander() {
    Matrix proposals = z_;
    const double scale = 1.7 / std::sqrt(static_cast<double>(z_.cols()));
    for (Index t = 0; t < z_.rows(); ++t) {
      const Index from = uniform_index(rng_, z_.rows()), to = uniform_index(rng_, z_.rows());
      proposals.row(t) += scale * std::exp(1.8 * uniform(rng_) - 1.5) * (z_.row(to) - z_.row(from));
    }
    settle(proposals, Array::Zero(z_.rows()));
  }

  void settle(const Matrix& proposals, const Array& correction) {
    const Matrix levels = path_(proposals), change = levels - levels_;
    for (Index t = 0; t < z_.rows(); ++t) {
      if (!accept(rng_, change(t, 0) + power_ * change(t, 1) + correction[t])) continue;
      z_.row(t) = proposals.row(t);
      levels_.row(t) = levels.row(t);
    }
  }

  Path path_;
  Engine& rng_;
  Matrix z_, levels_;
  double power_ = 0;
};

}  // namespace polyakit::detail::combining
