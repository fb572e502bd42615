// What the billiard kernel computes once.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/problem/moments.hpp>
#include <polyakit/detail/sample/problem/target.hpp>
#include <polyakit/detail/simd.hpp>
#include <polyakit/polytope.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

/// The billiard's constants, in coordinates x / spread, padded to whole vector registers.
struct BilliardTable {
  BilliardTable(const Target& target, const Interrupt& interrupt)
      : BilliardTable(target, target.centre->projector, interrupt) {}

  BilliardTable(const Target& target, Projector scales, const Interrupt& interrupt)
      : centre(target.centre->x), projector(std::move(scales)) {
    const StandardForm& form = *target.form;
    const bool slacks_are_flat = (form.alpha.tail(form.slacks()).array() == 1).all();
    power = form.alpha.head(slacks_are_flat ? form.weights() : form.size()).array() - 1;
    idle_force = slacks_are_flat ? Vector::Zero(power.size())
                                 : Vector(target.centre->rate.cwiseProduct(projector.spread));
    const Index size = form.size(), padded = (size + lane_count - 1) / lane_count * lane_count;
    lower = Vector::Constant(padded, -infinity);
    upper = Vector::Constant(padded, infinity);
    lower.head(size) = form.lower.cwiseQuotient(projector.spread);
    upper.head(size) = form.upper.cwiseQuotient(projector.spread);
    dimension = form.dimension();
    leading = size;
    if (form.A_ub.nonZeros() * 16 < form.A_ub.size()) {
      leading = form.weights();
      const auto of_slacks = projector.spread.tail(form.slacks()).cwiseInverse();
      following = -(of_slacks.asDiagonal() * form.A_ub * projector.spread.head(leading).asDiagonal());
    }
    normals = Matrix::Identity(padded, size);
    for (int pass = 0; pass < 2; ++pass) projector.project_columns(form, normals.topRows(size), interrupt);
    if (form.dimension() > 2 * form.constraints()) return;

    hull = projector.move_basis(form, interrupt).topRows(leading);
  }

  Vector centre;
  Projector projector;
  Vector power, lower, upper;
  /// A part of the force that the rows cancel. A Gaussian error's is so large that its rounding would break
  /// them.
  Vector idle_force;
  Index dimension;
  Index leading;         ///< The variables whose velocity comes from a dense product.
  SparseRows following;  ///< The others' velocity from theirs, where the inequalities are sparse.
  Matrix normals;        ///< Column i is how the velocity changes on a push along variable i.
  Matrix hull;  ///< An orthonormal basis of the moves, if that gives a velocity sooner than projection does.
};

/// For a flat target.
struct MatchedBilliardTable : BilliardTable {
  MatchedBilliardTable(const Target& target, const Interrupt& interrupt)
      : BilliardTable(target, match_moments(*target.form, *target.centre, interrupt), interrupt) {}
};

}  // namespace polyakit::detail::sampling
