// A symmetric matrix that is sparse but for a corner.
#pragma once

#include <algorithm>

#include <polyakit/detail/exact/sparse.hpp>

namespace polyakit::detail::exact {

/// Gathers one sparse column at a time.
template <class Real>
class Accumulator {
 public:
  explicit Accumulator(Index size) : values_(size), touched_(size) {}

  void add(int row, Real value) {
    if (!touched_[row]) rows_.push_back(row);
    touched_[row] = true;
    values_[row] += value;
  }
  Index count() const { return static_cast<Index>(rows_.size()); }

  /// Calls `visit(row, value)` in rising order, and starts afresh.
  template <class Visit>
  void drain(Visit visit) {
    std::sort(rows_.begin(), rows_.end());
    for (const int row : rows_) {
      visit(row, values_[row]);
      values_[row] = 0;
      touched_[row] = false;
    }
    rows_.clear();
  }

 private:
  std::vector<Real> values_;
  std::vector<int> touched_, rows_;
};

/// The lower triangle of a symmetric matrix, in pivot order: sparse columns, then a dense corner.
template <class Real>
struct SymmetricOf {
  Indices order;                     ///< The caller's index at each position.
  Eigen::SparseMatrix<Real> sparse;  ///< Each starts with its diagonal entry.
  MatrixOf<Real> corner;

  Index size() const { return static_cast<Index>(order.size()); }

  VectorOf<Real> diagonal() const {
    VectorOf<Real> entries(size());
    const Index head = sparse.cols();
    for (Index j = 0; j < size(); ++j)
      entries[order[j]] =
          j < head ? sparse.valuePtr()[sparse.outerIndexPtr()[j]] : corner(j - head, j - head);
    return entries;
  }
};

using Symmetric = SymmetricOf<double>;

}  // namespace polyakit::detail::exact
