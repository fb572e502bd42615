// The shards' moments, checked for what no method can combine.
#pragma once

#include <polyakit/detail/combine/tiles/running_sums.hpp>

namespace polyakit::detail::combining {

/// Sets to exactly zero the variances of columns that vary by no more than rounding error. Refuses a column
/// whose square would overflow or vanish, or that is constant in some shards but not in others.
inline void identify_constants(const Shards& shards, Moments& moments) {
  if (!(moments.variances.array() < tolerance::most_variance).all()) shards.require_finite();
  for (Index j = 0; j < shards.columns(); ++j) {
    Index constant = -1, varying = -1;
    for (Index m = 0; m < shards.size(); ++m) {
      const double variance = moments.variances(j, m),
                   noise = tolerance::round_off * std::abs(moments.means(j, m));
      const double step = std::abs(shards[m](shards[m].rows - 1, j) - shards[m](0, j));
      if (!(variance < tolerance::most_variance) ||
          (variance < tolerance::least_variance && step > 2 * noise))
        refuse("the spread of ", shards.column_name(j), " in ", shards.shard_name(m),
               " is not between 1e-140 and 1e140; change its unit");
      if (variance < tolerance::least_variance || std::sqrt(variance) <= noise)
        constant = m;
      else
        varying = m;
    }
    if (constant < 0) continue;
    if (varying >= 0)
      refuse(shards.column_name(j), " is constant in ", shards.shard_name(constant), " but not in ",
             shards.shard_name(varying), "; rerun that shard if its chain is stuck, or leave the column out");
    moments.variances.row(j).setZero();
    for (Matrix& covariance : moments.covariances) {
      covariance.row(j).setZero();
      covariance.col(j).setZero();
    }
  }
}

inline Moments moments_of(const Shards& shards, SecondMoments wanted) {
  const bool has_covariances = wanted == SecondMoments::covariances;
  require(!has_covariances || shards.columns() <= tolerance::most_correlated_columns, "there are ",
          shards.columns(), " columns, and this method takes at most ", tolerance::most_correlated_columns,
          "; choose columns, or use the method consensus_diagonal");
  for (Index m = 0; m < shards.size(); ++m)
    if (shards[m].rows < 2) refuse("too few draws: ", shards.shard_name(m), " has 1, and needs 2 or more");
  Moments moments = !has_covariances && shards.are_interleaved() ? interleaved_variances(shards)
                                                                 : summed_moments(shards, wanted);
  identify_constants(shards, moments);
  return moments;
}

}  // namespace polyakit::detail::combining
