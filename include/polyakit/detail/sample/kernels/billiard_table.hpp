// What the billiard kernel computes once.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/problem/target.hpp>
#include <polyakit/detail/simd.hpp>
#include <polyakit/polytope.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

/// The billiard's constants, in coordinates x / spread, padded to whole vector registers.
struct BilliardTable {
  BilliardTable(const Target& target, const Interrupt& interrupt) : centre(*target.centre) {
    const StandardForm& form = *target.form;
    power = form.alpha.head(form.weights()).array() - 1;
    const Projector& projector = centre.projector;
    const Index size = form.size(), padded = (size + lane_count - 1) / lane_count * lane_count;
    lower = Vector::Constant(padded, -infinity);
    upper = Vector::Constant(padded, infinity);
    lower.head(size) = form.lower.cwiseQuotient(projector.spread);
    upper.head(size) = form.upper.cwiseQuotient(projector.spread);
    leading = size;
    if ((form.inequalities().array() != 0).count() * 16 < form.inequalities().size()) {
      leading = form.weights();
      const auto of_slacks = projector.spread.tail(form.slacks()).cwiseInverse();
      following =
          (-(of_slacks.asDiagonal() * form.inequalities() * projector.spread.head(leading).asDiagonal()))
              .sparseView();
    }
    normals = Matrix::Identity(padded, size);
    const auto project = [&](Eigen::Ref<Matrix> columns) { projector.project_columns(columns, interrupt); };
    for (int pass = 0; pass < 2; ++pass) project(normals.topRows(size));
    if (form.dimension() > 2 * form.constraints()) return;

    Engine rng;
    Matrix basis = Matrix::NullaryExpr(size, form.dimension(), [&] { return normal(rng); }),
           unused(0, basis.cols());
    for (int pass = 0; pass < 2; ++pass) orthonormalise(basis, unused, [&] { project(basis); }, interrupt);
    hull = basis.topRows(leading);
  }

  Centre centre;
  Vector power, lower, upper;
  Index leading;         ///< The variables whose velocity comes from a dense product.
  SparseRows following;  ///< The others' velocity from theirs, where the inequalities are sparse.
  Matrix normals;        ///< Column i is how the velocity changes on a push along variable i.
  Matrix hull;  ///< An orthonormal basis of the moves, if that gives a velocity sooner than projection does.
};

}  // namespace polyakit::detail::sampling
