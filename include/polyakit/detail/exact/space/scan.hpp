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
    if (width.value() < 0)
      if (Certificate crossing = verify(work, face, pair); crossing.kind == Certificate::empty)
        return crossing;
    if (width.value() <= 0) meeting.insert(meeting.end(), pair.begin(), pair.end());
  }
  return verify(work, face, meeting);
}

/// Judges the inequalities that hold none but fixed variables, and lists the others. A proof that fails has
/// multipliers all the same.
inline Certificate scan_constant_rows(Workspace& work, const Face& face, const Hull& hull, Indices& others) {
  Indices tight;
  others.clear();
  for (const Index id : face.rows_in(Role::inequality)) {
    if (!hull.is_constant(work.rows[id])) {
      others.push_back(id);
      continue;
    }
    const double slack = hull.rhs_of(work, id).value();
    if (slack == 0) tight.push_back(id);
    if (slack >= 0) continue;
    Certificate broken = verify(work, face, hull.completed(work, {id}, {1.0}));
    if (broken.kind != Certificate::empty) broken.kind = Certificate::nothing;
    return broken;
  }
  if (tight.empty()) return {};
  return verify(work, face, hull.completed(work, tight, TrackedVector(tight.size(), 1.0)));
}

}  // namespace polyakit::detail::exact
