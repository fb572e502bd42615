// What the steps of the default method share.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/support.hpp>
#include <polyakit/common.hpp>
#include <polyakit/stats/ess.hpp>

namespace polyakit::detail::combining {

struct Problem {
  /// Longer shards are thinned for the fits, which by then are limited by their features.
  static constexpr Index most_draws = 50000;
  /// For `Shards::threads`: the fits are always worth threads.
  static constexpr Index heavy = 1000;

  const Shards& shards;
  const Gaussians& gaussians;
  std::optional<Index> suspect;  ///< A column that may be a function of the others.
  std::vector<Matrix> draws;
  Support support;
  Array autocorrelation_times;  ///< Of each shard's `draws`.

  Problem(const Shards& given, const Gaussians& fitted, std::optional<Index> maybe_derived)
      : shards(given),
        gaussians(fitted),
        suspect(maybe_derived),
        draws(copies(given)),
        support(draws, fitted.hull),
        autocorrelation_times(given.size()) {
    shards.for_each(16, [&](Index m, const Interrupt& check) {
      const Matrix z = gaussians.hull.z(draws[m]);
      double time = 0;
      for (Index j = 0; j < z.cols(); ++j) {
        check();
        time += static_cast<double>(z.rows()) / effective_sample_size(z.col(j));
      }
      autocorrelation_times[m] = std::max(time / static_cast<double>(z.cols()), 1.0);
    });
  }

 private:
  static std::vector<Matrix> copies(const Shards& given) {
    std::vector<Matrix> result(given.size());
    given.for_each(4, [&](Index m, const Interrupt&) { result[m] = given.subsample(m, most_draws); });
    return result;
  }
};

}  // namespace polyakit::detail::combining
