// The means and variances, or covariances, of all shards in one pass over memory.
#pragma once

#include <polyakit/detail/combine/algebra.hpp>
#include <polyakit/detail/combine/tiles/tiles.hpp>

namespace polyakit::detail::combining {

enum class SecondMoments { variances, covariances };

/// Running sums of one shard's deviations from its first draw, so that a constant has no variance at all.
class ShardSums {
 public:
  ShardSums(const VectorView& first_draw, SecondMoments wanted)
      : d_(first_draw.size()),
        period_(d_ < least_period ? d_ * line_size * divide_up(least_period / line_size, d_) : d_),
        grouping_(d_),
        origin_(first_draw.replicate(period_ / d_, 1)),
        sums_(Vector::Zero(period_)),
        squares_(Vector::Zero(wanted == SecondMoments::variances ? period_ : 0)),
        products_(Matrix::Zero(
            grouping_.padded, wanted == SecondMoments::covariances ? grouping_.width + product_overrun : 0)) {
  }

  void add_squares(const double* draws, Index count) {
    assert(squares_.size() == period_);
    count_ += static_cast<double>(count);
    const double* __restrict origin = origin_.data();
    double* __restrict sums = sums_.data(), * __restrict squares = squares_.data();
    // Memory delivers more to several distant readers than to one.
    const Index size = count * d_, quarter = size / (4 * period_) * period_;
    for (Index start = 0; start < quarter; start += period_) {
      const double* __restrict x = draws + start;
      for (Index i = 0; i < period_; ++i) {
        const double a = x[i] - origin[i], b = x[i + quarter] - origin[i];
        const double c = x[i + 2 * quarter] - origin[i], e = x[i + 3 * quarter] - origin[i];
        sums[i] += (a + b) + (c + e);
        squares[i] += (a * a + b * b) + (c * c + e * e);
      }
    }
    for (Index start = 4 * quarter; start < size; start += period_)
      for (Index i = 0, end = std::min(period_, size - start); i < end; ++i) {
        const double deviation = draws[start + i] - origin[i];
        sums[i] += deviation;
        squares[i] += deviation * deviation;
      }
  }

  void add_products(const double* draws, Index count, double* __restrict scratch, Lookahead ahead) {
    count_ += static_cast<double>(count);
    const double* __restrict origin = origin_.data();
    double* __restrict sums = sums_.data();
    const Index size = count * d_, width = grouping_.width, groups = divide_up(size, width);
    for (Index start = 0; start < size; start += period_)
      for (Index i = 0, end = std::min(period_, size - start); i < end; ++i) {
        const double deviation = draws[start + i] - origin[i];
        scratch[start + i] = deviation;
        sums[i] += deviation;
      }
    std::fill(scratch + size, scratch + groups * width, 0.0);
    add_product(products_, width, {scratch, 1, width}, {scratch, width, 1}, groups, Blocks::lower, ahead);
  }

  Vector mean() const { return origin_.head(d_) + folded(sums_) / count_; }
  Vector variance() const { return (folded(squares_) - folded(sums_).cwiseAbs2() / count_) / (count_ - 1); }

  Matrix covariance() const {
    const Vector sums = folded(sums_);
    Matrix lower = times(sums, transposed(sums)) / -count_;
    for (Index start = 0; start < grouping_.width; start += d_)
      lower += products_.block(start, start, d_, d_);
    lower /= count_ - 1;
    return lower.selfadjointView<Eigen::Lower>();
  }

 private:
  Vector folded(const Vector& period) const {
    return Matrix::Map(period.data(), d_, period_ / d_).rowwise().sum();
  }

  static constexpr Index least_period = 128;
  Index d_;
  Index period_;  ///< Several draws' worth of sums are kept, so that a tile is one long vector.
  Grouping grouping_;
  double count_ = 0;
  Vector origin_, sums_, squares_;
  Matrix products_;
};

struct Moments {
  Matrix means, variances;          ///< A column for each shard. A constant's variance is exactly 0.
  std::vector<Matrix> covariances;  ///< If asked for.
};

inline Moments summed_moments(const Shards& shards, SecondMoments wanted) {
  const bool has_covariances = wanted == SecondMoments::covariances;
  constexpr Index product_tile_size = 2048, fewest_product_rows = 64, square_tile_size = 1 << 20;
  constexpr Index tiles_between_polls = 8;
  const Index d = shards.columns(), count = shards.size();
  Moments moments{Matrix(d, count), Matrix(d, count), std::vector<Matrix>(has_covariances ? count : 0)};
  const Index threads = shards.threads(has_covariances ? 1 + d / 8 : 1);
  const Index together = shards.are_interleaved() ? divide_up(count, threads) : 1;
  const Index tile = has_covariances ? Tiles::rows_for(shards, {}, product_tile_size, fewest_product_rows)
                                     : Tiles::rows_for(shards, {}, square_tile_size, line_size);
  const auto run = [&](Index task, const Interrupt& check) {
    const Index begin = task * together, end = std::min(begin + together, count), length = shards[begin].rows;
    Tiles tiles(shards, begin, end, tile, {});
    Vector scratch = Grouping(d).buffer(has_covariances ? tile * d : 0);
    std::vector<ShardSums> sums;
    for (Index m = begin; m < end; ++m) sums.emplace_back(shards.subsample(m, 1).transpose(), wanted);
    for (Index first = 0; first < length; first += tile) {
      if ((first / tile + 1) % tiles_between_polls == 0) check();
      const Index rows = std::min(tile, length - first);
      tiles.load(first, rows);
      for (Index m = begin; m < end; ++m)
        if (has_covariances)
          sums[m - begin].add_products(tiles[m], rows, scratch.data(), tiles.after(m));
        else
          sums[m - begin].add_squares(tiles[m], rows);
    }
    for (Index m = begin; m < end; ++m) {
      if (has_covariances) moments.covariances[m] = sums[m - begin].covariance();
      moments.means.col(m) = sums[m - begin].mean();
      moments.variances.col(m) =
          has_covariances ? Vector(moments.covariances[m].diagonal()) : sums[m - begin].variance();
    }
  };
  parallel_for(divide_up(count, together), threads, shards.options().interrupt, run);
  return moments;
}

/// Interleaved shards are row-major if each column is taken as a shard and each shard as a column, so they
/// can be read in place.
inline Moments interleaved_variances(const Shards& shards) {
  assert(shards.are_interleaved());
  const ShardView& first = shards[0];
  std::vector<ShardView> columns;
  for (Index j = 0; j < first.columns; ++j)
    columns.emplace_back(first.data + j * first.column_stride, first.rows, shards.size(), shards.size(), 1);
  const Moments turned = summed_moments({columns, shards.options()}, SecondMoments::variances);
  return {turned.means.transpose(), turned.variances.transpose(), {}};
}

}  // namespace polyakit::detail::combining
