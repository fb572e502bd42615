// Combines draws from the posteriors of shards of a data set into draws from the posterior of the whole.
#pragma once

#include <polyakit/combine/types.hpp>
#include <polyakit/detail/random/variates.hpp>

namespace polyakit {
namespace detail {
Combined combine_from_seed(const std::vector<ShardView>& shards, std::uint64_t seed,
                           const CombineOptions& options);
}

/// Draws from the product of the shards' posteriors. They do not depend on `options.threads`.
/// Throws std::invalid_argument on bad input, and, unless `options.force` is set, on a result that cannot
/// be trusted.
template <class Rng>
Combined combine(const std::vector<ShardView>& shards, Rng& rng, const CombineOptions& options = {}) {
  return detail::combine_from_seed(shards, detail::random_word(rng), options);
}

/// The likely error of each column's mean in `draws`, which any method made from `shards`, in posterior
/// standard deviations. It takes about as long as the method consensus, and has the same limits.
Vector likely_error(const std::vector<ShardView>& shards, const Matrix& draws);

/// How many columns are neither constant nor functions of earlier ones.
Index count_parameters(const std::vector<ShardView>& shards, const Interrupt& interrupt = {});

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/combine/combine.ipp>
#endif
