// Arithmetic on a tile of draws that fills the vector registers however few the columns are.
#pragma once

#include <algorithm>
#include <cstring>

#include <polyakit/combine/shards.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// How draws of `columns` numbers, row after row, are cut up.
struct Tiling {
  Index columns;
  Index period;  ///< Per-column values are repeated to this length, so that a tile is one long vector.
  Index group;   ///< Matrix products take this many short draws as one long one,
  Index width;   ///< which has this many numbers,
  Index padded;  ///< or this many, in whole registers.
  Index rows;    ///< Draws in a tile.

  Tiling(Index d, Index least_rows)
      : columns(d),
        period(d < 128 ? d * 8 * divide_up(16, d) : d),
        group(std::max<Index>(8 / d, 1)),
        width(group * d),
        padded(round_up(width, 8)),
        rows(round_up(std::max(2048 / d, least_rows), d < 128 ? 8 * group : 1)) {}

  /// Room for a tile, and for the products' reads past its end.
  Vector buffer() const { return Vector::Zero(rows * columns + 8 * padded); }
  Vector repeated(const VectorView& per_column) const { return per_column.replicate(period / columns, 1); }

  /// Calls `step(start, length)` on each period of `count` draws.
  template <class Step>
  void for_each_period(Index count, const Step& step) const {
    for (Index start = 0; start < count * columns; start += period)
      step(start, std::min(period, count * columns - start));
  }
};

inline constexpr Index lane_count = std::clamp<Index>(EIGEN_MAX_STATIC_ALIGN_BYTES / 8, 2, 8);
using Register = double __attribute__((vector_size(8 * lane_count)));

/// A matrix whose entry (i, j) is `data[i * down + j * across]`.
struct Operand {
  const double* data;
  Index down, across;
};

template <int Tall, int Wide>
void add_product_block(double* c, Index c_across, const double* a, Index a_across, Operand b, Index depth) {
  Register sums[Tall][Wide], column[Tall];
#pragma GCC unroll 32
  for (int n = 0; n < Tall * Wide; ++n)
    std::memcpy(&sums[n % Tall][n / Tall], c + n % Tall * lane_count + n / Tall * c_across, sizeof(Register));
  for (Index k = 0; k < depth; ++k, a += a_across, b.data += b.down) {
#pragma GCC unroll 4
    for (int i = 0; i < Tall; ++i) std::memcpy(&column[i], a + i * lane_count, sizeof(Register));
#pragma GCC unroll 32
    for (int n = 0; n < Tall * Wide; ++n)
      sums[n % Tall][n / Tall] += column[n % Tall] * b.data[n / Tall * b.across];
  }
#pragma GCC unroll 32
  for (int n = 0; n < Tall * Wide; ++n)
    std::memcpy(c + n % Tall * lane_count + n / Tall * c_across, &sums[n % Tall][n / Tall], sizeof(Register));
}

/// Adds `a * b` to the first `columns` of `c`, or only to the blocks that touch its lower triangle.
/// The rows of `c` are a multiple of 8, and `columns` is rounded up to one. `a` has contiguous columns.
/// Eigen's product first copies both factors, which at these sizes takes as long as multiplying them.
inline void add_product(Matrix& c, Index columns, Operand a, Operand b, Index depth, bool lower = false) {
  for (Index i = 0; i < c.rows();) {
    const Index left = (c.rows() - i) / lane_count, tall = left == 4 ? 2 : std::min<Index>(left, 3);
    const auto block = tall == 1   ? add_product_block<1, 8>
                       : tall == 2 ? add_product_block<2, 4>
                                   : add_product_block<3, 4>;
    const Index end = lower ? std::min(columns, i + tall * lane_count) : columns;
    for (Index j = 0; j < end; j += tall == 1 ? 8 : 4)
      block(&c(i, j), c.rows(), a.data + i, a.across, {b.data + j * b.across, b.down, b.across}, depth);
    i += tall * lane_count;
  }
}

}  // namespace polyakit::detail::combining
