// The shards' moments, checked for what no method can combine.
#pragma once

#include <polyakit/detail/combine/tiles/running_sums.hpp>

namespace polyakit::detail::combining {

inline constexpr Index most_correlated_columns = 2000;

/// Refuses a column that is out of range, or that moves in some shards but not in others.
inline void settle_variances(const Shards& shards, Moments& moments) {
  constexpr double least = 1e-280, most = 1e280;
  if (!(moments.variances.array() < most).all()) shards.require_finite();
  for (Index j = 0; j < shards.columns(); ++j) {
    Index still = -1, moving = -1;
    for (Index m = 0; m < shards.size(); ++m) {
      const double variance = moments.variances(j, m), noise = round_off * std::abs(moments.means(j, m));
      const double step = std::abs(shards[m](shards[m].rows - 1, j) - shards[m](0, j));
      if (!(variance < most) || (variance < least && step > 2 * noise))
        refuse("the spread of ", shards.column_name(j), " in ", shards.shard_name(m),
               " is not between 1e-140 and 1e140; change its unit");
      if (variance < least || std::sqrt(variance) <= noise)
        still = m;
      else
        moving = m;
    }
    if (still < 0) continue;
    if (moving >= 0)
      refuse(shards.column_name(j), " is constant in ", shards.shard_name(still), " but not in ",
             shards.shard_name(moving), "; rerun that shard if its chain is stuck, or leave the column out");
    moments.variances.row(j).setZero();
    for (Matrix& covariance : moments.covariances) {
      covariance.row(j).setZero();
      covariance.col(j).setZero();
    }
  }
}

inline Moments moments_of(const Shards& shards, SecondMoments wanted) {
  const bool crossed = wanted == SecondMoments::covariances;
  require(!crossed || shards.columns() <= most_correlated_columns, "there are ", shards.columns(),
          " columns, and this method takes at most ", most_correlated_columns,
          "; choose columns, or use the method consensus_diagonal");
  for (Index m = 0; m < shards.size(); ++m)
    if (shards[m].rows < 2) refuse("too few draws: ", shards.shard_name(m), " has 1, and needs 2 or more");
  Moments moments =
      !crossed && shards.are_interleaved() ? interleaved_variances(shards) : summed_moments(shards, wanted);
  settle_variances(shards, moments);
  return moments;
}

}  // namespace polyakit::detail::combining
