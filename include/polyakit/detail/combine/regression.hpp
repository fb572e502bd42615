// Fits log densities to their known values at the draws.
#pragma once

#include <polyakit/detail/combine/agreement.hpp>
#include <polyakit/detail/combine/features.hpp>
#include <polyakit/detail/combine/proposal.hpp>

namespace polyakit::detail::combining {

/// The shards' log densities as linear functions of features.
struct DensityRegression {
  Features features;
  Matrix coefficients;  ///< A column for each shard.
  std::vector<Array> residuals;
  double misfit = 0;  ///< See `misfit_under`.

  /// The root of the sum over shards of the mean squared residual to expect at new draws.
  double misfit_under(const std::vector<Array>& weights) const {
    constexpr double least_spare = 0.1;  // Of the draws, once each feature has used one up.
    double sum = 0;
    for (std::size_t m = 0; m < weights.size(); ++m) {
      const Array shares = weights[m] / weights[m].sum();
      const double spare =
          std::max(1 - static_cast<double>(features.size()) / effective_size(shares), least_spare);
      sum += (shares * residuals[m].square()).sum() / (spare * spare);
    }
    return std::sqrt(sum);
  }

  /// The sum of the fits of `count` shards from `begin`.
  LogDensity sum(const Problem& problem, Index begin, Index count) const {
    const Extrapolation extrapolation =
        misfit < tolerance::exact_misfit ? Extrapolation::trusted : Extrapolation::capped;
    return surrogate(problem, features, coefficients, extrapolation, begin, count);
  }

  /// The weights, moved toward where the product has its mass. The product of the first few shards
  /// shows that as well as the whole.
  std::vector<Array> focused(const Problem& problem, std::vector<Array> weights) const {
    constexpr Index few_shards = 16, draws_per_kept_draw = 4, kept_per_feature = 3;
    constexpr double least_weight = 1e-4;
    const LogDensity product = sum(problem, 0, std::min(problem.shards.size(), few_shards));
    for (std::size_t m = 0; m < weights.size(); ++m) {
      const auto size = static_cast<double>(
          std::max(weights[m].size() / draws_per_kept_draw, kept_per_feature * features.size()));
      const Array near = tempered(product(problem.draws[m]), size);
      weights[m] *= near + least_weight * near.maxCoeff();
    }
    return weights;
  }
};

/// Weighted least squares of each shard's log densities on the features of its draws.
inline DensityRegression regress(const Problem& problem, const Features& features,
                                 const std::vector<Array>& log_densities, const std::vector<Array>& weights) {
  DensityRegression fit{features, Matrix(features.size(), problem.shards.size()),
                        std::vector<Array>(log_densities.size())};
  problem.shards.for_each(Problem::fit_operations, [&](Index m, const Interrupt&) {
    const Matrix values = features(problem.draws[m]);
    const Array roots = weights[m].sqrt();
    fit.coefficients.col(m) = least_squares(scale_rows(values, roots.matrix()), roots * log_densities[m]);
    fit.residuals[m] = log_densities[m] - times(values, fit.coefficients.col(m)).array();
  });
  fit.misfit = fit.misfit_under(weights);
  return fit;
}

/// Nothing if the log densities cannot be used. If they are at fault, a warning says how.
inline std::optional<DensityRegression> fit_log_density(Problem& problem, Engine& rng) {
  constexpr Index draws_per_feature = 4, most_features = 500;
  const auto set_aside = [&](const std::string& reason) {
    problem.warnings.push_back("log_density was set aside, and the draws alone were used: " + reason);
    return std::nullopt;
  };
  const Shards& shards = problem.shards;
  std::vector<Array> log_densities, weights;
  Index distinct = Problem::most_draws;
  double variance = 0;
  for (Index m = 0; m < shards.size(); ++m) {
    const Array given = Shards::subsample(shards.options().log_density[m], Problem::most_draws);
    const Array column = problem.draws[m].col(problem.hull.free[0]);
    distinct = std::min(distinct, count_distinct(column));
    if (distinct > tolerance::draws_to_show_rounding &&
        count_distinct(given) < tolerance::fewest_distinct_densities &&
        standard_deviation(given) > tolerance::flat_log_density)
      return set_aside("it is rounded too coarsely. Save more digits, as CmdStan's sig_figs does");
    log_densities.emplace_back(given - given.mean());
    variance += log_densities[m].square().mean();
    weights.emplace_back(within(problem.support, problem.draws[m]).cast<double>());
  }

  // Tier after tier, while there are enough draws, until one fits well.
  const Features all(problem, std::min(distinct / draws_per_feature, most_features));
  std::optional<DensityRegression> best;
  std::size_t tier = 0;
  for (; tier < all.tiers.size() && all.tiers[tier] <= distinct / 2; ++tier) {
    DensityRegression fit =
        regress(problem, all.subset(places_of(Mask::Ones(all.tiers[tier]))), log_densities, weights);
    if (!best || fit.misfit < tolerance::least_misfit_progress * best->misfit) best = std::move(fit);
    if (best->misfit < tolerance::good_misfit) break;
  }
  if (!best || best->misfit > tolerance::most_unexplained * std::sqrt(variance) + tolerance::good_misfit)
    return tier < 2 ? std::nullopt
                    : set_aside(
                          "no polynomial in the columns fits it. It may be out of order, or depend on "
                          "parameters that were left out");

  std::vector<LogDensity> densities;
  for (Index m = 0; m < shards.size(); ++m) densities.push_back(best->sum(problem, m, 1));
  // A rough fit can fail the test though the densities are right.
  if (const auto fault = density_mismatch(problem, in_turn(densities), Problem::most_draws, rng))
    return best->misfit > tolerance::trusted_residual * std::sqrt(shards.size())
               ? std::nullopt
               : set_aside(*fault + ". Stan's lp__ includes the Jacobian of any bounds");
  if (best->misfit < tolerance::good_misfit) return best;
  DensityRegression near = regress(problem, best->features, log_densities, best->focused(problem, weights));
  near.misfit = std::max(near.misfit, near.misfit_under(near.focused(problem, weights)));
  return near.misfit < best->misfit ? near : best;
}

}  // namespace polyakit::detail::combining
