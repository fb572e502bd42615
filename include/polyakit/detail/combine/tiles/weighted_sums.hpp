// The loops of the linear methods: x_0 + sum of W_m (x_m - x_0), at the speed of memory.
#pragma once

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <polyakit/detail/combine/algebra.hpp>
#include <polyakit/detail/combine/tiles/tiles.hpp>

namespace polyakit::detail::combining {

/// Which draws are put together: `count` from each shard.
struct Pairing {
  Index count;
  Shuffle shuffle;
};

/// Faulting in a large result 4 kB at a time takes longer than computing it.
inline void advise_large_pages([[maybe_unused]] RowMatrix& fresh) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t large_page = std::size_t{1} << 21;
  void* start = fresh.data();
  std::size_t bytes = sizeof(double) * static_cast<std::size_t>(fresh.size());
  if (std::align(large_page, large_page, start, bytes))
    madvise(start, bytes / large_page * large_page, MADV_HUGEPAGE);
#endif
}

/// Fills the result in tiles of `tile` draws, on threads. Each thread calls `make_step()` once, and what that
/// returns as `step(first, rows, out)` on each of its tiles.
template <class MakeStep>
RowMatrix fill_tiles(const Shards& shards, Index count, Index tile, Index operations,
                     const MakeStep& make_step) {
  constexpr Index tiles_between_polls = 4;
  RowMatrix out(count, shards.columns());
  advise_large_pages(out);
  const Index threads = shards.threads(operations), share = round_up(divide_up(count, threads), tile);
  std::atomic<bool> finite{true};
  const auto run = [&](Index task, const Interrupt& check) {
    auto step = make_step();
    const Index end = std::min((task + 1) * share, count);
    for (Index first = task * share; first < end; first += tile) {
      if ((first / tile + 1) % tiles_between_polls == 0) check();
      const Index rows = std::min(tile, end - first);
      step(first, rows, &out(first, 0));
      if ((Array::Map(&out(first, 0), rows * out.cols()) * 0).sum() != 0) finite = false;
    }
  };
  parallel_for(divide_up(count, share), threads, shards.options().interrupt, run);
  if (!finite) {
    shards.require_finite();
    refuse("the draws are so large that their sum overflows; change their unit");
  }
  return out;
}

/// `weights` has a row for each column and a column for each shard.
inline RowMatrix weigh_rows(const Shards& shards, const Pairing& pairing, const Matrix& weights) {
  // A chunk stays in registers while several shards are added to it: memory delivers more to several readers.
  constexpr Index length = 4 * lane_count, readers = 10, tile_size = 8192, prefetch_distance = 128;
  using Chunk = Eigen::Array<double, length, 1>;
  const Index d = weights.rows(), tile = Tiles::rows_for(shards, pairing.shuffle, tile_size, line_size);
  const Matrix repeated = weights.replicate(1 + divide_up(length, d), 1).topRows(d + length);
  return fill_tiles(shards, pairing.count, tile, 1, [&] {
    return [&, tiles = Tiles(shards, 0, shards.size(), tile, pairing.shuffle)](Index first, Index rows,
                                                                               double* out) mutable {
      tiles.load(first, rows);
      const Index size = rows * shards.columns(), advance = length % d;
      const double* base = tiles[0];
      for (Index begin = 1; begin == 1 || begin < shards.size(); begin += readers) {
        const Index end = std::min(begin + readers, shards.size());
        const double* so_far = begin == 1 ? base : out;
        Index i = 0, j = 0;
        for (; i + length <= size; i += length, j += advance - (j + advance >= d ? d : 0)) {
          const Chunk origin = Chunk::Map(base + i);
          Chunk sum = Chunk::Map(so_far + i);
          for (Index m = begin; m < end; ++m)
            sum += Chunk::Map(&repeated(j, m)) * (Chunk::Map(tiles[m] + i) - origin);
          Chunk::Map(out + i) = sum;
          for (Index m = begin - 1; m < end; ++m)
            for (Index k = 0; k < length; k += line_size) prefetch(tiles[m] + i, prefetch_distance + k);
        }
        for (; i < size; ++i, ++j) {
          double sum = so_far[i];
          for (Index m = begin; m < end; ++m) sum += repeated(j, m) * (tiles[m][i] - base[i]);
          out[i] = sum;
        }
      }
    };
  });
}

/// How far apart the lanes of a register are in the draws, in the weights and in the result.
struct LaneSteps {
  Index draws, weights, out;
};

