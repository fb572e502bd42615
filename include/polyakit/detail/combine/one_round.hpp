// The default without a second round. Of consensus and two fits of the shards' densities, it takes the one
// whose likely error is least, and refuses if that is too large. No choice depends on the caller's seed.
#pragma once

#include <polyakit/detail/combine/contrast.hpp>
#include <polyakit/detail/combine/error.hpp>
#include <polyakit/detail/combine/importance.hpp>
#include <polyakit/detail/combine/linear.hpp>
#include <polyakit/detail/combine/modes.hpp>
#include <polyakit/detail/combine/overlap.hpp>
#include <polyakit/detail/combine/regression.hpp>

namespace polyakit::detail::combining {

/// One way to draw from the product, with its likely error in each column.
struct Candidate {
  std::function<Matrix(Engine&)> draw;
  Matrix trial;  ///< Draws from a fixed seed, to judge it by.
  Array error;

  double worst() const { return error.maxCoeff(); }
};

/// Importance sampling of a fitted log density. Nothing if the weights show that it failed.
inline std::optional<Candidate> sample_product(const Problem& problem, const LogDensity& product) {
  constexpr Index pooled_draws = 4000;
  constexpr std::size_t most_modes = 8;
  const Shards& shards = problem.shards;
  Engine fixed;
  ImportanceSampler sampler(
      problem, split_by_mode(problem.hull, shards.pooled(pooled_draws), most_modes),
      [&, product](const Matrix& x) { return log_posterior(shards, product, problem.support, x); });
  WeightedSample trial = sampler.run(tolerance::least_ess, fixed);
  if (!trial.is_verified) return {};
  const auto draw = [sampler, count = shards.longest()](Engine& rng) mutable {
    return sampler.run(std::max(count, tolerance::least_ess), rng).resample(count, rng);
  };
  const Array moves = (problem.hull.spread.array() > 0).cast<double>();
  return Candidate{draw, trial.resample(2 * tolerance::least_ess, fixed),
                   moves * error_factor(problem.hull) / std::sqrt(shards.longest())};
}

/// Consensus keeps what shape the shards share, which their Gaussians' product would lose. The plain average
/// stands in for any draw that leaves the support. Only the product can be divided by a prior.
inline std::optional<Candidate> from_gaussians(const Problem& problem, const GaussianError& error) {
  const Shards& shards = problem.shards;
  if (shards.options().log_prior) {
    auto found = sample_product(problem, [&](const Matrix& x) {
      return Vector(problem.gaussians.product.distances(problem.hull.z(x)) / -2);
    });
    for (Index j = 0; found && j < shards.columns(); ++j)
      found->error[j] +=
          error.total()[j] * std::max(standard_deviation(found->trial.col(j)) / error.spread[j], 1.0);
    return found;
  }
  const auto draw = [&](Engine& rng) {
    const Pairing pairing{shards.longest(), rng()};
    Matrix draws = consensus(shards, pairing, problem.gaussians);
    if (const Indices outside = places_of(!within(problem.support, draws)); !outside.empty()) {
      const RowMatrix plain = average(shards, pairing);
      for (const Index t : outside) draws.row(t) = plain.row(t);
    }
    return draws;
  };
  Engine fixed;
  const Matrix trial = draw(fixed);
  return Candidate{draw, trial, error.of(trial)};
}

/// By regression on the log densities that came with the draws. Its error follows the residuals, and grows as
/// the product moves away from a shard.
inline std::optional<Candidate> from_log_density(Problem& problem, const GaussianError& gaussian) {
  Engine fixed;
  const std::optional<DensityRegression> fit = fit_log_density(problem, fixed);
  auto found = fit ? sample_product(problem, fit->sum(problem, 0, problem.shards.size())) : std::nullopt;
  if (!found) return {};
  const double furthest = gaussian.distances.maxCoeff(),
               inexactness = std::min(tolerance::inexactness_per_misfit * fit->misfit, 1.0);
  const double bias = fit->misfit * (1 + furthest / 2 + gaussian.coherence()) +
                      inexactness * std::max(tolerance::least_regression_bias,
                                             tolerance::regression_bias_per_distance * furthest);
  found->error += (found->error > 0).cast<double>() * bias;
  return found;
}

/// By noise-contrastive estimation. Its noise is the coefficients', carried to each mean by its covariance
/// with the features. Its bias grows with the correction that it made to the Gaussians' product, the shards'
/// distance, and the powers it took.
inline std::optional<Candidate> from_draws(const Problem& problem, const GaussianError& gaussian) {
  const ContrastFit fit = fit_by_contrast(problem);
  auto found = sample_product(problem, surrogate(problem, fit.features, fit.coefficients,
                                                 Extrapolation::capped, 0, problem.shards.size()));
  if (!found) return {};
  // Remote points have huge features, which do nothing under a cap.
  const Matrix values = centred(fit.features(found->trial));
  const Array leverage = times(values, fit.covariance).cwiseProduct(values).rowwise().sum();
  const Indices usual = places_of(leverage <= quantile(leverage, tolerance::usual_leverage));
  const Matrix draws = centred(rows_at(found->trial, usual)),
               responses = cross(rows_at(values, usual), draws);
  const Array bias = tolerance::bias_per_correction * gaussian.offset(found->trial).sqrt() +
                     tolerance::bias_per_distance * gaussian.distances.mean() +
                     tolerance::bias_per_power * std::sqrt(fit.powers) * gaussian.coherence();
  for (const Index j : problem.hull.varying()) {
    const Vector response = responses.col(j) / (draws.col(j).norm() * std::sqrt(draws.rows()));
    const double noise = std::sqrt(response.dot(Vector(times(fit.covariance, response))));
    found->error[j] = std::hypot(found->error[j], error_factor(problem.hull) * noise, bias[j]);
  }
  return found;
}

/// Columns in which a shard has several modes, whose weights its chains may have wrong, or that have
/// collapsed onto a bound, as they do when the noise in the shards' powers of the distance adds up.
inline Indices unreliable_spreads(const Problem& problem, const Matrix& draws) {
  Mask is_unsure = Mask::Zero(draws.cols());
  for (Index m = 0; m < problem.shards.size(); ++m) {
    poll(problem.shards.options().interrupt);
    const Matrix some = problem.shards.subsample(m, tolerance::valley_sample);
    for (const Index j : problem.hull.varying())
      is_unsure[j] |= find_valley(some.col(j), tolerance::valley_run).has_value();
  }
  for (const Bound& bound : problem.support) {
    const Array distances = bound.distances(draws);
    is_unsure[bound.column] |=
        distances.mean() < tolerance::collapsed_distance * standard_deviation(distances);
  }
  return places_of(is_unsure);
}

inline Combined one_round(Problem& problem, Engine& rng) {
  const Shards& shards = problem.shards;
  const Index r = problem.hull.rank();
  const char* remedies =
      "Have a second round verify the result, with log_density as functions or with stan_model "
      "(--stan-model); or use fewer shards, or more draws";
  for (Index m = 0; m < shards.size(); ++m)
    require_near(shards, m, &problem.gaussians, problem.hull.x(problem.gaussians.product.mean));
  if (const Indices columns = heterogeneous_columns(problem); !columns.empty())
    problem.refuse_unless_forced(heterogeneity_message(shards, columns), ". ", remedies);

  const GaussianError gaussian = gaussian_error(shards, problem.gaussians);
  std::optional<Candidate> best = from_gaussians(problem, gaussian);
  const auto consider = [&](std::optional<Candidate> other) {
    if (other && (!best || other->worst() < best->worst())) best = std::move(other);
  };
  if (!shards.options().log_density.empty()) consider(from_log_density(problem, gaussian));
  // The fit removes bias but adds noise.
  const bool is_biased = !best || (best->worst() > tolerance::small_error &&
                                   gaussian.bias.maxCoeff() > gaussian.noise.maxCoeff());
  const bool is_affordable = r <= (shards.size() <= tolerance::few_shards ? tolerance::most_rank_of_few
                                                                          : tolerance::most_rank_of_many) &&
                             2 * shards.shortest() >= tolerance::draws_per_quadratic * (r + 1) * (r + 2);
  if (is_biased && is_affordable) consider(from_draws(problem, gaussian));
  require(best.has_value(),
          "the shards' fitted densities could not be divided by their prior: the fits are too rough, or "
          "log_prior is not the prior that they used. ",
          remedies);

  if (best->worst() > tolerance::most_error)
    problem.refuse_unless_forced("the likely error is up to ", std::round(10 * best->worst()) / 10,
                                 " posterior standard deviations, in ",
                                 shards.column_names(places_of(best->error > tolerance::most_error)), ". ",
                                 remedies);
  if (const Indices columns = unreliable_spreads(problem, best->trial); !columns.empty())
    problem.refuse_unless_forced("the spread of ", shards.column_names(columns),
                                 " cannot be trusted: a shard has several modes there, as when its "
                                 "chains switch labels, or the result has collapsed onto a bound. ",
                                 remedies);
  Combined result = judge_overlap(shards, best->draw(rng), &problem.gaussians);
  result.error = best->error;
  return result;
}

}  // namespace polyakit::detail::combining
