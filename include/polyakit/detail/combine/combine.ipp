// The bodies of combine/combine.hpp.
#pragma once

#include <polyakit/combine/combine.hpp>
#include <polyakit/detail/combine/automatic.hpp>
#include <polyakit/detail/combine/semiparametric.hpp>

namespace polyakit {
namespace detail::combining {

inline void check_options(const Shards& shards) {
  const CombineOptions& options = shards.options();
  const bool is_automatic = options.method == Combiner::automatic;
  require(is_automatic || (options.log_density.empty() && !options.second_round),
          "log_density is only for the method auto");
  require(is_automatic || !options.log_prior, "log_prior is only for the method auto");
  if (const Vector& bandwidth = options.bandwidth; bandwidth.size() > 0) {
    require(options.method == Combiner::semiparametric, "bandwidth is only for the method semiparametric");
    require(bandwidth.size() == shards.columns(), "the bandwidth has ", bandwidth.size(), " entries for ",
            shards.columns(), " columns");
    for (const double width : bandwidth)
      require(width > 0 && width < infinity, "the bandwidth must be positive and finite, not ", width);
  }
  if (options.log_density.empty()) return;
  shards.require_density_for_each(options.log_density.size());
  for (Index m = 0; m < shards.size(); ++m) {
    const Vector& log_densities = options.log_density[m];
    if (log_densities.size() != shards[m].rows)
      refuse("log_density has ", log_densities.size(), " values for the ", shards[m].rows, " draws of ",
             shards.shard_name(m));
    for (Index t = 0; t < log_densities.size(); ++t)
      if (!std::isfinite(log_densities[t]))
        refuse("log_density is ", log_densities[t], " for ", shards.shard_name(m), ", draw ", t,
               "; it must be finite");
  }
}

inline Combined combine_shards(const Shards& shards, std::uint64_t seed) {
  check_options(shards);
  const CombineOptions& options = shards.options();
  Engine rng(seed);
  const Pairing pairing{shards.shortest(), options.shuffle ? Shuffle(rng()) : std::nullopt};
  if (shards.size() == 1 && !options.second_round) {
    Combined alone;
    alone.draws = average(shards, pairing);
    return alone;
  }
  if (options.method == Combiner::average) return judge_overlap(shards, average(shards, pairing), nullptr);
  if (options.method == Combiner::consensus_diagonal)
    return judge_overlap(shards, consensus_diagonal(shards, pairing), nullptr);

  const Gaussians gaussians = fit_gaussians(shards);
  if (gaussians.hull.rank() == 0) return judge_overlap(shards, average(shards, pairing), nullptr);
  if (options.method == Combiner::automatic) return automatic(shards, gaussians, rng);
  if (options.method == Combiner::consensus)
    return judge_overlap(shards, consensus(shards, pairing, gaussians), &gaussians);
  return judge_overlap(shards, semiparametric(shards, gaussians, rng), &gaussians);
}

}  // namespace detail::combining

POLYAKIT_INLINE Combined detail::combine_from_seed(const std::vector<ShardView>& shards, std::uint64_t seed,
                                                   const CombineOptions& options) {
  return combining::combine_shards({shards, options}, seed);
}

POLYAKIT_INLINE Vector likely_error(const std::vector<ShardView>& shards, const Matrix& draws) {
  using namespace detail::combining;
  CombineOptions options;
  options.force = true;
  const Shards all(shards, options);
  detail::require(draws.rows() > 0 && draws.cols() == all.columns(), "the draws do not match the shards");
  return gaussian_error(all, fit_gaussians(all)).of(draws);
}

POLYAKIT_INLINE Index count_parameters(const std::vector<ShardView>& shards, const Interrupt& interrupt) {
  using namespace detail::combining;
  CombineOptions options;
  options.parameters_first = true;
  options.interrupt = interrupt;
  const Shards all(shards, options);
  const Hull hull = fit_gaussians(all).hull;
  return hull.rank() == 0 ? 0
                          : hull.rank() - static_cast<Index>(find_derived_columns(all, hull).formulas.size());
}

}  // namespace polyakit
