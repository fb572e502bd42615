// How far each variable of a bounded polytope can range.
#pragma once

#include <polyakit/detail/sample/chart/region.hpp>
#include <polyakit/detail/sample/problem/centre.hpp>

namespace polyakit::detail::sampling {

/// Upper bounds on those ranges. With m inequalities, the set lies within m times the ellipsoid of the
/// barrier's curvature at the analytic centre. Every variable must have a bound.
inline Vector bound_extents(Region region, const Interrupt& interrupt) {
  const Index size = region.size();
  const Vector width = measure_from_bounds(region);
  StandardForm form{
      Vector::Ones(size),  Vector::Zero(size), width, Indices(size), {}, {}, -region.zeros.M, {},
      region.zeros.offset, region.interior,    {}};
  form.add_slacks(-region.slacks.M, region.slacks.offset, Vector::Ones(region.slacks.M.rows()),
                  region.slacks(region.interior));
  const Centre centre = find_centre(form, 0, interrupt);
  require(centre.has_converged, "the set is too long and thin to sample in doubles");
  Matrix moves = fixed_noise(form.size(), extent_samples);
  for (int pass = 0; pass < 2; ++pass) centre.projector.project_columns(form, moves, interrupt);
  const Vector shares = moves.topRows(size).rowwise().norm() / std::sqrt(double(extent_samples));
  const double inequalities = double(form.size() + width.array().isFinite().count());
  return 2 * inequalities * extent_margin *
         shares.cwiseMax(least_extent_share).cwiseProduct(centre.projector.spread.head(size));
}

/// A flux that ranges over 1e-7 would lose ten digits as a distance from its bound of -1,000. So such a
/// variable gets nearer bounds, which no point of the set reaches. Returns the extents.
inline Vector tighten_far_bounds(Region& region, const Interrupt& interrupt) {
  constexpr double worthwhile_gain = 4, roundings = 16;
  while (region.size() > 0) {
    const Vector extent = bound_extents(region, interrupt);
    const auto [lower, upper] = region.bounds();
    const Vector room = (region.interior - lower).cwiseMin(upper - region.interior),
                 reach = extent.cwiseMax(least_extent_share * roundings * region.interior.cwiseAbs());
    const Indices far =
        indices_where(region.size(), [&](Index j) { return room[j] > worthwhile_gain * reach[j]; });
    if (far.empty()) return extent;
    const SparseRows chosen = selection(far, region.size()).M;
    region.slacks = stacked(region.slacks, stacked(AffineMap{chosen, (reach - region.interior)(far)},
                                                   {-chosen, (reach + region.interior)(far)}));
  }
  return {};
}

}  // namespace polyakit::detail::sampling
