// Combines draws from the posteriors of shards of a data set into draws from the posterior of the whole.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <polyakit/combine/fitted.hpp>
#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/linear.hpp>
#include <polyakit/combine/overlap.hpp>
#include <polyakit/combine/semiparametric.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/types.hpp>
#include <polyakit/common.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/random/variates.hpp>

namespace polyakit {
namespace detail::combining {

inline void check_options(const Shards& shards) {
  const CombineOptions& options = shards.options();
  const bool is_automatic = options.method == Combiner::automatic;
  require(is_automatic || options.log_density.empty(), "log_density is only for the method auto");
  require(is_automatic || !options.log_prior, "log_prior is only for the method auto");
  if (const Vector& bandwidth = options.bandwidth; bandwidth.size() > 0) {
    require(options.method == Combiner::semiparametric, "bandwidth is only for the method semiparametric");
    require(bandwidth.size() == shards.columns(), "the bandwidth has ", bandwidth.size(), " entries for ",
            shards.columns(), " columns");
    for (const double width : bandwidth)
      require(width > 0 && width < infinity, "the bandwidth must be positive and finite, not ", width);
  }
  if (options.log_density.empty()) return;
  require(static_cast<Index>(options.log_density.size()) == shards.size(), "log_density is for ",
          options.log_density.size(), " shards, but there are ", shards.size());
  for (Index m = 0; m < shards.size(); ++m) {
    const Vector& levels = options.log_density[m];
    if (levels.size() != shards[m].rows)
      shards.refuse("log_density has ", levels.size(), " values for the ", shards[m].rows, " draws of ",
                    shards.shard_name(m));
    for (Index t = 0; t < levels.size(); ++t)
      if (!std::isfinite(levels[t]))
        shards.refuse("log_density is ", levels[t], " for ", shards.shard_name(m), ", draw ", t,
                      "; it must be finite");
  }
}

inline Combined combine(const Shards& shards, std::uint64_t seed) {
  check_options(shards);
  const CombineOptions& options = shards.options();
  Engine rng(seed);
  const Pairing pairing{shards.shortest(), options.shuffle ? std::optional(rng()) : std::nullopt};
  Combined result;
  if (shards.size() == 1) {
    result.draws = average(shards, pairing);
    return result;
  }
  if (options.method == Combiner::average || options.method == Combiner::consensus_diagonal) {
    result.draws = (options.method == Combiner::average ? average : consensus_diagonal)(shards, pairing);
    record_overlap(shards, nullptr, result);
    return result;
  }

  const Gaussians gaussians(shards);
  const Hull& hull = gaussians.hull;
  if (hull.rank() == 0) {
    result.draws =
        hull.centre.replicate(options.method == Combiner::automatic ? shards.longest() : pairing.count, 1);
  } else if (options.method == Combiner::consensus) {
    result.draws = consensus(shards, pairing, gaussians);
  } else {
    // A kernel or a polynomial might hide the gap, and take long over it.
    require_near(shards, overlap_of(shards, hull.x(gaussians.product.draw(33, rng)), &gaussians));
    if (options.method == Combiner::semiparametric)
      result.draws = semiparametric(shards, gaussians, rng);
    else
      result.draws = fitted_product(shards, gaussians, rng, result.warnings);
  }
  record_overlap(shards, hull.rank() > 0 ? &gaussians : nullptr, result);
  return result;
}

}  // namespace detail::combining

/// Draws from the product of the shards' posteriors. They do not depend on `options.threads`.
/// Throws std::invalid_argument on bad input, and on shards too far apart unless `options.force` is set.
template <class Rng>
Combined combine(const std::vector<ShardView>& shards, Rng& rng, const CombineOptions& options = {}) {
  return detail::combining::combine({shards, options}, detail::random_word(rng));
}

}  // namespace polyakit
