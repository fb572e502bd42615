// Products and normal equations. Eigen compiles each distinct product expression anew, so all go through
// here.
#pragma once

#include <algorithm>
#include <utility>

#include <polyakit/combine/product.hpp>
#include <polyakit/common.hpp>

#include <Eigen/Cholesky>

namespace polyakit::detail::combining {

using MatrixView = Eigen::Ref<const Matrix>;

inline Matrix times(const MatrixView& a, const MatrixView& b) { return a * b; }
/// The transpose of `a`, times `b`.
inline Matrix cross(const MatrixView& a, const MatrixView& b) { return a.transpose() * b; }
inline Matrix transposed(const MatrixView& a) { return a.transpose(); }

inline Matrix scale_rows(Matrix rows, const VectorView& factors) {
  for (Index j = 0; j < rows.cols(); ++j) rows.col(j).array() *= factors.array();
  return rows;
}

inline Matrix shifted(Matrix rows, const Eigen::RowVectorXd& shift) {
  for (Index j = 0; j < rows.cols(); ++j) rows.col(j).array() += shift[j];
  return rows;
}

inline Eigen::ArrayXd squared_row_norms(const Matrix& rows) { return rows.rowwise().squaredNorm(); }

/// Adds `values' values` to the lower triangle of `gram`, as dot products that need no copy of `values`.
inline void add_gram(Matrix& gram, const Matrix& values) {
  constexpr int tall = lane_count, wide = 3;
  const Index size = values.cols(), whole = values.rows() / lane_count * lane_count;
  const auto column = [&](Index k) { return values.data() + std::min(k, size - 1) * values.rows(); };
  for (Index i = 0; i < size; i += tall)
    for (Index j = 0; j < std::min(i + tall, size); j += wide) {
      Register sums[wide][tall] = {};
      for (Index t = 0; t < whole; t += lane_count)
#pragma GCC unroll 32
        for (int n = 0; n < tall * wide; ++n)
          sums[n % wide][n / wide] += load(column(i + n / wide) + t) * load(column(j + n % wide) + t);
#pragma GCC unroll 4
      for (int across = 0; across < wide; ++across) {
        const Register totals = totals_of<tall>(sums[across], std::make_index_sequence<tall>());
        for (Index down = 0; j + across < size && down < std::min<Index>(tall, size - i); ++down)
          gram(i + down, j + across) += totals[down];
      }
    }
  for (Index t = whole; t < values.rows(); ++t) {
    const Vector row = values.row(t);
    for (Index j = 0; j < size; ++j) gram.col(j).tail(size - j) += row[j] * row.tail(size - j);
  }
}

/// Solves normal equations, given their lower triangle. The ridge settles features that are nearly collinear.
class GramSolver {
 public:
  GramSolver(const Matrix& gram, double ridge) : scale_((gram.diagonal().array() + 1e-300).rsqrt()) {
    Matrix scaled = gram;
    for (Index j = 0; j < scaled.cols(); ++j) scaled.col(j).array() *= scale_.array() * scale_[j];
    scaled.diagonal().array() += ridge;
    cholesky_.compute(scaled);
  }

  /// A matrix W such that the inverse is W' W.
  Matrix half_inverse() const {
    Matrix half = scale_.asDiagonal();
    cholesky_.matrixL().solveInPlace(half);
    return half;
  }

  Vector solve(const Vector& right) const {
    Vector solution = scale_.cwiseProduct(right);
    cholesky_.solveInPlace(solution);
    return scale_.cwiseProduct(solution);
  }

 private:
  Vector scale_;
  Eigen::LLT<Matrix> cholesky_;
};

}  // namespace polyakit::detail::combining
