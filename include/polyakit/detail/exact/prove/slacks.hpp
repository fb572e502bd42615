// The slacks of the rows at a point, with bounds on their rounding errors.
#pragma once

#include <polyakit/detail/exact/guess/scaled_system.hpp>

namespace polyakit::detail::exact {

/// For each scaled row at p: its slack, a bound on the error in that, and the norm of W_i diag(p).
struct Slacks {
  Vector values, errors, norms;
};

inline Slacks slacks_at(const ScaledSystem& scaled, const Vector& p) {
  Slacks slacks{Vector(scaled.rows()), Vector(scaled.rows()), Vector(scaled.rows())};
  // Short plain sums, joined by Kahan's compensation, so that the error does not grow with the length.
  constexpr Index block = 16;
  const auto measure = [&](Index i, Index length, auto product) {
    double total = 0, lost = 0, size = std::abs(scaled.rhs[i]), squares = 0;
    for (Index start = 0; start < length; start += block) {
      double part = 0;
      for (Index j = start; j < std::min(length, start + block); ++j) {
        const double term = product(j);
        part += term;
        size += std::abs(term);
        squares += term * term;
      }
      part -= lost;
      const double next = total + part;
      lost = (next - total) - part;
      total = next;
    }
    slacks.values[i] = scaled.rhs[i] - total;
    slacks.errors[i] = compensated_sum_error(std::min(length, block)) * size + 2 * scaled.rounding[i];
    slacks.norms[i] = std::sqrt(squares) + norm_underflow;
  };
  const MixedRows& W = scaled.W;
  for (Index k = 0; k < W.dense.rows(); ++k)
    measure(W.dense_rows[k], p.size(), [&](Index j) { return W.dense(k, j) * p[j]; });
  for (Index k = 0; k < W.sparse.rows(); ++k) {
    const double* const values = W.sparse.valuePtr() + W.sparse.outerIndexPtr()[k];
    const int* const columns = W.sparse.innerIndexPtr() + W.sparse.outerIndexPtr()[k];
    measure(W.sparse_rows[k], W.sparse.row(k).nonZeros(), [&](Index j) { return values[j] * p[columns[j]]; });
  }
  return slacks;
}

}  // namespace polyakit::detail::exact
