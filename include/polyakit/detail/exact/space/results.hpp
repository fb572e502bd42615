// What is asked of a reduced set in space: its rows in doubles, a point in rationals, and ranges.
#pragma once

#include <polyakit/detail/exact/rounding.hpp>

namespace polyakit::detail::exact {

/// The independent equalities. One that is all but lost when the others are taken from it gives way to a new
/// row, which is what is left of it.
inline Indices well_conditioned(Workspace& work, const Hull& hull) {
  const auto length = [&](const Equation& equation) {
    double sum = 0;
    for (const auto& [j, value] : equation.cells) sum += std::abs(value.value()) * work.units[j];
    return sum;
  };
  Indices ids = hull.independent;
  if (hull.is_plain()) return ids;
  const std::vector<const Equation*> remainders = hull.remainders();
  for (std::size_t k = 0; k < ids.size(); ++k) {
    const Equation& left = *remainders[k];
    if (length(left) > least_remainder * length(equation_of(work, ids[k], hull.varying, hull.values)))
      continue;
    Row row;
    row.rationals.push_back({Row::rhs_index, left.rhs.rational()});
    for (const auto& [j, value] : left.cells) {
      row.columns.push_back(static_cast<int>(j));
      row.rationals.push_back({j, value.rational()});
    }
    row.values.resize(row.columns.size());
    row.normalise();
    row.exponent = 0;
    ids[k] = static_cast<Index>(work.rows.size());
    work.rows.push_back(std::move(row));
  }
  return ids;
}

/// Elimination can round a row of small terms as coarsely as the large rows that it was added to. This mends
/// the point until it meets each equality to that row's own rounding.
inline void refine_point(Workspace& work, FacialReduction& reduction) {
  constexpr int most_passes = 3;
  constexpr double negligible_miss = 1e-14;
  const Hull& hull = *reduction.hull;
  Vector& x = reduction.point;
  for (int pass = 0; pass < most_passes && !hull.is_plain() && !reduction.is_vertex; ++pass) {
    std::vector<Equation> equations;
    bool is_met = true;
    for (const Index id : hull.independent) {
      const double excess = work.rows[id].excess(x);
      const bool is_missed = std::abs(excess) > negligible_miss * size_at(work.rows[id], x);
      equations.push_back({equation_of(work, id, hull.varying, hull.values).cells, is_missed ? -excess : 0});
      is_met &= !is_missed;
    }
    if (is_met) return;
    const TrackedVector change =
        SparseElimination(std::move(equations), room_at(work, reduction.system, x), {}, work.budget)
            .solve(TrackedVector(x.size()), SparseElimination::Solution::tracked, work.budget);
    for (Index j = 0; j < x.size(); ++j) x[j] += change[j].value();
  }
}

inline void fill_polytope_in_space(Workspace& work, const FacialReduction& reduction,
                                   const std::vector<Source>& sources, Polytope& polytope) {
  const Hull& hull = *reduction.hull;
  const auto fill = [&](Indices ids, SparseRows& A, Vector& b) {
    std::sort(ids.begin(), ids.end());
    round_rows(work, hull.varying, ids, A, b);
    for (Index i = 0; i < b.size(); ++i)
      b[i] = hull.rhs_of(work, ids[i]).rounded() * restoring_factor(work.rows[ids[i]]);
  };
  polytope.in_simplex = false;
  polytope.size = work.units.size();
  polytope.live = hull.varying.columns;
  fill(well_conditioned(work, hull), polytope.A_eq, polytope.b_eq);
  fill(reduction.system.inequalities, polytope.A_ub, polytope.b_ub);
  polytope.interior = reduction.point(polytope.live);
  polytope.fixed = reduction.point;
  polytope.fixed(polytope.live).setZero();
  for (Index i = 0; i < polytope.b_ub.size() && polytope.unresolved.empty(); ++i) {
    const auto row = polytope.A_ub.row(i);
    const double slack = polytope.b_ub[i] - row.dot(polytope.interior);
    if (!(slack > least_resolved_slack * row.cwiseAbs().dot(polytope.interior.cwiseAbs())))
      polytope.unresolved = message("the set is thinner than doubles resolve across ",
                                    sources[reduction.system.inequalities[i]].name("x"));
  }
  if (polytope.unresolved.empty() && reduction.is_vertex)
    polytope.unresolved = "the set is thinner than doubles resolve";
}

/// An interior point in rationals, near `point` if doubles resolve the set.
inline std::vector<Rational> exact_interior_in_space(Workspace& work, const System& system,
                                                     const Vector& point) {
  const TrackedVector x = solution_near(work, system, point, SparseElimination::Solution::literal);
  if (!is_inside(work, system.inequalities, x)) {
    const Live all(point.size());
    Simplex simplex(work, all, system);
    simplex.deepest(Margin::any);
    return simplex.point();
  }
  std::vector<Rational> p;
  for (const Tracked& value : x) p.push_back(value.rational());
  return p;
}

/// The least `cost x` by the barrier method, if it can bound its error by `goal` times the fall from
/// `interior`.
template <class Real>
std::optional<double> lowest_in_space(const ScaledSystem& scaled, const Vector& units, const Vector& cost,
                                      const Vector& interior, double goal, Budget& budget) {
  constexpr int most_iterations = 150, most_stalls = 10;
  FreeBarrier<Real> path(scaled, units, interior, budget);
  if (!path.start_minimising(cost)) return std::nullopt;
  double best = 0, least_error = infinity;
  for (int iteration = 0, stalls = 0;
       iteration < most_iterations && stalls < most_stalls && least_error > range_target && path.step();
       ++iteration) {
    const Vector x = path.point(), sizes = x.cwiseAbs() + interior.cwiseAbs();
    const double spread = std::abs(cost.dot(interior - x)) + least_range_share * cost.cwiseAbs().dot(sizes);
    const double error =
        (path.gap() + path.drift() + path.reduced_costs().cwiseAbs().dot(sizes + units)) / spread;
    stalls = error < least_error || least_error > goal ? 0 : stalls + 1;
    if (error < least_error) std::tie(least_error, best) = std::pair(error, cost.dot(x));
  }
  return least_error < goal ? std::optional(best) : std::nullopt;
}

/// The least and greatest `c x`, as `range_of` gives them in a simplex.
inline std::pair<double, double> range_in_space(Workspace& work, const System& system, const Hull& hull,
                                                const Vector& interior, const Vector& c) {
  const Indices& columns = hull.varying.columns;
  Vector fixed = interior;
  fixed(columns).setZero();
  const auto lowest = [&](double sign) {
    const Vector cost = sign * c(columns), units = work.units(columns), start = interior(columns);
    if (cost.isZero(0)) return sign * c.dot(fixed);
    if (system.equalities.size() + system.inequalities.size() > most_exact_range_rows_in_space) {
      const ScaledSystem scaled = hull.scaled(work, system.inequalities);
      const double scale = std::ldexp(1.0, std::ilogb(cost.cwiseAbs().dot(units)));
      auto low = lowest_in_space<double>(scaled, units, cost / scale, start, range_good_enough, work.budget);
      if (!low)
        low = lowest_in_space<DoubleDouble>(scaled, units, cost / scale, start, range_guarantee, work.budget);
      if (low) return sign * c.dot(fixed) + *low * scale;
    }
    const Live all(c.size());
    const Vector signed_cost = sign * c;
    return nearest(Simplex(work, all, system).lowest({signed_cost.begin(), signed_cost.end()}));
  };
  return std::minmax({lowest(1), -lowest(-1)});
}

}  // namespace polyakit::detail::exact
