// Proofs by error bounds in doubles, for many long rows. Elimination would be cubic in them, on ever longer
// rationals. These settle only the plain case, in which nothing is dependent, tight or fixed.
#pragma once

#include <polyakit/detail/exact/guess/interior_search.hpp>
#include <polyakit/detail/exact/space/tracked.hpp>

namespace polyakit::detail::exact {

inline bool has_many_long_rows(const Workspace& work, const Indices& ids) {
  constexpr Index many = 16;
  return std::count_if(ids.begin(), ids.end(), [&](Index id) {
           return id > 0 && MixedRows::is_long(Index(work.rows[id].values.size()), work.units.size());
         }) > many;
}

/// Projects x onto the scaled equalities. Proves that they are independent, and that they have a solution
/// from which no entry of x is further than `radius` times its scale.
inline bool project_within(Workspace& work, const ScaledSystem& scaled, Vector& x, const Vector& scales,
                           double radius) {
  AffineHull hull(scaled, work.budget);
  hull.scale_by(scales);
  x = hull.project(x);
  double share = 0;
  for (const Index id : scaled.ids) share = std::max(share, work.rows[id].tolerance);
  return hull.proves_solution_near(x, radius, share);
}

/// A direction that keeps these equalities and is proved to move every variable, if they are independent.
inline std::optional<Vector> direction_of_all(Workspace& work, const Indices& ids) {
  ScaledSystem scaled(work, Live(work.units.size()), {ids, {}});
  scaled.rhs.setZero();
  Vector direction = Vector::NullaryExpr(scaled.cols(), [&](Index j) { return scatter(j) * work.units[j]; });
  // A solution that is within half of each entry has no zeros.
  project_within(work, scaled, direction, work.units, 1);
  const Vector sizes = direction.cwiseAbs();
  const bool moves_all = project_within(work, scaled, direction, sizes, 0.5) &&
                         (direction.array().abs() > 0.5 * sizes.array()).all();
  return moves_all ? std::optional(direction) : std::nullopt;
}

/// Whether the rows are proved to leave no direction open among these variables. By Stiemke's theorem that is
/// so if they have full rank, and positive multipliers sum them to zero. Such multipliers are a set in a
/// simplex.
inline bool has_no_open_direction(Workspace& work, const System& system, const Live& variables) {
  Rows columns(1 + variables.count());
  int count = 0;
  double share = 0;
  const auto add = [&](Index id, int sign) {
    const Row& row = work.rows[id];
    double length = 0;
    variables.for_each(
        row, [&](Index k, double value) { length += std::abs(value) * work.units[variables.columns[k]]; });
    if (length == 0) return;
    variables.for_each(row, [&](Index k, double value) {
      const Rational* rational = find_term(row.rationals, variables.columns[k]);
      Row& column = columns[1 + k];
      column.columns.push_back(count);
      column.values.push_back(std::scalbln(sign * value, -std::ilogb(length)));
      if (!rational && std::isnormal(column.values.back())) return;
      column.values.back() = 0;
      column.rationals.push_back(
          {count, times_power_of_two(sign * row.exact(variables.columns[k], value), -std::ilogb(length))});
    });
    share = std::max(share, row.tolerance);
    ++count;
  };
  for (const Index id : system.inequalities) add(id, 1);
  for (const Index id : system.equalities)
    for (const int sign : {1, -1}) add(id, sign);
  if (count <= variables.count()) return false;
  columns[0].values.assign(count, 1.0);
  columns[0].rhs = 1;
  for (auto column = columns.begin() + 1; column != columns.end(); ++column) {
    column->normalise();
    column->tolerance = share * column->scale();
  }
  Workspace multipliers(columns, work.budget.interrupt());
  const Face face{Live(count), std::vector<Role>(columns.size(), Role::equality)};
  return find_interior(multipliers, face, {face.rows_in(Role::equality), {}}).is_interior;
}

}  // namespace polyakit::detail::exact
