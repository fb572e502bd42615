// Moves a vertex that the simplex method found to the middle of the set.
#pragma once

#include <polyakit/detail/exact/facial_reduction.hpp>
#include <polyakit/detail/exact/guess/analytic_centre.hpp>

namespace polyakit::detail::exact {

/// Replaces a point from the simplex method by a central one, if floating point can prove that interior.
inline void recentre(Workspace& work, FacialReduction& reduction) {
  constexpr int most_passes = 3;
  for (int pass = 0; pass < most_passes && reduction.is_vertex; ++pass) {
    const bool changed = recondition(work, reduction.face.live, reduction.system, reduction.point);
    if (pass > 0 && !changed) return;
    if (SearchResult result =
            changed ? find_interior(work, reduction.face, reduction.system) : SearchResult{};
        result.is_interior) {
      reduction.point = std::move(result.point);
      reduction.is_vertex = false;
      return;
    }
    // Failing that, go towards the analytic centre.
    const ScaledSystem scaled(work, reduction.face.live, reduction.system);
    Vector x = standard_point(scaled, reduction.point);
    // A slack that is lost in rounding restarts from the size of that rounding.
    x.tail(scaled.inequalities()) =
        x.tail(scaled.inequalities())
            .cwiseMax(slacks_at(scaled, reduction.point).errors.tail(scaled.inequalities()));
    reduction.point = towards_analytic_centre(scaled, x, work.budget).head(scaled.cols());
    AffineHull hull(scaled, work.budget);
    hull.scale_by(reduction.point);
    reduction.is_vertex = !hull.proves_interior(reduction.point, Margin::any);
  }
}

}  // namespace polyakit::detail::exact
