// Maps a bounded polytope into a product of simplices, each variable by a scale of its own. The map is
// affine, so a flat Dirichlet there is uniform on the polytope. It comes after the exact reduction, and
// decides nothing.
#pragma once

#include <polyakit/detail/sample/chart/extent.hpp>

namespace polyakit::detail::sampling {

struct Embedding {
  Polytope simplex;
  Chart chart;
};

/// Rows of two or more variables, all of one sign, that share no variable with each other or with `is_taken`.
/// With the variables at least 0, each is a simplex.
inline Indices take_simplices(const AffineMap& rows, bool may_rise, std::vector<bool>& is_taken) {
  Indices order = indices_where(rows.M.rows(), [&](Index r) { return term_count(rows.M, r) > 1; }), taken;
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return term_count(rows.M, a) < term_count(rows.M, b); });
  for (Index r : order) {
    bool suits = may_rise || rows.offset[r] > 0;
    for_each_term(rows.M, r,
                  [&](Index j, double value) { suits &= !is_taken[j] && value * rows.offset[r] < 0; });
    if (!suits) continue;
    for_each_term(rows.M, r, [&](Index j, double) { is_taken[j] = true; });
    taken.push_back(r);
  }
  return taken;
}

/// An inequality that holds with room to spare on the whole region, and makes a simplex of the listed
/// variables.
inline AffineMap covering_row(const Vector& greatest, const Indices& variables) {
  const auto fill = [&](Index, auto add) {
    for (Index j : variables) add(j, -1 / greatest[j]);
  };
  return {rows_from(1, greatest.size(), fill), Vector::Constant(1, 2 * double(variables.size()) + 1)};
}

/// Scales the variables so that each of the given rows sums to 1. An inequality's slack joins its variables.
inline Indices scale_into_groups(Region& region, const AffineMap& equalities, const AffineMap& inequalities) {
  const AffineMap rows = stacked(equalities, inequalities);
  const Index size = region.size(), slacks = inequalities.M.rows();
  Indices group(size);
  Vector scale(size);
  for (Index g = 0; g < rows.M.rows(); ++g) {
    for_each_term(rows.M, g, [&](Index j, double value) {
      group[j] = g;
      scale[j] = -value / rows.offset[g];
    });
    if (g >= equalities.M.rows()) group.push_back(g);
  }
  const AffineMap shares = composed(scaling(inequalities.offset.cwiseInverse(), slacks), inequalities);
  region.change_variables(stacked(scaling(scale, size), shares),
                          scaling(scale.cwiseInverse(), size + slacks));
  return group;
}

inline Polytope as_polytope(const Region& region, Indices group) {
  const Index size = region.size(), groups = 1 + *std::max_element(group.begin(), group.end());
  const SparseRows members = SparseRows(selection(group, groups).M.transpose()).bottomRows(groups - 1);
  Polytope simplex;
  simplex.size = size;
  simplex.live = indices_where(size, [](Index) { return true; });
  simplex.A_eq =
      stacked(stacked(SparseRows(RowMatrix::Ones(1, size).sparseView()), members), -region.zeros.M);
  simplex.b_eq = stacked(Vector(Vector::Ones(groups)), region.zeros.offset);
  simplex.b_eq[0] = double(groups);
  simplex.A_ub = -region.slacks.M;
  simplex.b_ub = region.slacks.offset;
  simplex.interior = region.interior;
  simplex.group = std::move(group);
  return simplex;
}

inline Embedding embed(const Polytope& set, const Interrupt& interrupt) {
  Region region = region_of(set);
  while (merge_pairs(region)) poll(interrupt);
  replace_free_variables(region);
  const Vector extent = tighten_far_bounds(region, interrupt), width = measure_from_bounds(region);

  std::vector<bool> is_taken(region.size());
  const Indices equalities = take_simplices(region.zeros, true, is_taken),
                inequalities = take_simplices(region.slacks, false, is_taken),
                left = indices_where(region.size(), [&](Index j) { return !is_taken[j]; });
  const AffineMap sums = chosen_rows(region.zeros, equalities);
  AffineMap caps = chosen_rows(region.slacks, inequalities);
  if (!left.empty() || region.size() == 0)
    caps = stacked(caps, covering_row(width.cwiseMin(region.interior + extent), left));

  const Indices bounded = indices_where(region.size(), [&](Index j) { return width[j] < infinity; });
  region.zeros = without_rows(region.zeros, equalities);
  region.slacks = stacked(without_rows(region.slacks, inequalities),
                          {-selection(bounded, region.size()).M, width(bounded)});
  Indices group = scale_into_groups(region, sums, caps);
  return {as_polytope(region, std::move(group)), std::move(region.chart)};
}

}  // namespace polyakit::detail::sampling
