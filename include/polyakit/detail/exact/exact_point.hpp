// An interior point in rationals.
#pragma once

#include <polyakit/detail/exact/prove/simplex.hpp>

namespace polyakit::detail::exact {

/// rhs - a p, for a p over the live columns.
inline Rational exact_slack(Workspace& work, const Row& row, const Live& live,
                            const std::vector<Rational>& p) {
  Rational slack = row.exact_rhs();
  live.for_each(row, [&](Index j, double value) {
    slack -= row.exact(live.columns[j], value) * p[j];
    work.budget.spend(cost_of(slack));
  });
  return slack;
}

/// `point` with a few of its largest entries changed so that the exact equalities hold exactly.
inline std::vector<Rational> exact_solution_near(Workspace& work, const Live& live, const System& system,
                                                 const Vector& point) {
  Indices ids, order = live.columns;
  std::copy_if(system.equalities.begin(), system.equalities.end(), std::back_inserter(ids),
               [&](Index id) { return work.rows[id].tolerance == 0; });
  sort_by_length(work, ids);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::pair(-point[live.place[a]], a) < std::pair(-point[live.place[b]], b);
  });
  const auto count = static_cast<Index>(ids.size());
  const ExactColumns columns(work, ids);
  const Indices basic = basic_columns(work, columns, order);
  std::vector<Terms> equations(count);
  for (Index k = 0; k < count; ++k)
    for (const Term& term : columns[basic.at(k)]) equations[term.index].push_back({k, term.value});
  Echelon echelon(count, work.budget);
  std::vector<Rational> p(point.begin(), point.end()), changes(count);
  for (Index i = 0; i < count; ++i) {
    if (Rational slack = exact_slack(work, work.rows[ids[i]], live, p); slack != 0)
      equations[i].push_back({count, -slack});
    echelon.add(std::move(equations[i]));
  }
  echelon.solve(changes);
  for (Index k = 0; k < count; ++k) p[live.place[basic[k]]] += changes[k];
  return p;
}

/// An interior point in rationals, near `point` if doubles resolve the set.
inline std::vector<Rational> exact_interior_of(Workspace& work, const Live& live, const System& system,
                                               const Vector& point) {
  std::vector<Rational> p = exact_solution_near(work, live, system, point);
  const auto slack = [&](Index id) { return exact_slack(work, work.rows[id], live, p); };
  const auto holds = [&](Index id) {
    return work.rows[id].tolerance == 0 || abs(slack(id)) <= work.rows[id].tolerance;
  };
  if (std::all_of(p.begin(), p.end(), [](const Rational& value) { return value > 0; }) &&
      std::all_of(system.equalities.begin(), system.equalities.end(), holds) &&
      std::all_of(system.inequalities.begin(), system.inequalities.end(),
                  [&](Index id) { return slack(id) > 0; }))
    return p;
  Simplex simplex(work, live, system);
  simplex.deepest(Margin::any);
  return simplex.point();
}

}  // namespace polyakit::detail::exact
