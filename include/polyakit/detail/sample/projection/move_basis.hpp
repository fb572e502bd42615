// Projection by an orthonormal basis of the moves, for many inequalities. It is linear in their number.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/projection/row_basis.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

/// The same on every call, so that tables depend on the problem alone.
inline Matrix fixed_noise(Index rows, Index columns) {
  Engine rng;
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(rng); });
}

class MoveBasis : public Projection {
 public:
  MoveBasis(const StandardForm& form, const Vector& spread, const Interrupt& interrupt)
      : basis(form.size(), form.dimension()),
        equalities_(form.keeping({}), spread.head(form.weights()), interrupt),
        slack_scale_(spread.tail(form.slacks()).cwiseInverse()),
        following_(-(slack_scale_.asDiagonal() * form.A_ub * spread.head(form.weights()).asDiagonal())) {
    Workspace work(form);
    Matrix unused(0, basis.cols());
    basis.topRows(form.weights()) = fixed_noise(form.weights(), basis.cols());
    const auto keep_rows = [&] {
      equalities_.project_columns(basis.topRows(form.weights()), work);
      fill_slacks(interrupt);
    };
    for (int pass = 0; pass < 2; ++pass) orthonormalise(basis, unused, keep_rows, interrupt);
  }

  void project(Eigen::Ref<Vector> scaled, Workspace& work) const override {
    auto amounts = work.amounts.head(basis.cols());
    amounts.noalias() = basis.transpose() * scaled;
    scaled.noalias() = basis * amounts;
  }

  void project_columns(Eigen::Ref<Matrix> columns, Workspace&) const override {
    columns = basis * (basis.transpose() * columns);
  }

  void make_up(Eigen::Ref<Vector> scaled, Workspace& work) const override {
    auto of_weights = scaled.head(following_.cols()), of_slacks = scaled.tail(following_.rows());
    equalities_.make_up(of_weights, work);
    of_slacks = work.residual.tail(following_.rows()).cwiseProduct(slack_scale_);
    of_slacks.noalias() += following_ * of_weights;
    auto amounts = work.amounts.head(basis.cols());
    amounts.noalias() = basis.transpose() * scaled;
    scaled.noalias() -= basis * amounts;
  }

  Vector leverage() const override { return (1 - basis.rowwise().squaredNorm().array()).max(0.0); }
  double work() const override { return 0.12 * double(basis.size()); }

  Matrix basis;  ///< It has fewer columns than there are rows, so a `Workspace` holds their amounts.

 private:
  void fill_slacks(const Interrupt& interrupt) {
    constexpr Index height = 256, dense_speedup = 16;
    const RowMatrix of_weights = basis.topRows(following_.cols());
    const bool is_dense = following_.size() < dense_speedup * following_.nonZeros();
    for (Index first = 0; first < following_.rows(); first += height) {
      poll(interrupt);
      const auto rows = following_.middleRows(first, std::min(height, following_.rows() - first));
      auto part = basis.middleRows(of_weights.rows() + first, rows.rows());
      if (is_dense)
        part.noalias() = RowMatrix(rows) * of_weights;
      else
        part = rows * of_weights;
    }
  }

  RowBasis equalities_;
  Vector slack_scale_;
  SparseRows following_;  ///< The scaled slacks' change from the scaled weights'.
};

}  // namespace polyakit::detail::sampling
