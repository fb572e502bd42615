// A Cholesky factor that passes over dependent rows, which Eigen's cannot, and that can be interrupted.
#pragma once

#include <algorithm>
#include <cmath>

#include <polyakit/detail/exact/guess/symmetric.hpp>

namespace polyakit::detail::exact {

/// L has a head of sparse columns and, from where they fill in, a dense tail.
template <class Real>
class CholeskyOf {
 public:
  using Values = VectorOf<Real>;

  /// Factors G + diag(added). A row whose pivot is not above its `floor` is left out, as if absent.
  CholeskyOf(const SymmetricOf<Real>& G, const Values& added, const Values& floor, Budget& budget)
      : order_(G.order), inverse_pivots_(G.size()) {
    assert(G.sparse.cols() + G.corner.cols() == size() && added.size() == size() && floor.size() == size());
    factor_head(G, added, floor, budget);
    factor_tail(floor, budget);
  }

  /// The rows left out, in the order of elimination.
  const Indices& skipped() const { return skipped_; }
  double entries() const { return head_.nonZeros() + 0.5 * tail_.size() + size(); }

  /// The solution over the rows that are in; it is zero on the others.
  Values solve(const Values& rhs) const {
    const Index head = head_size();
    Values x(size());
    for (Index j = 0; j < size(); ++j) x[j] = rhs[order_[j]];
    for (Index j = 0; j < size(); ++j) {
      x[j] *= inverse_pivots_[j];
      const Real value = x[j];
      if (j >= head)
        x.tail(size() - j - 1) -= value * tail_.col(j - head).tail(size() - j - 1);
      else
        for (Entry entry(head_, j); entry; ++entry) x[entry.row()] -= value * entry.value();
    }
    return substitute_back(std::move(x));
  }

  /// The null vector that agrees with y on the rows left out.
  Values complete(const Values& y) const {
    Values x(size());
    for (Index j = 0; j < size(); ++j) x[j] = inverse_pivots_[j] == 0 ? y[order_[j]] : 0;
    return substitute_back(std::move(x));
  }

 private:
  using Entry = typename Eigen::SparseMatrix<Real>::InnerIterator;

  Index size() const { return inverse_pivots_.size(); }
  Index head_size() const { return size() - tail_.cols(); }

  Values substitute_back(Values x) const {
    const Index head = head_size();
    Values result(size());
    for (Index j = size() - 1; j >= 0; --j) {
      if (inverse_pivots_[j] != 0) {
        if (j >= head)
          x[j] -= tail_.col(j - head).tail(size() - j - 1).dot(x.tail(size() - j - 1));
        else
          for (Entry entry(head_, j); entry; ++entry) x[j] -= entry.value() * x[entry.row()];
        x[j] *= inverse_pivots_[j];
      }
      result[order_[j]] = x[j];
    }
    return result;
  }

  Real take_pivot(Index j, Real pivot, const Values& floor) {
    using std::sqrt;
    const bool is_in = pivot > floor[order_[j]];
    if (!is_in) skipped_.push_back(order_[j]);
    inverse_pivots_[j] = is_in ? 1 / sqrt(pivot) : Real(0);
    return inverse_pivots_[j];
  }

  /// Factors column by column while they stay sparse, and leaves the Schur complement of the rest in `tail_`.
  void factor_head(const SymmetricOf<Real>& G, const Values& added, const Values& floor, Budget& budget) {
    const Index sparse = G.sparse.cols();
    head_.resize(size(), sparse);
    const int* const starts = head_.outerIndexPtr();
    Accumulator<Real> column(size());
    // Each finished column waits, in a linked list, at the row of its next entry.
    Indices first(size(), -1), link(sparse), cursor(sparse);
    const auto enlist = [&](Index k, Index at) {
      cursor[k] = at;
      if (at == starts[k + 1]) return;
      const int row = head_.innerIndexPtr()[at];
      link[k] = first[row];
      first[row] = k;
    };
    const auto gather = [&](Index j, auto add) {
      add(static_cast<int>(j), added[order_[j]]);
      if (j < sparse)
        for (Entry entry(G.sparse, j); entry; ++entry) add(entry.index(), entry.value());
      const int* const rows = head_.innerIndexPtr();
      const Real* const values = head_.valuePtr();
      for (Index k = first[j]; k >= 0;) {
        const Index start = cursor[k], end = starts[k + 1];
        const Real factor = -values[start];
        for (Index at = start; at < end; ++at) add(rows[at], factor * values[at]);
        budget.spend(4.0 * (end - start));
        const Index next = link[k];
        enlist(k, start + 1);
        k = next;
      }
    };

    // A column is dense once it fills a third of the sparse rows left, unless too many are left to store
    // densely.
    constexpr Index dense_ratio = 3, most_dense_rows = 5000;
    Index head = 0;
    for (bool is_sparse = true; head < sparse && is_sparse; ++head) {
      gather(head, [&](int row, Real value) { column.add(row, value); });
      is_sparse = dense_ratio * (column.count() - (size() - sparse)) < sparse - head ||
                  size() - head > most_dense_rows;
      Real inverse = 0;
      head_.startVec(head);
      column.drain([&](int row, Real value) {
        if (row == head)
          inverse = take_pivot(head, value, floor);
        else if (inverse != 0)
          head_.insertBack(row, head) = value * inverse;
      });
      require_room_for(head_);
      enlist(head, starts[head]);
    }
    head_.finalize();
    tail_.setZero(size() - head, size() - head);
    tail_.bottomRightCorner(G.corner.rows(), G.corner.rows()) = G.corner;
    for (Index j = head; j < size(); ++j)
      gather(j, [&](int row, Real value) { tail_(row - head, j - head) += value; });
  }

  void factor_tail(const Values& floor, Budget& budget) {
    constexpr Index panel_width = 48;
    const Index count = tail_.rows();
    for (Index start = 0; start < count; start += panel_width) {
      const Index width = std::min(panel_width, count - start), height = count - start;
      if (start > 0)
        tail_.block(start, start, height, width).noalias() -=
            tail_.block(start, 0, height, start) * tail_.block(start, 0, width, start).transpose();
      for (Index j = start; j < start + width; ++j) {
        auto column = tail_.col(j).tail(count - j);
        for (Index k = start; k < j; ++k) column -= tail_(j, k) * tail_.col(k).tail(count - j);
        column *= take_pivot(head_size() + j, column[0], floor);
      }
      budget.spend(1.0 * height * width * (start + width));
    }
  }

  Indices order_, skipped_;
  Values inverse_pivots_;
  Eigen::SparseMatrix<Real> head_;  ///< Below the diagonal. The columns that `tail_` holds are empty.
  MatrixOf<Real> tail_;
};

using Cholesky = CholeskyOf<double>;

}  // namespace polyakit::detail::exact
