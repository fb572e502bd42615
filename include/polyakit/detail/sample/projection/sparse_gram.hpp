// Projection by a sparse Cholesky factor of the rows' inner products, for many sparse rows. That squares
// their condition number, so it repeats each projection as often as a test shows that it must.
#pragma once

#include <polyakit/detail/sample/projection/move_basis.hpp>

#include <Eigen/SparseCholesky>

namespace polyakit::detail::sampling {

class SparseGram : public Projection {
 public:
  /// Null if the rows are too nearly dependent, or the factor would have over `most_entries`.
  static std::shared_ptr<SparseGram> make(const StandardForm& form, const Vector& spread,
                                          double most_entries) {
    auto gram = std::make_shared<SparseGram>();
    const SparseRows scaled = form.all_rows() * spread.asDiagonal();
    gram->scale_ = (scaled.cwiseAbs2() * Vector::Ones(form.size())).cwiseSqrt().cwiseInverse();
    const SparseColumns rows = gram->scale_.asDiagonal() * scaled;
    const Wide products = SparseColumns(rows * rows.transpose());
    Factor factor;
    factor.analyzePattern(products);
    if (factor.entries() > most_entries) return nullptr;
    factor.factorize(products);
    if (factor.info() != Eigen::Success || !(factor.vectorD().array() > 0).all()) return nullptr;
    gram->order_.indices() = factor.permutationP().indices().cast<int>();
    gram->rows_ = gram->order_ * rows;
    gram->lower_ = factor.matrixL().nestedExpression();
    gram->pivots_ = factor.vectorD();
    return gram->choose_passes(form) ? gram : nullptr;
  }

  void project(Eigen::Ref<Vector> scaled, Workspace& work) const override {
    for (int pass = 0; pass < passes_; ++pass) {
      work.amounts.noalias() = rows_ * scaled;
      solve(work.amounts);
      scaled.noalias() -= rows_.transpose() * work.amounts;
    }
  }

  void make_up(Eigen::Ref<Vector> scaled, Workspace& work) const override {
    work.residual.array() *= scale_.array();
    scaled.setZero();
    for (int pass = 0; pass < passes_; ++pass) {
      work.amounts.noalias() = order_ * work.residual;
      work.amounts.noalias() -= rows_ * scaled;
      solve(work.amounts);
      scaled.noalias() += rows_.transpose() * work.amounts;
    }
  }

  /// A variable's column a gives a' G^-1 a, which needs the inverse only where the factor has entries.
  Vector leverage() const override {
    const auto [below, diagonal] = selected_inverse();
    Vector sums = Vector::Zero(rows_.cols());
    for (Index i = 0; i < rows_.cols(); ++i)
      for (SparseColumns::InnerIterator a(rows_, i); a; ++a) {
        sums[i] += a.value() * a.value() * diagonal[a.row()];
        for (SparseColumns::InnerIterator b(rows_, i); b; ++b)
          if (b.row() > a.row()) sums[i] += 2 * a.value() * b.value() * below.coeff(b.row(), a.row());
      }
    return sums.cwiseMax(0).cwiseMin(1);
  }

  double work() const override { return 2 * passes_ * double(rows_.nonZeros() + lower_.nonZeros()); }

 private:
  using Wide = Eigen::SparseMatrix<double, Eigen::ColMajor, Index>;  // The fill could overflow an int.
  /// Eigen knows the factor's size after the analysis, but does not tell.
  struct Factor : Eigen::SimplicialLDLT<Wide> {
    double entries() const { return double(m_matrix.nonZeros()); }
  };

  void solve(Vector& amounts) const {
    lower_.triangularView<Eigen::UnitLower>().solveInPlace(amounts);
    amounts.array() /= pivots_.array();
    lower_.transpose().triangularView<Eigen::UnitUpper>().solveInPlace(amounts);
  }

  /// Each pass leaves about the same share of the error. The test vector is the worst that a solve can find.
  bool choose_passes(const StandardForm& form) {
    constexpr double wanted_error = 1e-13;
    Workspace work(form);
    work.amounts = fixed_noise(rows_.rows(), 1);
    solve(work.amounts);
    Vector in_span = (rows_.transpose() * work.amounts).normalized();
    project(in_span, work);
    const double error = std::max(in_span.norm(), wanted_error);
    passes_ = int(std::ceil(std::log(wanted_error) / std::log(std::min(error, most_gram_error))));
    return error < most_gram_error;
  }

  /// Takahashi's recurrence, from the last column to the first.
  std::pair<SparseColumns, Vector> selected_inverse() const {
    SparseColumns below = lower_;
    Vector diagonal(pivots_.size()), column = Vector::Zero(pivots_.size()), sums = column;
    for (Index j = pivots_.size() - 1; j >= 0; --j) {
      for (SparseColumns::InnerIterator l(lower_, j); l; ++l) {
        column[l.row()] = l.value();
        sums[l.row()] = l.value() * diagonal[l.row()];
      }
      for (SparseColumns::InnerIterator l(lower_, j); l; ++l)
        for (SparseColumns::InnerIterator z(below, l.row()); z; ++z) {
          sums[z.row()] += z.value() * l.value();
          sums[l.row()] += z.value() * column[z.row()];
        }
      diagonal[j] = 1 / pivots_[j];
      for (SparseColumns::InnerIterator z(below, j); z; ++z) {
        z.valueRef() = -sums[z.row()];
        diagonal[j] -= std::exchange(column[z.row()], 0) * z.value();
      }
    }
    return {std::move(below), std::move(diagonal)};
  }

  Vector scale_;  ///< Gives each row unit length.
  Eigen::PermutationMatrix<Eigen::Dynamic> order_;
  SparseColumns rows_, lower_;  ///< In the factor's order. Its diagonal of ones is not stored.
  Vector pivots_;
  int passes_ = 1;
};

}  // namespace polyakit::detail::sampling
