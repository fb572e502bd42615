// A matrix of long and short rows.
#pragma once

#include <algorithm>

#include <polyakit/detail/exact/sparse.hpp>

namespace polyakit::detail::exact {

/// Long rows are stored densely and short ones sparsely.
struct MixedRows {
  RowMatrix dense;
  SparseRows sparse;
  Indices dense_rows, sparse_rows;  ///< The rising numbers of the rows in each.

  static bool is_long(Index nonzeros, Index columns) {
    constexpr Index dense_speedup = 8;  // For each entry.
    return nonzeros > 1 && dense_speedup * nonzeros > columns;
  }

  Index rows() const { return dense.rows() + sparse.rows(); }
  Index cols() const { return dense.cols(); }
  double entries() const { return 1.0 * dense.size() + sparse.nonZeros(); }

  /// How many of `numbers` are below `count`.
  static Index among_first(const Indices& numbers, Index count) {
    return std::lower_bound(numbers.begin(), numbers.end(), count) - numbers.begin();
  }

  /// The first `count` rows times x.
  template <class Real = double>
  VectorOf<Real> times(const ViewOf<Real>& x, Index count) const {
    VectorOf<Real> product(count);
    const VectorOf<Real> long_part = dense.topRows(among_first(dense_rows, count)).template cast<Real>() * x;
    for (Index i = 0; i < long_part.size(); ++i) product[dense_rows[i]] = long_part[i];
    for (Index i = 0, end = among_first(sparse_rows, count); i < end; ++i)
      product[sparse_rows[i]] = sparse_dot<Real>(i, x);
    return product;
  }

  /// Adds the first `y.size()` rows, weighted by y, to `sum`.
  template <class Real = double>
  void add_rows(const ViewOf<Real>& y, Eigen::Ref<VectorOf<std::decay_t<Real>>> sum) const {
    VectorOf<Real> long_part(among_first(dense_rows, y.size()));
    for (Index i = 0; i < long_part.size(); ++i) long_part[i] = y[dense_rows[i]];
    sum.noalias() += dense.topRows(long_part.size()).transpose().template cast<Real>() * long_part;
    for (Index i = 0, end = among_first(sparse_rows, y.size()); i < end; ++i) {
      const Real weight = y[sparse_rows[i]];
      for (SparseRows::InnerIterator entry(sparse, i); entry; ++entry)
        sum[entry.col()] += weight * entry.value();
    }
  }

  template <class Real = double>
  VectorOf<Real> row_sum(const ViewOf<Real>& y) const {
    VectorOf<Real> sum = VectorOf<Real>::Zero(cols());
    add_rows<Real>(y, sum);
    return sum;
  }

  /// Summed from left to right, which Eigen's `dot` does not do in every version.
  template <class Real = double>
  Real sparse_dot(Index i, const ViewOf<Real>& x) const {
    Real sum = 0;
    for (SparseRows::InnerIterator entry(sparse, i); entry; ++entry) sum += entry.value() * x[entry.col()];
    return sum;
  }
};

inline MixedRows split_by_length(const SparseRows& A) {
  MixedRows W;
  for (Index i = 0; i < A.rows(); ++i)
    (MixedRows::is_long(A.row(i).nonZeros(), A.cols()) ? W.dense_rows : W.sparse_rows).push_back(i);
  W.dense.resize(static_cast<Index>(W.dense_rows.size()), A.cols());
  for (Index k = 0; k < W.dense.rows(); ++k) W.dense.row(k) = A.row(W.dense_rows[k]);
  W.sparse.resize(static_cast<Index>(W.sparse_rows.size()), A.cols());
  for (Index k = 0; k < W.sparse.rows(); ++k) {
    W.sparse.startVec(k);
    for (SparseRows::InnerIterator entry(A, W.sparse_rows[k]); entry; ++entry)
      W.sparse.insertBack(k, entry.col()) = entry.value();
    require_room_for(W.sparse);
  }
  W.sparse.finalize();
  return W;
}

}  // namespace polyakit::detail::exact
