// What the steps of the default method share.
#pragma once

#include <polyakit/detail/combine/gaussians.hpp>
#include <polyakit/detail/combine/support.hpp>

namespace polyakit::detail::combining {

struct Problem {
  /// Longer shards are thinned for the fits, which by then are limited by their features.
  static constexpr Index most_draws = 20000;
  /// The work on each number, for `Shards::threads`: enough that the fits are always worth threads.
  static constexpr Index fit_operations = 1000;

  const Shards& shards;
  const Gaussians& gaussians;
  const Hull& hull;
  std::vector<Matrix> draws;  ///< Of each shard, thinned to `most_draws`.
  Support support;
  std::vector<std::string> warnings;

  /// Refuses for this reason or, if forced, warns of it.
  template <class... Parts>
  void refuse_unless_forced(const Parts&... parts) {
    if (!shards.options().force)
      refuse(parts..., ". To have a result all the same, pass force=True (--force)");
    warnings.push_back(message(parts...));
  }
};

/// Both arguments must outlive the result.
inline Problem problem_of(const Shards& shards, const Gaussians& gaussians) {
  assert(gaussians.hull.rank() > 0);
  std::vector<Matrix> draws;
  for (Index m = 0; m < shards.size(); ++m) draws.push_back(shards.subsample(m, Problem::most_draws));
  Support support;
  for (const Index j : gaussians.hull.varying())
    for (const double sign : {1, -1})
      if (const auto bound = find_bound(draws, j, sign)) support.push_back(*bound);
  return {shards, gaussians, gaussians.hull, std::move(draws), std::move(support), {}};
}

}  // namespace polyakit::detail::combining
