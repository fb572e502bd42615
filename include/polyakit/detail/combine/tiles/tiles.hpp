// Reads shards of any memory order in tiles that stay in cache, row after row.
#pragma once

#include <optional>

#include <polyakit/detail/combine/shards.hpp>
#include <polyakit/detail/combine/tiles/product.hpp>

namespace polyakit::detail::combining {

/// The key of a random order for each shard's draws, or nothing for the order given.
using Shuffle = std::optional<std::uint64_t>;

/// The doubles that stay in a second-level cache.
inline constexpr Index cache_size = 32768;

/// Matrix products fill their registers by taking a `group` of short draws as one long one.
struct Grouping {
  Index group;
  Index width;   ///< The numbers in a group,
  Index padded;  ///< and in its registers.

  explicit Grouping(Index d)
      : group(std::max<Index>(line_size / d, 1)), width(group * d), padded(round_up(width, line_size)) {}

  /// Room for `size` numbers, and for the products' reads past them.
  Vector buffer(Index size) const { return Vector::Zero(size + (product_overrun + 1) * padded); }
};

/// The same draws of shards `begin` to `end`: in place if they lie row after row, or else copied so.
class Tiles {
 public:
  Tiles(const Shards& shards, Index begin, Index end, Index rows, Shuffle shuffle)
      : shards_(shards),
        begin_(begin),
        shuffle_(shuffle),
        starts_(end - begin),
        pitch_(rows * shards.columns() + line_size) {
    if (!lie_in_place(shards, shuffle)) buffer_.resize((end - begin) * pitch_);
  }

  /// The draws in a tile: about `size` numbers, but fewer if all shards' copies would leave the cache.
  static Index rows_for(const Shards& shards, Shuffle shuffle, Index size, Index least) {
    if (!lie_in_place(shards, shuffle)) size = std::min(size, cache_size / shards.size());
    return std::min(std::max(size / shards.columns() / line_size * line_size, least), shards.longest());
  }

  const double* operator[](Index m) const { return starts_[m - begin_]; }

  /// What follows shard m's tile in memory, if it is read in place.
  Lookahead after(Index m) const {
    const auto bytes =
        static_cast<std::uintptr_t>(buffer_.size() ? 0 : sizeof(double) * (pitch_ - line_size));
    const std::uintptr_t next = reinterpret_cast<std::uintptr_t>((*this)[m]) + bytes;
    return {next, next + bytes};
  }

  /// Shuffled, a shard starts again when it runs out.
  void load(Index first, Index rows) {
    assert(rows * shards_.columns() <= pitch_ && (shuffle_ || first + rows <= shards_[begin_].rows));
    const Index d = shards_.columns(), count = static_cast<Index>(starts_.size());
    for (Index i = 0; i < count; ++i)
      starts_[i] = buffer_.size() ? &buffer_[i * pitch_] : shards_[begin_ + i].data + first * d;
    if (buffer_.size() == 0) return;
    if (shuffle_) return gather(first, rows);
    // Interleaved shards are copied together, so that each cache line is fetched once.
    const Index together = shards_.are_interleaved() ? count : 1;
    for (Index i = 0; i < count; i += together) {
      Index j = 0;
      for (; j + 8 <= d; j += 8) copy<8>(i, together, first, rows, j);
      for (; j + 2 <= d; j += 2) copy<2>(i, together, first, rows, j);
      if (j < d) copy<1>(i, together, first, rows, j);
    }
  }

 private:
  static bool lie_in_place(const Shards& shards, Shuffle shuffle) {
    return !shuffle && shards.are_row_major();
  }

  template <int Width>
  void copy(Index i, Index together, Index first, Index rows, Index j) {
    const ShardView view = shards_[begin_ + i];
    const Index pitch = pitch_;
    const double* source = view.data + first * view.row_stride + j * view.column_stride;
    double* target = &buffer_[i * pitch + j];
    for (Index t = 0; t < rows; ++t, source += view.row_stride, target += view.columns)
      for (Index m = 0; m < together; ++m) {
        double row[Width];
        for (int k = 0; k < Width; ++k) row[k] = source[m + k * view.column_stride];
        std::copy_n(row, Width, target + m * pitch);
      }
  }

  void gather(Index first, Index rows) {
    for (Index i = 0; i < static_cast<Index>(starts_.size()); ++i) {
      const ShardView view = shards_[begin_ + i];
      const Permutation order(view.rows, scramble(*shuffle_ + static_cast<std::uint64_t>(begin_ + i)));
      for (Index t = 0; t < rows; ++t) {
        const Index row = order((first + t) % view.rows);
        for (Index j = 0; j < view.columns; ++j) buffer_[i * pitch_ + t * view.columns + j] = view(row, j);
      }
    }
  }

  const Shards& shards_;
  Index begin_;
  Shuffle shuffle_;
  std::vector<const double*> starts_;
  Index pitch_;
  Vector buffer_;
};

}  // namespace polyakit::detail::combining
