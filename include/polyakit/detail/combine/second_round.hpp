// The second round: the shards evaluate their densities at proposed points, until the weights verify them.
#pragma once

#include <polyakit/detail/combine/agreement.hpp>
#include <polyakit/detail/combine/error.hpp>
#include <polyakit/detail/combine/importance.hpp>
#include <polyakit/detail/combine/modes.hpp>
#include <polyakit/detail/combine/overlap.hpp>

namespace polyakit::detail::combining {

/// Calls the user's log densities, and checks what they return.
inline std::vector<Vector> evaluate_shards(const Shards& shards, const std::vector<Matrix>& points) {
  constexpr Index most_shown = 8;
  std::vector<Vector> log_densities = shards.options().second_round(points);
  shards.require_density_for_each(log_densities.size());
  for (Index m = 0; m < shards.size(); ++m) {
    const Matrix& own = points[static_cast<std::size_t>(m) % points.size()];
    require(log_densities[m].size() == own.rows(), "the log density of ", shards.shard_name(m), " gave ",
            log_densities[m].size(), " values for ", own.rows(), " points");
    for (const Index t : places_of(!(log_densities[m].array() < infinity)))
      refuse("the log density of ", shards.shard_name(m), " is ",
             std::isnan(log_densities[m][t]) ? "NaN" : "+inf", " at (",
             own.row(t).head(std::min(own.cols(), most_shown)).format({6, Eigen::DontAlignCols, ", "}),
             own.cols() > most_shown ? ", ...)" : ")", "; it must be finite, or -inf outside the support");
  }
  return log_densities;
}

inline Combined second_round(Problem& problem, Engine& rng) {
  constexpr Index pooled_draws = 10000;
  const Shards& shards = problem.shards;
  const ShardDensities densities = [&](const std::vector<Matrix>& points) {
    return evaluate_shards(shards, points);
  };
  if (const auto fault = density_mismatch(problem, densities, tolerance::tested_draws, rng))
    problem.refuse_unless_forced(
        "log_density is wrong: ", *fault,
        ". Check that the functions are in the shards' order, take the columns in the result's order, "
        "hold the prior that the shard used and include no Jacobian, and that the chains converged");
  const std::vector<Matrix> modes =
      split_by_mode(problem.hull, shards.pooled(pooled_draws), tolerance::most_modes);
  if (modes.size() > tolerance::most_modes)
    problem.refuse_unless_forced(
        "the draws have over ", tolerance::most_modes,
        " modes, which are too many to verify. Identify the model, as by ordering its labels");

  const LogDensity product = [&](const Matrix& x) {
    Vector total = Vector::Zero(x.rows());
    for (const Vector& log_densities : densities({x})) total += log_densities;
    return total;
  };
  // A bound that is not sure is kept while it cuts off only a few points, so that the shards are not asked
  // about points where their densities may be undefined. Many points past it may hold mass.
  const auto target = [&](const Matrix& x) {
    Support support;
    for (const Bound& bound : problem.support)
      if (bound.is_sure || tolerance::points_per_cut_point * (!bound.allows(x)).count() < x.rows())
        support.push_back(bound);
    return log_posterior(shards, product, support, x);
  };
  WeightedSample found = ImportanceSampler(problem, modes, target).run(tolerance::least_ess, rng);
  require(found.ess > 0, "no point was found where every shard's density",
          shards.options().log_prior ? " and log_prior" : "", " is finite");
  if (!found.is_verified)
    problem.refuse_unless_forced(
        "the second round could not verify a result: its last weights are worth ", std::round(found.ess),
        " draws, of ", tolerance::least_ess, " needed, and their Pareto k is ",
        std::round(100 * found.pareto_k) / 100,
        ". The posterior may be improper, or have a funnel or tight constraints. Choose only the columns "
        "that the densities depend on, or another form of the model");

  Combined result = with_overlap(shards, found.resample(shards.longest(), rng), &problem.gaussians);
  result.verified = problem.warnings.empty();
  result.error = error_factor(problem.hull) * found.standard_errors();
  if (!result.verified) result.error = (result.error.array() > 0).select(infinity, result.error);
  if (const Indices columns = heterogeneous_columns(problem); !columns.empty())
    problem.warnings.push_back(heterogeneity_message(shards, columns));
  return result;
}

}  // namespace polyakit::detail::combining
