// Proves a set in space bounded, or names a direction in which it is not.
#pragma once

#include <polyakit/detail/exact/conflict_message.hpp>
#include <polyakit/detail/exact/facial_reduction.hpp>

namespace polyakit::detail::exact {

/// The variables that the signs of the rows show to be bounded both ways. If all terms of an inequality but
/// one are bounded below, that one is bounded above; and if all are, each is.
inline std::vector<char> plainly_bounded(Workspace& work, const System& system, const Hull& hull) {
  const Index n = work.units.size();
  // Side 2 j is the lower one of x[j], and side 2 j + 1 the upper.
  const Box box(work, system.inequalities);
  std::vector<char> is_closed(2 * n), bounded(n);
  for (Index j = 0; j < n; ++j) {
    is_closed[2 * j] = hull.varying.place[j] < 0 || box.low_rows[j] != 0;
    is_closed[2 * j + 1] = hull.varying.place[j] < 0 || box.high_rows[j] != 0;
  }
  const auto low_side = [](Index j, double value) { return 2 * j + (value < 0); };
  const auto close_by = [&](Index id, double sign) {
    Index open = 0, closed = 0;
    work.rows[id].for_each([&](Index j, double value) { open += !is_closed[low_side(j, sign * value)]; });
    if (open <= 1)
      work.rows[id].for_each([&](Index j, double value) {
        if (open == 0 || !is_closed[low_side(j, sign * value)])
          closed += !std::exchange(is_closed[low_side(j, -sign * value)], true);
      });
    work.budget.spend(4.0 * work.rows[id].values.size());
    return closed;
  };
  constexpr int most_sweeps = 10;
  Index open = std::count(is_closed.begin(), is_closed.end(), false);
  for (Index sweep = 0, before = -1; sweep < most_sweeps && open != before; ++sweep) {
    before = open;
    for (const Index id : system.equalities) open -= open > 0 ? close_by(id, 1) + close_by(id, -1) : 0;
    for (const Index id : system.inequalities) open -= open > 0 ? close_by(id, 1) : 0;
  }
  for (Index j = 0; j < n; ++j) bounded[j] = is_closed[2 * j] && is_closed[2 * j + 1];
  return bounded;
}

/// A direction other than 0 that keeps these rows and moves no `bounded` variable, if there is one. The
/// directions are themselves a set, with 0 for each right-hand side, and this reduces it.
inline std::optional<Vector> recession_direction(Workspace& work, const System& system,
                                                 const std::vector<char>& bounded) {
  Rows rows{work.rows[0]};
  Face face{Live(work.units.size()), {Role::equality}};
  const auto add = [&](Row row, Role role) {
    row.rhs = 0;
    if (find_term(row.rationals, Row::rhs_index)) row.rationals.erase(row.rationals.begin());
    rows.push_back(std::move(row));
    face.roles.push_back(role);
  };
  for (const Index id : system.equalities) add(work.rows[id], Role::equality);
  for (const Index id : system.inequalities) add(work.rows[id], Role::inequality);
  for (int j = 0; j < int(bounded.size()); ++j)
    if (bounded[j]) add({{j}, {1.0}, 0, {}, 0, 0, {}}, Role::equality);
  Workspace cone = work.with_rows(rows);
  const FacialReduction reduction = reduce_until_decided(cone, face);
  assert(reduction.outcome == FacialReduction::interior);
  if (reduction.hull->varying.count() == 0) return std::nullopt;
  return reduction.system.inequalities.empty() ? reduction.hull->direction : reduction.point;
}

inline std::string describe_direction(const Vector& direction, const Vector& units) {
  constexpr std::size_t most_named = 5;
  Index lead = 0;
  direction.cwiseQuotient(units).cwiseAbs().maxCoeff(&lead);
  Indices others;
  for (Index j = 0; j < direction.size(); ++j)
    if (j != lead && direction[j] != 0) others.push_back(j);
  return message(
      "the set is unbounded: x[", lead, "] can ", direction[lead] > 0 ? "rise" : "fall", " without limit",
      others.empty() ? "" : ", in a direction that also moves " + listed(subscripts("x", others, most_named)),
      "; give it a bound");
}

/// Throws if the reduced set is unbounded.
inline void require_bounded(Workspace& work, const System& system, const Hull& hull) {
  const std::vector<char> bounded = plainly_bounded(work, system, hull);
  Live open = Live::none(work.units.size());
  Indices others;
  for (Index j = 0; j < work.units.size(); ++j)
    if (!bounded[j]) others.push_back(j);
  if (others.empty()) return;
  open.restore(others);
  for (WorkingSet working(work, system.inequalities, hull.varying.count());;) {
    const System part{system.equalities, working.rows};
    if (has_many_long_rows(work, working.rows) && has_no_open_direction(work, part, open)) return;
    const std::optional<Vector> direction = recession_direction(work, part, bounded);
    if (!direction) return;
    const auto opening = [&](Index id) { return -relative_rate(work.rows[id], *direction); };
    if (!working.grow(opening, least_clear_rate)) refuse(describe_direction(*direction, work.units));
  }
}

}  // namespace polyakit::detail::exact
