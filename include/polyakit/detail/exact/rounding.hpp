// Rounds a reduced set to the doubles that the sampler works with.
#pragma once

#include <polyakit/detail/exact/facial_reduction.hpp>
#include <polyakit/exact/source.hpp>

namespace polyakit::detail::exact {

inline double restoring_factor(const Row& row) {
  return std::abs(row.exponent) <= most_restored_exponent ? std::scalbln(1.0, row.exponent) : 1;
}

/// The rows as they were given, but for an offset that dwarfs the spread and a scale that could overflow.
inline void round_rows(Workspace& work, const Live& live, Indices ids, SparseRows& A, Vector& b) {
  std::sort(ids.begin(), ids.end());
  std::size_t entries = 0;
  for (const Index id : ids) entries += std::min(work.rows[id].values.size(), live.columns.size());
  b.resize(static_cast<Index>(ids.size()));
  A.resize(b.size(), live.count());
  A.resizeNonZeros(checked_entries(entries));
  int filled = 0;
  for (Index i = 0; i < b.size(); ++i) {
    const Row& row = work.rows[ids[i]];
    const double shift =
        work.in_simplex && ids[i] != 0 && coefficient_range(row, live).is_offset(row.rhs) ? row.rhs : 0;
    const double factor = restoring_factor(row);
    const bool is_scaled = work.total > 1 && shift == 0;
    b[i] = (is_scaled ? nearest(row.exact_rhs() * work.total) : row.rhs - shift) * factor;
    live.for_each(row, [&](Index j, double value) {
      A.innerIndexPtr()[filled] = static_cast<int>(j);
      A.valuePtr()[filled] = (value - shift) * factor;
      filled += value != shift;
    });
    A.outerIndexPtr()[i + 1] = filled;
    work.budget.spend(8.0 * row.values.size());
  }
  A.resizeNonZeros(filled);
}

/// Why doubles lose the set, or nothing if they do not.
inline std::string why_unresolved(const Workspace& work, const FacialReduction& reduction,
                                  const std::vector<Source>& sources) {
  const Live& live = reduction.face.live;
  if (Index smallest = 0; reduction.point.minCoeff(&smallest) < least_resolved_entry)
    return message("p[", live.columns[smallest], "] is positive, but too small for doubles to follow");
  const std::string thin = "the set is thinner than doubles resolve";
  for (Index id : reduction.system.inequalities) {
    const Row& row = work.rows[id];
    if (relative_slack(row, live, reduction.point) > least_resolved_slack) continue;
    for (const Term& term : row.recipe)
      if (reduction.face.roles[term.index] == Role::inequality) id = term.index;
    return message(thin, " across ", sources[id].name());
  }
  return reduction.is_vertex ? thin : "";
}

/// Fills `polytope` in place, since Eigen 3.4 copies a sparse matrix that is moved.
inline void fill_polytope(Workspace& work, const FacialReduction& reduction,
                          const std::vector<Source>& sources, Polytope& polytope) {
  const Live& live = reduction.face.live;

  assert(reduction.outcome == FacialReduction::interior && reduction.point.size() == live.count());
  polytope.size = static_cast<Index>(live.place.size());
  polytope.live = live.columns;
  round_rows(work, live, reduction.system.equalities, polytope.A_eq, polytope.b_eq);
  round_rows(work, live, reduction.system.inequalities, polytope.A_ub, polytope.b_ub);
  polytope.interior = double(work.total) * reduction.point;
  polytope.unresolved = why_unresolved(work, reduction, sources);
}

}  // namespace polyakit::detail::exact
