// Draws are worked on sixteen at a time, so that every loop over rows is vectorised across draws.
#pragma once

#include <algorithm>

#include <polyakit/detail/check.hpp>

namespace polyakit::detail::survey {

/// The same on every instruction set, so that a draw has the same companions wherever it is made.
inline constexpr int batch_size = 16;

/// One number for each draw of a batch.
using Batch = Eigen::Array<double, batch_size, 1>;
/// A column for each unit, cell or feature.
using Batches = Eigen::Array<double, batch_size, Eigen::Dynamic>;
using IndexView = Eigen::Ref<const Eigen::Matrix<Index, Eigen::Dynamic, 1>>;

inline Index batch_count(Index draws) { return (draws + batch_size - 1) / batch_size; }

/// Reads a batch from a table with a row for each draw. The last row stands in for any beyond it.
template <class Table>
void read_batch(const Table& table, Index batch, Batches& out) {
  out.resize(batch_size, table.cols());
  for (Index j = 0; j < table.cols(); ++j)
    for (Index lane = 0; lane < batch_size; ++lane)
      out(lane, j) = static_cast<double>(table(std::min(batch * batch_size + lane, table.rows() - 1), j));
}

/// Writes as much of a batch as the table has rows for.
inline void write_batch(const Batches& values, Index batch, RowMatrix& table) {
  const Index first = batch * batch_size, count = std::min<Index>(batch_size, table.rows() - first);
  table.middleRows(first, count) = values.topRows(count);
}

}  // namespace polyakit::detail::survey
