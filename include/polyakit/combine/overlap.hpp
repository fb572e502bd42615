// How far the combined draws lie from each shard.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <polyakit/combine/evidence.hpp>
#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// Two shards 50 standard deviations apart are each 25 from their combination.
inline constexpr double widest_gap = 20;

struct Overlap {
  double share = 1;  ///< The least, over shards, of the share of draws beyond the median combined draw.
  double gap = 0;    ///< The most standard deviations from a shard to that draw, less the usual scatter.
  Index worst_shard = 0;
};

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
    // The absolute deviation cannot overflow, and 1.25 of it is a Gaussian's standard deviation.
    const double mean = own(0, j) + (own.col(j).array() - own(0, j)).mean();
    const double spread = 1.25 * (own.col(j).array() - mean).abs().mean() + round_off * std::abs(mean);
    const double scale = 1 / std::max(spread, std::numeric_limits<double>::min());
    inner = inner.max((own.col(j).array() - mean).abs() * scale);
    outer = outer.max((combined.col(j).array() - mean).abs() * scale);
  }
  return {inner.square(), outer.square()};
}

/// Looks at a few draws of each shard, and at more only where those leave doubt.
inline Overlap overlap_of(const Shards& shards, const RowMatrix& draws, const Gaussians* gaussians) {
  constexpr Index first_look = 32, enough_beyond = 2;
  Overlap overlap;
  if (shards.shortest() < 8) return {std::numeric_limits<double>::quiet_NaN()};
  for (Index m = 0; m < shards.size(); ++m) {
    for (Index look = first_look;; look *= 8) {
      poll(shards.options().interrupt);
      const Matrix combined = Shards::subsample(draws, std::min<Index>(look / 2, 1024));
      auto [own, theirs] = distances_from(shards, m, gaussians, shards.subsample(m, look), combined);
      std::nth_element(theirs.begin(), theirs.begin() + theirs.size() / 2, theirs.end());
      const double median = theirs[theirs.size() / 2], mean = own.mean();
      const Index beyond = (own >= median).count();
      if (beyond < enough_beyond && look < std::min<Index>(shards[m].rows, 16384)) continue;

      double share = static_cast<double>(std::max<Index>(beyond, 1)) / static_cast<double>(own.size());
      if (beyond == 0) {
        const double variance = (own - mean).square().mean();
        share = variance > 0 ? std::min(share, normal_tail(gamma_score(median, mean, variance))) : 0;
      }
      const double gap = beyond > 0 ? 0 : std::sqrt(std::max(median - 2 * mean, 0.0));
      if (share < overlap.share || (share == overlap.share && gap > overlap.gap)) overlap.worst_shard = m;
      overlap.share = std::min(overlap.share, share);
      overlap.gap = std::max(overlap.gap, gap);
      break;
    }
  }
  return overlap;
}

inline void require_near(const Shards& shards, const Overlap& overlap) {
  if (overlap.gap > widest_gap && !shards.options().force)
    shards.refuse(
        "the shards are too far apart to combine: the result would lie ",
        overlap.gap < 1e6 ? message(std::round(overlap.gap)) : "millions of", " standard deviations outside ",
        shards.shard_name(overlap.worst_shard),
        ". Check that all shards fit the same model to a random part of the data, and that their columns "
        "mean the same; the option force overrides this");
}

/// Judges by the Gaussians' product, before a fit that might hide the gap and take long over it.
inline void require_near(const Shards& shards, const Gaussians& gaussians, Engine& rng) {
  require_near(shards, overlap_of(shards, gaussians.hull.x(gaussians.product.draw(33, rng)), &gaussians));
}

/// The result, with its overlap. Well-behaved shards' shares are nearly uniform, so the level that earns a
/// warning falls with their number.
inline Combined checked(const Shards& shards, RowMatrix draws, const Gaussians* gaussians) {
  const Overlap overlap = overlap_of(shards, draws, gaussians);
  require_near(shards, overlap);
  Combined result{std::move(draws), overlap.share, overlap.worst_shard, {}};
  if (overlap.share < 0.01 / static_cast<double>(shards.size()))
    result.warnings.push_back(
        message("poor overlap: the combined draws lie where ", shards.shard_name(overlap.worst_shard),
                " has next to no draws, so they rest on extrapolation. Split the data at "
                "random, or into fewer shards"));
  return result;
}

}  // namespace polyakit::detail::combining
