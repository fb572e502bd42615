// Projection by an orthonormal basis of the rows, for few rows. Strata are disjoint, so theirs takes one
// number a weight.
#pragma once

#include <polyakit/detail/sample/projection/projection.hpp>

namespace polyakit::detail::sampling {

class RowBasis : public Projection {
 public:
  RowBasis(const StandardForm& form, const Vector& spread, const Interrupt& interrupt)
      : stratum_part(Vector::Zero(form.size())),
        basis(form.dense_columns()),
        stratum_(form.stratum),
        norms_(Vector::Zero(form.strata())) {
    const Index count = basis.cols(), strata = form.strata();
    basis.array().colwise() *= spread.array();
    for (Index i = 0; i < members(); ++i) norms_[stratum_[i]] += spread[i] * spread[i];
    norms_ = norms_.cwiseSqrt();
    for (Index i = 0; i < members(); ++i) stratum_part[i] = spread[i] / norms_[stratum_[i]];
    recipe_ = Matrix::Zero(strata + count, count);
    recipe_.bottomRows(count).setIdentity();
    Vector sums(strata);
    const auto remove_all_strata = [&] {
      for (Index k = 0; k < count; ++k) {
        remove_strata(basis.col(k), sums);
        recipe_.col(k).head(strata) -= sums.cwiseQuotient(norms_);
      }
    };
    orthonormalise(basis, recipe_, remove_all_strata, interrupt);
    remove_all_strata();
  }

  void project(Eigen::Ref<Vector> scaled, Workspace& work) const override {
    remove_strata(scaled, work.amounts.head(norms_.size()));
    auto amounts = work.amounts.head(basis.cols());
    amounts.noalias() = basis.transpose() * scaled;
    scaled.noalias() -= basis * amounts;
  }

  void project_columns(Eigen::Ref<Matrix> columns, Workspace& work) const override {
    for (auto column : columns.colwise()) remove_strata(column, work.amounts.head(norms_.size()));
    columns -= basis * (basis.transpose() * columns);
  }

  void make_up(Eigen::Ref<Vector> scaled, Workspace& work) const override {
    auto amounts = work.amounts.head(basis.cols());
    amounts.noalias() = recipe_.transpose() * work.residual.head(recipe_.rows());
    scaled.noalias() = basis * amounts;
    for (Index i = 0; i < members(); ++i)
      scaled[i] += stratum_part[i] * (work.residual[stratum_[i]] / norms_[stratum_[i]]);
  }

  Vector leverage() const override {
    Vector sum = stratum_part.cwiseAbs2();
    for (Index k = 0; k < basis.cols(); ++k) sum += basis.col(k).cwiseAbs2();
    return sum;
  }

  double work() const override { return 3 * double(basis.rows()) + 0.12 * double(basis.size()); }

  Vector stratum_part;  ///< Each variable's entry in the unit vector of its stratum.
  Matrix basis;         ///< The other rows.

 private:
  Index members() const { return Index(stratum_.size()); }

  /// `sums` gets the amount of each stratum that was taken out.
  void remove_strata(Eigen::Ref<Vector> scaled, Eigen::Ref<Vector> sums) const {
    sums.setZero();
    for (Index i = 0; i < members(); ++i) sums[stratum_[i]] += stratum_part[i] * scaled[i];
    for (Index i = 0; i < members(); ++i) scaled[i] -= stratum_part[i] * sums[stratum_[i]];
  }

  Indices stratum_;
  Vector norms_;
  Matrix recipe_;  ///< Each column of `basis` as a combination of the strata and the rows.
};

}  // namespace polyakit::detail::sampling
