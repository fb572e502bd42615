// Operations on sparse rows that Eigen lacks.
#pragma once

#include <polyakit/detail/simd.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::sampling {

using SparseColumns = Eigen::SparseMatrix<double>;
using Terms = std::vector<std::pair<Index, double>>;

/// Builds a matrix from `count` rows. `fill(r, add)` calls `add(column, value)` by rising column.
template <class Fill>
SparseRows rows_from(Index count, Index columns, Fill fill) {
  SparseRows rows(count, columns);
  for (Index r = 0; r < count; ++r) {
    rows.startVec(r);
    fill(r, [&](Index column, double value) { rows.insertBack(r, column) = value; });
  }
  rows.finalize();
  return rows;
}

/// Calls `use(column, value)` on each entry of row r.
template <class Use>
void for_each_term(const SparseRows& rows, Index r, Use use) {
  for (SparseRows::InnerIterator term(rows, r); term; ++term) use(term.col(), term.value());
}

inline Index term_count(const SparseRows& rows, Index r) { return rows.innerVector(r).nonZeros(); }

/// Row r times the vector in each lane.
inline Lanes dot(const SparseRows& rows, Index r, const Lanes* x) {
  const double* values = rows.valuePtr();
  const int* columns = rows.innerIndexPtr();
  Lanes sums[4] = {};
  int k = rows.outerIndexPtr()[r];
  const int end = rows.outerIndexPtr()[r + 1];
  for (; k + 4 <= end; k += 4)
    for (int j = 0; j < 4; ++j) sums[j] += values[k + j] * x[columns[k + j]];
  for (; k < end; ++k) sums[0] += values[k] * x[columns[k]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}
using detail::dot;

inline SparseRows chosen_rows(const SparseRows& rows, const Indices& chosen) {
  return rows_from(Index(chosen.size()), rows.cols(),
                   [&](Index r, auto add) { for_each_term(rows, chosen[r], add); });
}

/// It is as wide as the wider.
inline SparseRows stacked(const SparseRows& top, const SparseRows& bottom) {
  return rows_from(top.rows() + bottom.rows(), std::max(top.cols(), bottom.cols()), [&](Index r, auto add) {
    r < top.rows() ? for_each_term(top, r, add) : for_each_term(bottom, r - top.rows(), add);
  });
}

inline Vector stacked(const Vector& top, const Vector& bottom) {
  return (Vector(top.size() + bottom.size()) << top, bottom).finished();
}

/// The numbers from 0 to `count` that pass a test.
template <class Test>
Indices indices_where(Index count, Test passes) {
  Indices passed;
  for (Index i = 0; i < count; ++i)
    if (passes(i)) passed.push_back(i);
  return passed;
}

}  // namespace polyakit::detail::sampling
