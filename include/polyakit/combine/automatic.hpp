// The default method: finds coordinates in which the shards have densities worth fitting, and fits them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <polyakit/combine/derived.hpp>
#include <polyakit/combine/fitted.hpp>
#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/overlap.hpp>
#include <polyakit/combine/recoding.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/tails.hpp>
#include <polyakit/common.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::combining {

/// Refuses a column that takes a few whole values, as a simulated count or an indicator does.
inline void require_continuous(const Shards& shards, const Hull& hull) {
  const Matrix sample = shards.subsample(0, 64);
  for (const Index j : hull.free)
    if (hull.spread[j] < 3 && sample.rows() == 64 &&
        (sample.col(j).array() == sample.col(j).array().round()).all())
      shards.refuse(shards.column_name(j),
                    " takes only a few whole values, so it has no density to fit. Choose the columns that "
                    "are the model's parameters");
}

/// The default method, after up to `recodings` changes of coordinates.
inline Combined automatic(const Shards& shards, Engine& rng, int recodings = 3) {
  const Gaussians gaussians(shards);
  const Hull& hull = gaussians.hull;
  if (hull.rank() == 0) return checked(shards, hull.centre.replicate(shards.longest(), 1), nullptr);
  require_continuous(shards, hull);
  const DerivedColumns derived(shards, hull);
  std::optional<Recoding> recoding = derived.left_out();
  if (!recoding) recoding = shorter_tails(shards, hull);
  if (recoding && recodings > 0)
    return combine_recoded(shards, *recoding,
                           [&](const Shards& recoded) { return automatic(recoded, rng, recodings - 1); });

  require_near(shards, gaussians, rng);
  std::vector<std::string> warnings;
  Combined result =
      checked(shards, fitted_product({shards, gaussians, derived.suspect()}, rng, warnings), &gaussians);
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  return result;
}

}  // namespace polyakit::detail::combining
