// Gauss-Jordan elimination in which what cancels becomes exactly zero, so that sparse structure survives.
#pragma once

#include <cmath>

#include <polyakit/detail/sample/tolerances.hpp>

namespace polyakit::detail::sampling {

inline double cancelling_difference(double a, double b) {
  const double difference = a - b;
  return std::abs(difference) < cancellation * std::abs(a) ? 0 : difference;
}

/// Makes `column` the unit vector of `row`. Returns the number of rows changed.
inline Index pivot_on(RowMatrix& table, Index row, Index column) {
  assert(table(row, column) != 0);
  table.row(row) /= double(table(row, column));
  const double* source = &table(row, 0);
  Index changed = 1;
  for (Index other = 0; other < table.rows(); ++other) {
    const double factor = table(other, column);
    if (other == row || factor == 0) continue;
    double* target = &table(other, 0);
    for (Index j = 0; j < table.cols(); ++j) target[j] = cancelling_difference(target[j], factor * source[j]);
    ++changed;
  }
  return changed;
}

}  // namespace polyakit::detail::sampling
