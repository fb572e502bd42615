// Orthogonal projection onto the constraints, in coordinates x / spread.
#pragma once

#include <polyakit/detail/sample/problem/standard_form.hpp>

#include <Eigen/Cholesky>

namespace polyakit::detail::sampling {

/// Makes the columns orthonormal by repeated Cholesky factorisation, which runs at the speed of a matrix
/// product, and applies the same column operations to `follower`. `prepare` runs before each pass.
inline void orthonormalise(Matrix& columns, Matrix& follower, const std::function<void()>& prepare,
                           const Interrupt& interrupt) {
  constexpr int most_passes = 8;
  constexpr double shift = 1e-11;      // Of the diagonal, if the factorisation fails.
  constexpr double least_sine = 0.03;  // Of a column's angle to the others. With less, one pass loses digits.
  const Index count = columns.cols(), height = 256 + 1'000'000 / (1 + count * count);
  const auto in_blocks = [&](Matrix& matrix, const std::function<void(Eigen::Ref<Matrix>)>& action) {
    for (Index first = 0; first < matrix.rows(); first += height) {
      poll(interrupt);
      action(matrix.middleRows(first, std::min(height, matrix.rows() - first)));
    }
  };
  for (int pass = 0; pass < most_passes; ++pass) {
    prepare();
    if (count == 0) return;
    Matrix gram = Matrix::Zero(count, count);
    in_blocks(columns,
              [&](auto block) { gram.selfadjointView<Eigen::Lower>().rankUpdate(block.transpose()); });
    const Vector lengths = gram.diagonal().cwiseSqrt();
    Eigen::LLT<Matrix> factor(gram);
    const bool is_shifted = factor.info() != Eigen::Success;
    if (is_shifted) {
      gram.diagonal() *= 1 + shift;
      factor.compute(gram);
    }
    for (Matrix* matrix : {&columns, &follower})
      in_blocks(*matrix, [&](auto block) { factor.matrixU().solveInPlace<Eigen::OnTheRight>(block); });
    if (!is_shifted && (factor.matrixLLT().diagonal().array() > least_sine * lengths.array()).all()) return;
  }
  throw std::invalid_argument("the rows are too nearly dependent to sample in doubles");
}

/// An orthonormal basis of the rows. Strata are disjoint, so theirs takes one number a weight.
class Projector {
 public:
  Projector(const StandardForm& form, Vector scales, const Interrupt& interrupt)
      : spread(std::move(scales)),
        stratum_part(Vector::Zero(form.size())),
        basis(spread.asDiagonal() * form.A_transposed),
        stratum_(form.stratum),
        norms_(Vector::Zero(form.strata())) {
    const Index count = basis.cols(), strata = form.strata();
    for (Index i = 0; i < form.weights(); ++i) norms_[stratum_[i]] += spread[i] * spread[i];
    norms_ = norms_.cwiseSqrt();
    for (Index i = 0; i < form.weights(); ++i) stratum_part[i] = spread[i] / norms_[stratum_[i]];
    recipe_ = Matrix::Zero(strata + count, count);
    recipe_.bottomRows(count).setIdentity();
    Vector sums(strata);
    const auto remove_strata = [&] {
      for (Index k = 0; k < count; ++k) {
        along_strata(basis.col(k), sums);
        add_strata(sums, -1, basis.col(k));
        recipe_.col(k).head(strata) -= sums.cwiseQuotient(norms_);
      }
    };
    orthonormalise(basis, recipe_, remove_strata, interrupt);
    remove_strata();
  }

  /// Scratch space, so that the calls below allocate nothing.
  struct Workspace {
    explicit Workspace(const StandardForm& form)
        : residual(form.codimension()), strata(form.strata()), others(form.constraints()) {}
    Vector residual, strata, others;
  };

  /// Leaves the part of a scaled vector that keeps every row.
  void project(Eigen::Ref<Vector> scaled, Workspace& work) const {
    along_strata(scaled, work.strata);
    add_strata(work.strata, -1, scaled);
    work.others.noalias() = basis.transpose() * scaled;
    scaled.noalias() -= basis * work.others;
  }

  void project_columns(Eigen::Ref<Matrix> columns, const Interrupt& interrupt) const {
    constexpr Index width = 128;
    Vector sums(norms_.size());
    for (Index first = 0; first < columns.cols(); first += width) {
      poll(interrupt);
      auto block = columns.middleCols(first, std::min(width, columns.cols() - first));
      for (auto column : block.colwise()) {
        along_strata(column, sums);
        add_strata(sums, -1, column);
      }
      block -= basis * (basis.transpose() * block);
    }
  }

  /// The shortest scaled step after which x meets every row.
  void correction(const StandardForm& form, const Vector& x, Vector& scaled, Workspace& work) const {
    work.residual << form.share, form.rhs;
    for (Index i = 0; i < form.weights(); ++i) work.residual[stratum_[i]] -= x[i];
    work.residual.tail(basis.cols()).noalias() -= form.A_transposed.transpose() * x;
    work.others.noalias() = recipe_.transpose() * work.residual;
    work.strata = work.residual.head(form.strata()).cwiseQuotient(norms_);
    scaled.noalias() = basis * work.others;
    add_strata(work.strata, 1, scaled);
  }

  /// How far the rows determine each variable, from 0 to 1.
  Vector leverage() const {
    Vector sum = stratum_part.cwiseAbs2();
    for (Index k = 0; k < basis.cols(); ++k) sum += basis.col(k).cwiseAbs2();
    return sum;
  }

  Vector spread;
  Vector stratum_part;  ///< Each variable's entry in the unit vector of its stratum.
  Matrix basis;         ///< The other rows.

 private:
  void along_strata(const VectorView& scaled, Vector& sums) const {
    sums.setZero();
    for (Index i = 0; i < Index(stratum_.size()); ++i) sums[stratum_[i]] += stratum_part[i] * scaled[i];
  }

  void add_strata(const Vector& amounts, double sign, Eigen::Ref<Vector> scaled) const {
    for (Index i = 0; i < Index(stratum_.size()); ++i)
      scaled[i] += sign * stratum_part[i] * amounts[stratum_[i]];
  }

  Indices stratum_;
  Vector norms_;
  Matrix recipe_;  ///< Each column of `basis` as a combination of the strata and the rows.
};

}  // namespace polyakit::detail::sampling
