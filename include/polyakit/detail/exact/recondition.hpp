// Recombines exactly the rows that doubles cannot tell apart near a given point.
#pragma once

#include <polyakit/detail/compensated_sum.hpp>
#include <polyakit/detail/exact/equalities.hpp>

namespace polyakit::detail::exact {

/// The slack of a row at p, over the sizes of the terms that make it up.
inline double relative_slack(const Row& row, const Live& live, const Vector& p) {
  const double shift = coefficient_range(row, live).is_offset(row.rhs) ? row.rhs : 0;
  CompensatedSum slack(row.rhs - shift);
  double size = std::abs(row.rhs - shift);
  live.for_each(row, [&](Index j, double value) {
    slack.add((shift - value) * p[j]);
    size += std::abs(value - shift) * p[j];
  });
  return size > 0 ? slack.value() / size : 0;
}

/// Recombines the equalities that are nearly parallel once the columns are scaled by `point`, and takes
/// the equalities out of inequalities that are little else. Returns whether that changed any row.
inline bool recondition(Workspace& work, const Live& live, System& system, const Vector& point) {
  constexpr int basis_passes = 12, most_projections = 200, most_projections_per_row = 64;
  constexpr double dependent_angle = 1e-7, clear_slack = 1e-6, negligible_share = 1e-14;
  const System before = system;
  const Basis basis = find_basis(work, live, system.equalities, point, basis_passes);
  if (basis.is_independent && basis.contradiction.empty() && basis.rows.size() == system.equalities.size())
    system.equalities = basis.rows;

  const ScaledSystem scaled(work, live, {system.equalities, {}});
  const Dependence dependence(scaled, point, dependent_angle, work.budget);
  int projections_left = most_projections;
  for (Index& id : system.inequalities)
    for (int pass = 0; pass < most_projections_per_row && projections_left > 0; ++pass) {
      if (std::abs(relative_slack(work.rows[id], live, point)) > clear_slack) break;
      --projections_left;
      const ScaledSystem alone(work, live, {{id}, {}});
      const Vector row = alone.W.row_sum(Vector::Ones(1)), part = dependence.project(row);
      if (!(dependence.length_of(row - scaled.W.row_sum(part)) < least_angle * dependence.length_of(row)))
        break;
      Terms multipliers = as_simple_fractions(
          scaled.multipliers(dependence.pruned(-part / alone.factors[0], negligible_share)));
      multipliers.push_back({id, 1});
      id = derive_row(work, live, multipliers);
    }
  return system.equalities != before.equalities || system.inequalities != before.inequalities;
}

}  // namespace polyakit::detail::exact
