// Orthogonal projection onto the moves that keep the rows, in coordinates x / spread.
#pragma once

#include <polyakit/detail/sample/problem/standard_form.hpp>

#include <Eigen/Cholesky>

namespace polyakit::detail::sampling {

/// One way to compute it. `Projector` chooses among them.
class Projection {
 public:
  /// Scratch space, so that the calls below allocate nothing.
  struct Workspace {
    explicit Workspace(const StandardForm& form)
        : residual(form.codimension()), amounts(form.codimension()) {}
    Vector residual, amounts;
  };

  virtual ~Projection() = default;

  /// Leaves the part of a scaled vector that keeps every row.
  virtual void project(Eigen::Ref<Vector> scaled, Workspace& work) const = 0;
  virtual void project_columns(Eigen::Ref<Matrix> columns, Workspace& work) const {
    for (auto column : columns.colwise()) project(column, work);
  }
  /// The shortest scaled step that makes up `work.residual`, which has the strata and then the other rows.
  virtual void make_up(Eigen::Ref<Vector> scaled, Workspace& work) const = 0;
  /// How far the rows determine each variable, from 0 to 1.
  virtual Vector leverage() const = 0;
  /// The counted operations of `project`.
  virtual double work() const = 0;
};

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

}  // namespace polyakit::detail::sampling
