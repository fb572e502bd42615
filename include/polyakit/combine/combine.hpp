// Combines draws from the posteriors of shards of a data set into draws from the posterior of the whole.
#pragma once

#include <polyakit/combine/automatic.hpp>
#include <polyakit/combine/semiparametric.hpp>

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
  const Pairing pairing{shards.shortest(), options.shuffle ? Shuffle(rng()) : std::nullopt};
  if (shards.size() == 1 && !options.second_round) return {average(shards, pairing), 1, 0, {}, {}, false, {}};
  if (options.method == Combiner::average) return checked(shards, average(shards, pairing), nullptr);
  if (options.method == Combiner::consensus_diagonal)
    return checked(shards, consensus_diagonal(shards, pairing), nullptr);

  const Gaussians gaussians(shards);
  if (gaussians.hull.rank() == 0) return checked(shards, average(shards, pairing), nullptr);
  if (options.method == Combiner::automatic) return automatic(shards, gaussians, rng);
  if (options.method == Combiner::consensus)
    return checked(shards, consensus(shards, pairing, gaussians), &gaussians);
  return checked(shards, semiparametric(shards, gaussians, rng), &gaussians);
}

}  // namespace detail::combining

/// Draws from the product of the shards' posteriors. They do not depend on `options.threads`.
/// Throws std::invalid_argument on bad input, and, unless `options.force` is set, on a result that cannot
/// be trusted.
template <class Rng>
Combined combine(const std::vector<ShardView>& shards, Rng& rng, const CombineOptions& options = {}) {
  return detail::combining::combine({shards, options}, detail::random_word(rng));
}

/// The likely error of each column's mean in `draws`, which any method made from `shards`, in posterior
/// standard deviations. It takes about as long as the method consensus, and has the same limits.
inline Vector likely_error(const std::vector<ShardView>& shards, const Matrix& draws) {
  CombineOptions options;
  options.force = true;
  const detail::combining::Shards checked(shards, options);
  detail::require(draws.rows() > 0 && draws.cols() == checked.columns(), "the draws do not match the shards");
  return detail::combining::GaussianError(checked, detail::combining::Gaussians(checked)).of(draws);
}

}  // namespace polyakit
