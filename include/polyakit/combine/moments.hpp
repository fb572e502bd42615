// The means and variances, or covariances, of all shards in one pass over memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/tiles.hpp>
#include <polyakit/common.hpp>
#include <polyakit/parallel.hpp>

namespace polyakit::detail::combining {

inline constexpr Index most_correlated_columns = 2000;

/// Running sums of one shard's deviations from its first draw, so that a constant has no variance at all.
class ShardSums {
 public:
  ShardSums(const Tiling& tiling, const VectorView& first_draw, bool crossed)
      : tiling_(tiling),
        origin_(tiling.repeated(first_draw)),
        sums_(Vector::Zero(tiling.period)),
        products_(Matrix::Zero(crossed ? tiling.padded : tiling.period, crossed ? tiling.padded : 1)) {}

  void add(const double* draws, Index count, double* scratch) {
    count_ += static_cast<double>(count);
    const bool crossed = products_.cols() > 1;
    tiling_.for_each_period(count, [&](Index start, Index length) {
      const double* __restrict x = draws + start, * __restrict origin = origin_.data();
      double* __restrict sums = sums_.data(), * __restrict squares = products_.data();
      double* __restrict deviations = scratch + start;
      if (crossed) {
        for (Index i = 0; i < length; ++i) sums[i] += deviations[i] = x[i] - origin[i];
      } else {
        for (Index i = 0; i < length; ++i) {
          const double deviation = x[i] - origin[i];
          sums[i] += deviation;
          squares[i] += deviation * deviation;
        }
      }
    });
    if (!crossed) return;
    const Index width = tiling_.width, groups = divide_up(count, tiling_.group);
    std::fill(scratch + count * tiling_.columns, scratch + groups * width, 0.0);
    add_product(products_, width, {scratch, 1, width}, {scratch, width, 1}, groups, true);
  }

  Vector mean() const { return origin_.head(tiling_.columns) + folded(sums_.data()) / count_; }

  Vector variance() const {
    return (folded(products_.data()) - folded(sums_.data()).cwiseAbs2() / count_) / (count_ - 1);
  }

  Matrix covariance() const {
    const Index d = tiling_.columns;
    const Vector sums = folded(sums_.data());
    Matrix lower = sums * (sums.transpose() / -count_);
    for (Index start = 0; start < tiling_.width; start += d) lower += products_.block(start, start, d, d);
    lower /= count_ - 1;
    return lower.selfadjointView<Eigen::Lower>();
  }

 private:
  Vector folded(const double* period) const {
    return Matrix::Map(period, tiling_.columns, tiling_.period / tiling_.columns).rowwise().sum();
  }

  Tiling tiling_;
  double count_ = 0;
  Vector origin_, sums_;
  Matrix products_;
};

struct Moments {
  Matrix means, variances;          ///< A column for each shard. A constant's variance is exactly 0.
  std::vector<Matrix> covariances;  ///< If asked for.
};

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
        shards.refuse("the spread of ", shards.column_name(j), " in ", shards.shard_name(m),
                      " is not between 1e-140 and 1e140; change its unit");
      (variance < least || std::sqrt(variance) <= noise ? still : moving) = m;
    }
    if (still < 0) continue;
    if (moving >= 0)
      shards.refuse(shards.column_name(j), " is constant in ", shards.shard_name(still), " but not in ",
                    shards.shard_name(moving),
                    "; rerun that shard if its chain is stuck, or leave the column out");
    moments.variances.row(j).setZero();
    for (Matrix& covariance : moments.covariances) {
      covariance.row(j).setZero();
      covariance.col(j).setZero();
    }
  }
}

inline Moments moments_of(const Shards& shards, bool crossed) {
  const Index d = shards.columns(), count = shards.size();
  require(!crossed || d <= most_correlated_columns, "there are ", d,
          " columns, and this method takes at most ", most_correlated_columns,
          "; choose columns, or use the method consensus_diagonal");
  for (Index m = 0; m < count; ++m)
    if (shards[m].rows < 2)
      shards.refuse("too few draws: ", shards.shard_name(m), " has 1, and needs 2 or more");

  Moments moments{Matrix(d, count), Matrix(d, count), std::vector<Matrix>(crossed ? count : 0)};
  const Tiling tiling(d, crossed ? 64 : 1);
  // Shards that are interleaved in memory are read together, so that each cache line is fetched once.
  const Index threads = shards.threads(crossed ? 1 + d / 8 : 1);
  const bool interleaved = count > 1 && std::abs(shards[0].row_stride) > d && shards[0].column_stride != 1;
  const Index together = interleaved ? divide_up(count, threads) : 1;
  const auto run = [&](Index task, const Interrupt& check) {
    const Index begin = task * together, end = std::min(begin + together, count);
    Vector buffer = tiling.buffer(), scratch = tiling.buffer();
    std::vector<ShardSums> sums;
    for (Index m = begin; m < end; ++m)
      sums.emplace_back(tiling, shards.subsample(m, 1).transpose(), crossed);
    for (Index first = 0; first < shards.longest(); first += tiling.rows) {
      if (first / tiling.rows % 16 == 15) check();
      for (Index m = begin; m < end; ++m)
        if (const Index rows = std::min(tiling.rows, shards[m].rows - first); rows > 0)
          sums[m - begin].add(shards.read(m, first, rows, buffer.data()), rows, scratch.data());
    }
    for (Index m = begin; m < end; ++m) {
      if (crossed) moments.covariances[m] = sums[m - begin].covariance();
      moments.means.col(m) = sums[m - begin].mean();
      moments.variances.col(m) =
          crossed ? Vector(moments.covariances[m].diagonal()) : sums[m - begin].variance();
    }
  };
  parallel_for(divide_up(count, together), threads, shards.options().interrupt, run);
  settle_variances(shards, moments);
  return moments;
}

}  // namespace polyakit::detail::combining
