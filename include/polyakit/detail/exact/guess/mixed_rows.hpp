// A matrix of long and short rows.
#pragma once

#include <polyakit/detail/exact/guess/symmetric.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::exact {

/// Long rows are stored densely and short ones sparsely.
struct MixedRows {
  RowMatrix dense;
  PackedColumns sparse;             ///< The short rows, as the columns of the transpose.
  Indices dense_rows, sparse_rows;  ///< The rising numbers of the rows in each.

  static bool is_long(Index nonzeros, Index columns) { return nonzeros > 1 && 8 * nonzeros > columns; }

  Index rows() const { return dense.rows() + sparse.count(); }
  Index cols() const { return dense.cols(); }
  double entries() const { return 1.0 * dense.size() + sparse.entries(); }

  /// How many of `numbers` are below `count`.
  static Index among_first(const Indices& numbers, Index count) {
    return std::lower_bound(numbers.begin(), numbers.end(), count) - numbers.begin();
  }

  /// The first `count` rows times x.
  Vector times(const VectorView& x, Index count) const {
    Vector product(count);
    const Vector long_part = dense.topRows(among_first(dense_rows, count)) * x;
    for (Index i = 0; i < long_part.size(); ++i) product[dense_rows[i]] = long_part[i];
    for (Index i = 0, end = among_first(sparse_rows, count); i < end; ++i)
      product[sparse_rows[i]] = sparse_dot(i, x);
    return product;
  }

  /// Adds the first `y.size()` rows, weighted by y, to `sum`.
  void add_rows(const VectorView& y, Eigen::Ref<Vector> sum) const {
    Vector long_part(among_first(dense_rows, y.size()));
    for (Index i = 0; i < long_part.size(); ++i) long_part[i] = y[dense_rows[i]];
    sum.noalias() += dense.topRows(long_part.size()).transpose() * long_part;
    for (Index i = 0, end = among_first(sparse_rows, y.size()); i < end; ++i) {
      const double weight = y[sparse_rows[i]];
      for (Index k = sparse.starts[i]; k < sparse.starts[i + 1]; ++k)
        sum[sparse.rows[k]] += weight * sparse.values[k];
    }
  }

  Vector row_sum(const VectorView& y) const {
    Vector sum = Vector::Zero(cols());
    add_rows(y, sum);
    return sum;
  }

  double sparse_dot(Index i, const VectorView& x) const {
    double sum = 0;
    for (Index k = sparse.starts[i]; k < sparse.starts[i + 1]; ++k)
      sum += sparse.values[k] * x[sparse.rows[k]];
    return sum;
  }
};

}  // namespace polyakit::detail::exact