/// In each lane, sets `rows` entries of `out`, `d` apart, to weighted means of `count` adjacent numbers of
/// `x`.
inline void weigh_neighbours(const double* x, const double* weights, double* out, LaneSteps apart, Index rows,
                             Index count, Index d) {
  for (Index t = 0; t < rows; ++t, x += count, out += d) {
    Lanes sums[lane_count] = {};
    for (Index m = 0; m < count; m += lane_count)
#pragma GCC unroll 8
      for (Index k = 0; k < lane_count; ++k)
        sums[k] +=
            load(weights + k * apart.weights + m) * (load(x + k * apart.draws + m) - x[k * apart.draws]);
    const Lanes totals = totals_of(sums);
#pragma GCC unroll 8
    for (Index k = 0; k < lane_count; ++k) out[k * apart.out] = x[k * apart.draws] + totals[k];
  }
}

/// The same as `weigh_rows` for interleaved shards. Each lane takes a column or, of the last few, a stretch.
inline RowMatrix weigh_interleaved(const Shards& shards, const Matrix& weights) {
  assert(shards.are_interleaved());
  const Index d = shards.columns(), count = shards.size(), padded = round_up(count, lane_count);
  const ShardView view = shards[0];
  // Whole registers reach into the next draws, whose numbers get no weight.
  Matrix columns = Matrix::Zero(padded, d);
  columns.topRows(count) = weights.transpose();
  const Index safe_rows = view.rows - divide_up(padded - count, count);
  const Index tile = std::max<Index>(cache_size / d / lane_count, 1) * lane_count;
  return fill_tiles(shards, view.rows, tile, 1, [&] {
    return [&](Index first, Index rows, double* out) {
      const Index stretch = std::clamp<Index>(safe_rows - first, 0, rows) / lane_count;
      const auto x = [&](Index j) { return view.data + first * count + j * view.column_stride; };
      Index j = 0;
      for (; j + lane_count <= d; j += lane_count)
        weigh_neighbours(x(j), &columns(0, j), out + j, {view.column_stride, padded, 1}, stretch * lane_count,
                         count, d);
      for (; j < d; ++j)
        weigh_neighbours(x(j), &columns(0, j), out + j, {stretch * count, 0, stretch * d}, stretch, count, d);
      for (Index t = stretch * lane_count; t < rows; ++t)
        for (j = 0; j < d; ++j) {
          const auto draw = Array::Map(x(j) + t * count, count);
          out[t * d + j] = draw[0] + (columns.col(j).head(count).array() * (draw - draw[0])).sum();
        }
    };
  });
}

inline RowMatrix weigh_columns(const Shards& shards, const Pairing& pairing, const Matrix& weights) {
  return shards.are_interleaved() && !pairing.shuffle ? weigh_interleaved(shards, weights)
                                                      : weigh_rows(shards, pairing, weights);
}

/// `weights` has a matrix for each shard. The first is not used.
inline RowMatrix weigh_by_matrices(const Shards& shards, const Pairing& pairing,
                                   std::vector<Matrix> weights) {
  const Index d = shards.columns();
  constexpr Index tile_size = 1024, fewest_rows = 40;
  const Grouping grouping(d);
  for (Index m = 1; m < shards.size(); ++m) {
    const Matrix weight = std::move(weights[m]);
    weights[m] = Matrix::Zero(grouping.padded, grouping.width);
    for (Index start = 0; start < grouping.width; start += d) weights[m].block(start, start, d, d) = weight;
  }
  const Index tile = Tiles::rows_for(shards, pairing.shuffle, tile_size, fewest_rows), width = grouping.width;
  return fill_tiles(shards, pairing.count, tile, 1 + d / 8, [&] {
    return [&, tiles = Tiles(shards, 0, shards.size(), tile, pairing.shuffle),
            changes = grouping.buffer(tile * d),
            sums = Matrix(grouping.padded, divide_up(tile, grouping.group) + product_overrun)](
               Index first, Index rows, double* out) mutable {
      tiles.load(first, rows);
      const Index size = rows * d, groups = divide_up(size, width);
      const auto base = Vector::Map(tiles[0], size);
      sums.setZero();
      changes.segment(size, groups * width - size).setZero();
      for (Index m = 1; m < shards.size(); ++m) {
        changes.head(size) = Vector::Map(tiles[m], size) - base;
        Lookahead ahead = tiles.after(m);
        add_product(sums, groups, {weights[m].data(), 1, grouping.padded}, {changes.data(), 1, width}, width,
                    Blocks::all, ahead);
      }
      Matrix::Map(changes.data(), width, groups) = sums.topLeftCorner(width, groups);
      Vector::Map(out, size) = base + changes.head(size);
    };
  });
}

}  // namespace polyakit::detail::combining
