// A matrix product for tiles that are already in cache. Eigen's first copies both factors, which at these
// sizes takes as long as multiplying them.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>

#include <polyakit/detail/simd.hpp>

namespace polyakit::detail::combining {

/// The doubles in a cache line, and in the widest register. Sizes are padded to a multiple of it.
inline constexpr Index line_size = 8;

/// A matrix whose entry (i, j) is `data[i * down + j * across]`.
struct Operand {
  const double* data;
  Index down, across;
};

/// Memory that is needed next, and that a product fetches a line at a time while it computes.
struct Lookahead {
  std::uintptr_t next = 0, end = 0;

  void fetch() {
    if (next >= end) return;
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
    next += line_size * sizeof(double);
  }
};

template <int Tall, int Wide>
void add_block_products(double* c, Index c_across, Index columns, Operand a, Operand b, Index depth,
                        Lookahead& lookahead) {
  Lookahead ahead = lookahead;
  for (Index j = 0; j < columns; j += Wide, c += Wide * c_across, b.data += Wide * b.across) {
    Lanes sums[Tall * Wide], column[Tall];
    const auto place = [&](int n) { return c + n % Tall * lane_count + n / Tall * c_across; };
#pragma GCC unroll 32
    for (int n = 0; n < Tall * Wide; ++n) sums[n] = load(place(n));
    const double *left = a.data, *right = b.data;
    for (Index k = 0; k < depth; ++k, left += a.across, right += b.down) {
      ahead.fetch();
#pragma GCC unroll 4
      for (int i = 0; i < Tall; ++i) column[i] = load(left + i * lane_count);
#pragma GCC unroll 32
      for (int n = 0; n < Tall * Wide; ++n) sums[n] += column[n % Tall] * right[n / Tall * b.across];
    }
#pragma GCC unroll 32
    for (int n = 0; n < Tall * Wide; ++n) store(place(n), sums[n]);
  }
  lookahead = ahead;
}

/// How many columns past its last `add_product` may read of `b` and write of `c`.
inline constexpr Index product_overrun = 8;

/// The blocks of a product to compute: all, or those that touch its lower triangle.
enum class Blocks { all, lower };

/// Adds `a * b` to the first `columns` of `c`.
/// The rows of `c` are a multiple of `line_size`, and `a` has contiguous columns.
inline void add_product(Matrix& c, Index columns, Operand a, Operand b, Index depth, Blocks wanted,
                        Lookahead& ahead) {
  assert(c.rows() % line_size == 0 && columns + product_overrun <= c.cols() && a.down == 1);
  for (Index i = 0; i < c.rows();) {
    const Index left = (c.rows() - i) / lane_count, tall = left == 4 ? 2 : std::min<Index>(left, 3);
    const auto blocks = tall == 1   ? add_block_products<1, 8>
                        : tall == 2 ? add_block_products<2, 5>
                                    : add_block_products<3, 4>;
    const Index end = wanted == Blocks::lower ? std::min(columns, i + tall * lane_count) : columns;
    blocks(&c(i, 0), c.rows(), end, {a.data + i, 1, a.across}, b, depth, ahead);
    i += tall * lane_count;
  }
}

}  // namespace polyakit::detail::combining
