// The default method: sets aside the columns that have no density of their own, and takes one round or two.
#pragma once

#include <polyakit/detail/combine/derived.hpp>
#include <polyakit/detail/combine/one_round.hpp>
#include <polyakit/detail/combine/second_round.hpp>

namespace polyakit::detail::combining {

/// Refuses a column that takes a few whole values, as a simulated count or an indicator does.
inline void require_continuous(const Shards& shards, const Hull& hull) {
  const Matrix sample = shards.subsample(0, tolerance::discrete_sample);
  for (const Index j : hull.free)
    if (hull.spread[j] < tolerance::discrete_spread && sample.rows() == tolerance::discrete_sample &&
        (sample.col(j).array() == sample.col(j).array().round()).all())
      refuse(shards.column_name(j),
             " takes only a few whole values, so it has no density to fit. Choose the columns that "
             "are the model's parameters");
}

/// For shards whose derived columns are hidden. `suspects` may be derived too, though no formula gave them.
inline Combined combine_parameters(const Shards& shards, const Gaussians& gaussians, const Indices& suspects,
                                   Engine& rng) {
  Problem problem = problem_of(shards, gaussians);
  if (!suspects.empty() && !shards.options().second_round)
    problem.refuse_unless_forced(
        shards.column_names(suspects),
        " seems to be a function of other columns, so the draws have no density to fit. "
        "Choose the columns that are the model's parameters");
  Combined result = shards.options().second_round ? second_round(problem, rng) : one_round(problem, rng);
  result.warnings.insert(result.warnings.begin(), problem.warnings.begin(), problem.warnings.end());
  return result;
}

inline Combined automatic(const Shards& shards, const Gaussians& gaussians, Engine& rng) {
  require_continuous(shards, gaussians.hull);
  const DerivedColumns derived = find_derived_columns(shards, gaussians.hull);
  if (derived.columns.empty()) return combine_parameters(shards, gaussians, derived.suspects, rng);

  // The caller's functions still see whole rows.
  const CombineOptions& given = shards.options();
  CombineOptions options = given;
  if (given.log_prior)
    options.log_prior = [&](const Matrix& x) { return given.log_prior(derived.restore(x)); };
  if (given.second_round)
    options.second_round = [&](std::vector<Matrix> points) {
      for (Matrix& x : points) x = derived.restore(x);
      return given.second_round(points);
    };
  std::vector<Matrix> draws;
  for (Index m = 0; m < shards.size(); ++m)
    draws.push_back(derived.without(shards.subsample(m, shards[m].rows)));
  const std::vector<ShardView> views(draws.begin(), draws.end());
  const Shards parameters(views, options);
  Combined result = combine_parameters(parameters, fit_gaussians(parameters), derived.suspects, rng);
  result.draws = derived.restore(result.draws);
  result.derived = derived.columns;
  for (const Index j : derived.columns) result.error[j] = result.error.maxCoeff();
  return result;
}

}  // namespace polyakit::detail::combining
