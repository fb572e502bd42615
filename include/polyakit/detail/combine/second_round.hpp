// The second round: the shards evaluate their densities at proposed points, until the weights verify them.
#pragma once

#include <polyakit/detail/combine/agreement.hpp>
#include <polyakit/detail/combine/error.hpp>
#include <polyakit/detail/combine/importance.hpp>
#include <polyakit/detail/combine/modes.hpp>
#include <polyakit/detail/combine/overlap.hpp>

namespace polyakit::detail::combining {

inline std::vector<Vector> ask(const Shards& shards, const std::vector<Matrix>& points) {
  std::vector<Vector> levels = shards.options().second_round(points);
  require(static_cast<Index>(levels.size()) == shards.size(), "log_density is for ", levels.size(),
          " shards, but there are ", shards.size());
  for (Index m = 0; m < shards.size(); ++m) {
    const Matrix& own = points[static_cast<std::size_t>(m) % points.size()];
    require(levels[m].size() == own.rows(), "the log density of ", shards.shard_name(m), " gave ",
            levels[m].size(), " values for ", own.rows(), " points");
    for (const Index t : places_of(!(levels[m].array() < infinity)))
      refuse("the log density of ", shards.shard_name(m), " is ", std::isnan(levels[m][t]) ? "NaN" : "+inf",
             " at (", own.row(t).head(std::min<Index>(own.cols(), 8)).format({6, Eigen::DontAlignCols, ", "}),
             own.cols() > 8 ? ", ...)" : ")", "; it must be finite, or -inf outside the support");
  }
  return levels;
}

inline Combined second_round(Problem& problem, Engine& rng) {
  constexpr Index tested_draws = 1200, pooled_draws = 10000;
  constexpr std::size_t most_humps = 64;
  const Shards& shards = problem.shards;
  const ShardDensities densities = [&](const std::vector<Matrix>& points) { return ask(shards, points); };
  if (const auto fault = disagreement(problem, densities, tested_draws, rng))
    problem.doubt(
        "log_density is wrong: ", *fault,
        ". Check that the functions are in the shards' order, take the columns in the result's order, "
        "hold the prior that the shard used and include no Jacobian, and that the chains converged");
  const std::vector<Matrix> humps = humps_of(problem.hull, shards.pooled(pooled_draws), most_humps);
  if (humps.size() > most_humps)
    problem.doubt("the draws have over ", most_humps,
                  " modes, which are too many to verify. Identify the model, as by ordering its labels");

  const LogDensity product = [&](const Matrix& x) {
    Vector total = Vector::Zero(x.rows());
    for (const Vector& levels : densities({x})) total += levels;
    return total;
  };
  // The shards are spared the odd point past a doubtful bound. If there are many, they may hold mass.
  const auto target = [&](const Matrix& x) {
    Support support;
    for (const Bound& bound : problem.support)
      if (bound.is_sure || 200 * (!bound.allows(x)).count() < x.rows()) support.push_back(bound);
    return posterior_at(shards, product, support, x);
  };
  Weighted found = Importance(problem, humps, target).run(Importance::least_size, rng);
  require(found.size > 0, "no point was found where every shard's density",
          shards.options().log_prior ? " and log_prior" : "", " is finite");
  if (!found.is_verified)
    problem.doubt("the second round could not verify a result: its last weights are worth ",
                  std::round(found.size), " draws, of ", Importance::least_size,
                  " needed, and their Pareto k is ", std::round(100 * found.tail) / 100,
                  ". The posterior may be improper, or have a funnel or tight constraints. Choose only the "
                  "columns that "
                  "the densities depend on, or another form of the model");

  Combined result = with_overlap(shards, found.resample(shards.longest(), rng), &problem.gaussians);
  result.verified = problem.warnings.empty();
  result.error = error_factor(problem.hull) * found.standard_errors();
  if (!result.verified) result.error = (result.error.array() > 0).select(infinity, result.error);
  if (const Indices columns = discordant_columns(problem); !columns.empty())
    problem.warnings.push_back(discord(shards, columns));
  return result;
}

}  // namespace polyakit::detail::combining
