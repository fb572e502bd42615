// The methods that average the shards' draws: plainly, or with the weights of Scott et al. (2016).
// The weights sum to the identity, so the result is x_0 + sum of W_m (x_m - x_0), which keeps constants
// exactly.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/moments.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/tiles.hpp>
#include <polyakit/common.hpp>
#include <polyakit/parallel.hpp>

namespace polyakit::detail::combining {

/// Which draws are put together: `count` from each shard, in order or shuffled.
struct Pairing {
  Index count;
  std::optional<std::uint64_t> shuffle;
};

/// Fills the result tile by tile. Each task calls `make_step()` once, and then, for each tile, what that
/// returns: `step(read, base, rows, out)`, where `read(m)` points to shard m's tile and `base` to shard 0's.
template <class MakeStep>
RowMatrix combine_tiles(const Shards& shards, const Pairing& pairing, const Tiling& tiling, Index operations,
                        const MakeStep& make_step) {
  RowMatrix out(pairing.count, shards.columns());
  const Index threads = shards.threads(operations);
  const Index share = round_up(divide_up(pairing.count, threads), tiling.rows);
  std::atomic<bool> finite{true};
  const auto run = [&](Index task, const Interrupt& check) {
    Vector base_buffer = tiling.buffer(), buffer = tiling.buffer();
    auto step = make_step();
    const Index end = std::min((task + 1) * share, pairing.count);
    for (Index first = task * share; first < end; first += tiling.rows) {
      if (first / tiling.rows % 4 == 3) check();
      const Index rows = std::min(tiling.rows, end - first);
      const auto read = [&](Index m) { return shards.read(m, first, rows, buffer.data(), pairing.shuffle); };
      step(read, shards.read(0, first, rows, base_buffer.data(), pairing.shuffle), rows, &out(first, 0));
      if ((Array::Map(&out(first, 0), rows * out.cols()) * 0).sum() != 0) finite = false;
    }
  };
  parallel_for(divide_up(pairing.count, share), threads, shards.options().interrupt, run);
  if (!finite) {
    shards.require_finite();
    shards.refuse("the draws are so large that their sum overflows; change their unit");
  }
  return out;
}

/// `weight(m, i)` is shard m's weight at place i of a period.
template <class Weight>
RowMatrix weigh_columns(const Shards& shards, const Pairing& pairing, const Tiling& tiling, Weight weight) {
  const auto step = [&](const auto& read, const double* base, Index rows, double* out) {
    std::copy_n(base, rows * tiling.columns, out);
    for (Index m = 1; m < shards.size(); ++m) {
      const double* draws = read(m);
      tiling.for_each_period(rows, [=](Index start, Index length) {
        const double* __restrict x = draws + start, * __restrict origin = base + start;
        double* __restrict sum = out + start;
        for (Index i = 0; i < length; ++i) sum[i] += weight(m, i) * (x[i] - origin[i]);
      });
    }
  };
  return combine_tiles(shards, pairing, tiling, 1, [&] { return step; });
}

inline RowMatrix average(const Shards& shards, const Pairing& pairing) {
  if (shards.longest() > pairing.count) shards.require_finite(pairing.shuffle ? 0 : pairing.count);
  const double weight = 1 / static_cast<double>(shards.size());
  return weigh_columns(shards, pairing, Tiling(shards.columns(), 1), [=](Index, Index) { return weight; });
}

inline RowMatrix consensus_diagonal(const Shards& shards, const Pairing& pairing) {
  const Matrix variances = moments_of(shards, false).variances;
  Eigen::ArrayXXd precisions = (variances.array() > 0).select(variances.cwiseInverse(), 1.0);
  precisions.colwise() /= Array(precisions.rowwise().sum());
  const Tiling tiling(shards.columns(), 1);
  const Matrix weights = precisions.replicate(tiling.period / tiling.columns, 1);
  const auto weight = [first = weights.data(), period = tiling.period](Index m, Index i) {
    return first[m * period + i];
  };
  return weigh_columns(shards, pairing, tiling, weight);
}

inline RowMatrix consensus(const Shards& shards, const Pairing& pairing, const Gaussians& gaussians) {
  const Hull& hull = gaussians.hull;
  const Index d = shards.columns();
  const Tiling tiling(d, 64);
  const Matrix back = hull.to_x.transpose() * gaussians.product.covariance();
  // Across the hull there is nothing but rounding error, which is averaged.
  Matrix across = Matrix::Zero(d, d);
  if (hull.rank() < d)
    across =
        (Matrix::Identity(d, d) - (hull.to_z * hull.to_x).transpose()) / static_cast<double>(shards.size());
  std::vector<Matrix> weights(shards.size());
  for (Index m = 1; m < shards.size(); ++m) {
    poll(shards.options().interrupt);
    const Matrix weight = back * gaussians.precisions[m] * hull.to_z.transpose() + across;
    weights[m].setZero(tiling.padded, tiling.width);
    for (Index start = 0; start < tiling.width; start += d) weights[m].block(start, start, d, d) = weight;
  }

  return combine_tiles(shards, pairing, tiling, 1 + d / 8, [&] {
    return
        [&, changes = tiling.buffer(), sums = Matrix(tiling.padded, round_up(tiling.rows / tiling.group, 8))](
            const auto& read, const double* base, Index rows, double* out) mutable {
          const Index size = rows * d, width = tiling.width;
          sums.setZero();
          for (Index m = 1; m < shards.size(); ++m) {
            changes.head(size) = Vector::Map(read(m), size) - Vector::Map(base, size);
            add_product(sums, divide_up(size, width), {weights[m].data(), 1, tiling.padded},
                        {changes.data(), 1, width}, width);
          }
          for (Index g = 0; g * width < size; ++g)
            for (Index i = g * width; i < std::min(size, (g + 1) * width); ++i)
              out[i] = base[i] + sums(i - g * width, g);
        };
  });
}

}  // namespace polyakit::detail::combining
