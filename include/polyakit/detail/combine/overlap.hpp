// How far the combined draws lie from each shard.
#pragma once

#include <polyakit/detail/combine/gaussians.hpp>
#include <polyakit/detail/combine/statistics.hpp>

namespace polyakit::detail::combining {

/// Squared distances of a shard's `own` draws and of `combined` ones from the shard's mean: Mahalanobis
/// distances if there are Gaussians, or else the largest over columns.
inline std::pair<Array, Array> distances_from(const Shards& shards, Index m, const Gaussians* gaussians,
                                              const Matrix& own, const Matrix& combined) {
  if (gaussians) {
    // A covariance fits its own draws better than it fits new ones.
    const double rows = static_cast<double>(shards[m].rows), r = static_cast<double>(gaussians->hull.rank());
    const Gaussian& part = gaussians->parts[m];
    return {part.distances(gaussians->hull.z(own)),
            part.distances(gaussians->hull.z(combined)) * (1 - r / rows)};
  }
  Array inner = Array::Zero(own.rows()), outer = Array::Zero(combined.rows());
  for (Index j = 0; j < own.cols(); ++j) {
    // Unlike a variance, the mean absolute deviation cannot overflow.
    constexpr double gaussian_ratio = 1.25;  // Of the standard deviation to it.
    const double mean = own(0, j) + (own.col(j).array() - own(0, j)).mean();
    const double spread =
        gaussian_ratio * (own.col(j).array() - mean).abs().mean() + tolerance::round_off * std::abs(mean);
    const double scale = 1 / std::max(spread, std::numeric_limits<double>::min());
    inner = inner.max((own.col(j).array() - mean).abs() * scale);
    outer = outer.max((combined.col(j).array() - mean).abs() * scale);
  }
  return {inner.square(), outer.square()};
}

/// Refuses, unless forced, a result whose `mean` is far outside shard m. No seed moves the mean.
inline void require_near(const Shards& shards, Index m, const Gaussians* gaussians, const Matrix& mean) {
  constexpr Index sample = 128;
  constexpr double million = 1e6;
  const auto [own, theirs] = distances_from(shards, m, gaussians, shards.subsample(m, sample), mean);
  const double gap = std::sqrt(std::max(theirs[0] - 2 * own.mean(), 0.0));
  if (gap > tolerance::widest_gap && !shards.options().force)
    refuse("the shards are too far apart to combine: the result would lie ",
           gap < million ? message(std::round(gap)) : "millions of", " standard deviations outside ",
           shards.shard_name(m),
           ". Check that all shards fit the same model to a random part of the data, and that their columns "
           "mean the same; the option force overrides this");
}

/// The share of shard m's draws beyond the median of `draws`. Looks at a few, and at more only where those
/// cannot tell it from zero.
inline double share_beyond(const Shards& shards, Index m, const Gaussians* gaussians,
                           const RowMatrix& draws) {
  constexpr Index first_look = 32, growth = 8, last_look = 16384, most_combined = 1024, enough_beyond = 2;
  for (Index look = first_look;; look *= growth) {
    poll(shards.options().interrupt);
    const Matrix combined = Shards::subsample(draws, std::min(look / 2, most_combined));
    auto [own, theirs] = distances_from(shards, m, gaussians, shards.subsample(m, look), combined);
    const double median = quantile(std::move(theirs), 0.5);
    const Index beyond = (own >= median).count();
    if (beyond < enough_beyond && look < std::min(shards[m].rows, last_look)) continue;

    const double share = static_cast<double>(std::max<Index>(beyond, 1)) / static_cast<double>(own.size());
    if (beyond > 0) return share;
    const double mean = own.mean(), variance = (own - mean).square().mean();
    return variance > 0 ? std::min(share, normal_tail(gamma_score(median, mean, variance))) : 0;
  }
}

/// The result with its overlap, whatever that is.
inline Combined with_overlap(const Shards& shards, RowMatrix draws, const Gaussians* gaussians) {
  Combined result;
  if (shards.shortest() < tolerance::fewest_overlap_draws) result.overlap = not_a_number;
  for (Index m = 0; m < shards.size() && result.overlap > 0; ++m)
    if (const double share = share_beyond(shards, m, gaussians, draws); share < result.overlap) {
      result.overlap = share;
      result.worst_shard = m;
    }
  result.draws = std::move(draws);
  return result;
}

/// The result with its overlap. Warns if that is poor, and refuses if the shards are far apart. Well-behaved
/// shards' shares are nearly uniform, so the share that earns a warning falls with their number.
inline Combined judge_overlap(const Shards& shards, RowMatrix draws, const Gaussians* gaussians) {
  Combined result = with_overlap(shards, std::move(draws), gaussians);
  if (!(result.overlap < tolerance::overlap_false_alarms / static_cast<double>(shards.size()))) return result;
  const Matrix mean = gaussians ? gaussians->hull.x(gaussians->product.mean) : result.draws.colwise().mean();
  for (Index m = 0; m < shards.size(); ++m)
    require_near(shards, (result.worst_shard + m) % shards.size(), gaussians, mean);
  result.warnings.push_back(message("poor overlap: the combined draws lie where ",
                                    shards.shard_name(result.worst_shard),
                                    " has next to no draws, so they rest on extrapolation. Split the data at "
                                    "random, or into fewer shards"));
  return result;
}

}  // namespace polyakit::detail::combining
