// Products, selections and normal equations. Eigen compiles each distinct expression anew, which takes
// seconds, so the combiners go through these functions of plain matrices.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <polyakit/detail/check.hpp>
#include <polyakit/detail/combine/tolerances.hpp>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace polyakit::detail::combining {

using Array = Eigen::ArrayXd;
using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;
using RowVector = Eigen::RowVectorXd;
using MatrixView = Eigen::Ref<const Matrix>;

inline Matrix times(const MatrixView& a, const MatrixView& b) { return a * b; }
/// The transpose of `a`, times `b`.
inline Matrix cross(const MatrixView& a, const MatrixView& b) { return a.transpose() * b; }
inline Matrix transposed(const MatrixView& a) { return a.transpose(); }

inline Matrix scale_rows(Matrix rows, const VectorView& factors) {
  assert(factors.size() == rows.rows());
  for (Index j = 0; j < rows.cols(); ++j) rows.col(j).array() *= factors.array();
  return rows;
}

inline Matrix shifted(Matrix rows, const RowVector& shift) {
  assert(shift.size() == rows.cols());
  for (Index j = 0; j < rows.cols(); ++j) rows.col(j).array() += shift[j];
  return rows;
}

inline Array squared_row_norms(const Matrix& rows) { return rows.rowwise().squaredNorm(); }

inline Matrix rows_at(const MatrixView& rows, const Indices& places) {
  return rows(places, Eigen::seqN(0, rows.cols()));
}
inline Matrix columns_at(const MatrixView& rows, const Indices& places) {
  return rows(Eigen::seqN(0, rows.rows()), places);
}

inline Indices places_of(const Mask& mask) {
  Indices places;
  for (Index t = 0; t < mask.size(); ++t)
    if (mask[t]) places.push_back(t);
  return places;
}

inline Matrix centred(const Matrix& rows) { return shifted(rows, -rows.colwise().mean()); }

/// The lower triangle of `values' values`.
inline Matrix gram_matrix(const Matrix& values) {
  Matrix gram = Matrix::Zero(values.cols(), values.cols());
  gram.selfadjointView<Eigen::Lower>().rankUpdate(values.transpose());
  return gram;
}

/// Solves normal equations, given their lower triangle. They are scaled to a unit diagonal, to which `ridge`
/// is added so that nearly collinear features still give a solution.
class GramSolver {
 public:
  GramSolver(const Matrix& gram, double ridge) : scale_((gram.diagonal().array() + tiny).rsqrt()) {
    Matrix scaled = gram;
    for (Index j = 0; j < scaled.cols(); ++j) scaled.col(j).array() *= scale_.array() * scale_[j];
    scaled.diagonal().array() += ridge;
    cholesky_.compute(scaled);
  }

  /// A matrix W such that the inverse is W' W.
  Matrix inverse_root() const {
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

/// The x that minimises |design x - target|. A step of iterative refinement wins back the digits that the
/// normal equations lose.
inline Vector least_squares(const Matrix& design, const Vector& target) {
  const GramSolver solver(gram_matrix(design), tolerance::regression_ridge);
  const Vector rough = solver.solve(cross(design, target));
  return rough + solver.solve(cross(design, Vector(target - times(design, rough))));
}

}  // namespace polyakit::detail::combining
