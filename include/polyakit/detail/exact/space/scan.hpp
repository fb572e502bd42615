// The certificates in space that need no search.
#pragma once

#include <polyakit/detail/exact/space/proofs.hpp>

namespace polyakit::detail::exact {

/// Finds the variables whose bounds meet or cross.
inline Certificate scan_bounds(Workspace& work, const Face& face) {
  const Box box(work, face.rows_in(Role::inequality));
  Terms meeting;
  for (Index j = 0; j < box.low.size(); ++j) {
    if (box.low_rows[j] == 0 || box.high_rows[j] == 0) continue;
    Terms pair;
    Tracked width;
    for (const Index id : {box.low_rows[j], box.high_rows[j]}) {
      const Row& row = work.rows[id];
      pair.push_back({id, 1 / abs(row.exact(j, row.at(j)))});
      width = width + Tracked(pair.back().value) * Tracked::entry(row, id, Row::rhs_index, row.rhs);
    }
    work.budget.spend(1000);
    if (width.value() < 0) return verify_as(Certificate::empty, work, face, pair);
    if (width.is_zero()) meeting.insert(meeting.end(), pair.begin(), pair.end());
  }
  return verify_as(Certificate::tight, work, face, meeting);
}

/// Judges the inequalities that are constant on the hull, and lists the others. A proof that fails has
/// multipliers all the same.
inline Certificate scan_constant_rows(Workspace& work, const Face& face, const Hull& hull, Indices& others) {
  const auto sum_of = [&](const Indices& ids) {
    TrackedVector y;
    for (const Index id : ids) {
      const double size = size_at(work.rows[id], work.units);
      y.emplace_back(size > least_row_scale ? std::ldexp(1.0, -std::ilogb(size)) : 1);
    }
    return hull.completed(work, ids, y, Live::none(work.units.size()));
  };
  Indices tight;
  others.clear();
  for (const Index id : face.rows_in(Role::inequality)) {
    const std::optional<Tracked> slack = hull.constant_slack(work, id);
    if (!slack)
      others.push_back(id);
    else if (slack->is_zero())
      tight.push_back(id);
    else if (slack->value() < 0)
      return verify_as(Certificate::empty, work, face, sum_of({id}));
  }
  if (tight.empty()) return {};
  // Elimination has proved each row by itself. Their sum is kept in case the set turns out empty.
  return {Certificate::tight, on_given_rows(work, sum_of(tight)), tight, {}};
}

}  // namespace polyakit::detail::exact
