// Moves a vertex that the simplex method found to the middle of the set.
#pragma once

#include <polyakit/detail/exact/facial_reduction.hpp>
#include <polyakit/detail/exact/guess/analytic_centre.hpp>

namespace polyakit::detail::exact {

/// Replaces a point from the simplex method by a central one that floating point can vouch for, if there is
/// one.
inline void polish(Job& job, FacialReduction& reduction) {
  constexpr int most_passes = 3;
  for (int pass = 0; pass < most_passes && reduction.is_vertex; ++pass) {
    const bool changed = recondition(job, reduction.face.live, reduction.system, reduction.point);
    if (pass > 0 && !changed) return;
    if (Finding finding = changed ? find_interior(job, reduction.face, reduction.system) : Finding{};
        finding.is_interior) {
      reduction.point = std::move(finding.point);
      reduction.is_vertex = false;
      return;
    }
    const Frame frame(job, reduction.face.live, reduction.system);
    Vector x = standard_point(frame, reduction.point);
    // A slack that is lost in rounding restarts from the size of that rounding.
    x.tail(frame.inequalities()) =
        x.tail(frame.inequalities())
            .cwiseMax(slacks_at(frame, reduction.point).errors.tail(frame.inequalities()));
    reduction.point = centred(frame, x, job.effort).head(frame.cols());
    AffineHull hull(frame, job.effort);
    hull.scale_by(reduction.point);
    reduction.is_vertex = !hull.proves_interior(reduction.point, Margin::any);
  }
}

}  // namespace polyakit::detail::exact
