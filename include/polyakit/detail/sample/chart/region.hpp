// A bounded polytope, and changes of its variables that bring it towards the sampler's standard form.
#pragma once

#include <polyakit/detail/sample/chart/chart.hpp>
#include <polyakit/detail/sample/problem/standard_form.hpp>

#include <Eigen/LU>
#include <Eigen/QR>

namespace polyakit::detail::sampling {

/// {v : `zeros`(v) = 0, `slacks`(v) >= 0}
struct Region {
  Index size() const { return interior.size(); }

  /// `forward` gives the new variables from the old ones, and `back` the old from the new.
  void change_variables(const AffineMap& forward, const AffineMap& back) {
    interior = forward(interior);
    chart.from_user = composed(forward, chart.from_user);
    for (AffineMap* map : {&zeros, &slacks, &chart.to_user}) *map = composed(*map, back);
  }

  /// Each variable's least and greatest value, as far as rows with one entry tell.
  std::pair<Vector, Vector> bounds() const {
    Vector lower = Vector::Constant(size(), -infinity), upper = -lower;
    for (Index r = 0; r < slacks.M.rows(); ++r) {
      if (term_count(slacks.M, r) != 1) continue;
      const SparseRows::InnerIterator term(slacks.M, r);
      const double bound = -slacks.offset[r] / term.value();
      if (term.value() > 0) lower[term.col()] = std::max(lower[term.col()], bound);
      if (term.value() < 0) upper[term.col()] = std::min(upper[term.col()], bound);
    }
    return {lower, upper};
  }

  AffineMap zeros, slacks;
  Vector interior;
  Chart chart;
};

inline Region region_of(const Polytope& set) {
  const AffineMap live = selection(set.live, set.size);
  Vector fixed = set.fixed;
  fixed(set.live).setZero();
  const auto slacks_of = [&](const SparseRows& A, const Vector& b) {
    return AffineMap{stacked(SparseRows(0, Index(set.live.size())), -A), b};
  };
  return {slacks_of(set.A_eq, set.b_eq),
          slacks_of(set.A_ub, set.b_ub),
          set.interior,
          {{live.M.transpose(), fixed}, live}};
}

inline AffineMap without_rows(const AffineMap& map, const Indices& dropped) {
  std::vector<bool> is_dropped(map.M.rows());
  for (Index r : dropped) is_dropped[r] = true;
  return chosen_rows(map, indices_where(map.M.rows(), [&](Index r) { return !is_dropped[r]; }));
}

/// An equality of two variables gives one from the other. Half the rows of a metabolic network are so.
/// Returns false if there was none.
inline bool merge_pairs(Region& region) {
  const SparseRows& rows = region.zeros.M;
  Indices uses(region.size()), given_by(region.size(), -1), merged;
  for (Index r = 0; r < rows.rows(); ++r) for_each_term(rows, r, [&](Index j, double) { ++uses[j]; });
  std::vector<bool> is_needed(region.size());
  for (Index r = 0; r < rows.rows(); ++r) {
    if (term_count(rows, r) != 2) continue;
    const int* pair = rows.innerIndexPtr() + rows.outerIndexPtr()[r];
    const bool second_goes = uses[pair[1]] <= uses[pair[0]];
    const Index going = pair[second_goes], staying = pair[!second_goes];
    if (is_needed[going] || given_by[going] >= 0 || given_by[staying] >= 0) continue;
    given_by[going] = r;
    is_needed[staying] = true;
    merged.push_back(r);
  }
  if (merged.empty()) return false;
  Vector offset = Vector::Zero(region.size());
  const SparseRows from_kept = rows_from(region.size(), region.size(), [&](Index j, auto add) {
    const Index r = given_by[j];
    if (r < 0) return add(j, 1);
    const double pivot = rows.coeff(r, j);
    offset[j] = -region.zeros.offset[r] / pivot;
    for_each_term(rows, r, [&](Index i, double value) {
      if (i != j) add(i, -value / pivot);
    });
  });
  const AffineMap kept =
      selection(indices_where(region.size(), [&](Index j) { return given_by[j] < 0; }), region.size());
  region.zeros = without_rows(region.zeros, merged);
  region.change_variables(kept, {product(from_kept, kept.M.transpose()), offset});
  return true;
}

/// As many rows as there are free variables, which determine them well: equalities if they can, and then the
/// nearest inequalities. Equalities are numbered first.
inline Indices rows_to_solve(const Region& region, const AffineMap& free) {
  constexpr double equality_weight = 1e6;
  const SparseRows rows = product(stacked(region.zeros.M, region.slacks.M), free.M.transpose());
  const Indices involved = indices_where(rows.rows(), [&](Index r) { return term_count(rows, r) > 0; });
  require(double(involved.size()) * double(rows.cols()) <= most_row_entries, "the sampler takes at most ",
          most_row_entries, " variables with no bound times rows that hold them; give the variables bounds");
  const Index equalities =
      std::lower_bound(involved.begin(), involved.end(), region.zeros.M.rows()) - involved.begin();
  const Vector room = stacked(Vector(Vector::Ones(region.zeros.M.rows())), region.slacks(region.interior));
  Matrix normals = (room(involved).cwiseInverse().asDiagonal() * chosen_rows(rows, involved)).transpose();
  normals.rowwise().normalize();
  normals.leftCols(equalities).colwise().normalize();
  normals.leftCols(equalities) *= equality_weight;
  const Eigen::ColPivHouseholderQR<Eigen::Ref<Matrix>> pivoted(normals);
  Indices chosen;
  for (Index k = 0; k < rows.cols(); ++k) chosen.push_back(involved[pivoted.colsPermutation().indices()[k]]);
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

/// Solves for the variables that have no bound. The slacks of the inequalities that this uses take their
/// place.
inline void replace_free_variables(Region& region) {
  const auto [lower, upper] = region.bounds();
  const Eigen::ArrayX<bool> is_free = lower.array().isInf() && upper.array().isInf();
  if (!is_free.any()) return;
  const Index size = region.size(), first_slack = region.zeros.M.rows();
  const AffineMap free = selection(indices_where(size, [&](Index j) { return is_free[j]; }), size),
                  bounded = selection(indices_where(size, [&](Index j) { return !is_free[j]; }), size);
  Indices equalities, inequalities;
  for (Index r : rows_to_solve(region, free))
    r < first_slack ? equalities.push_back(r) : inequalities.push_back(r - first_slack);
  const AffineMap forward = stacked(bounded, chosen_rows(region.slacks, inequalities)),
                  solved = stacked(chosen_rows(region.zeros, equalities),
                                   chosen_rows(region.slacks, inequalities));
  const Index kept = bounded.M.rows(), width = forward.M.rows();
  const AffineMap new_slacks = selection(indices_where(width, [&](Index j) { return j >= kept; }), width);

  // With the free variables at 0, the chosen rows would miss their values by `shortfall`.
  const AffineMap partial{product(bounded.M.transpose(), scaling(Vector::Ones(kept), width).M),
                          Vector::Zero(size)};
  const AffineMap shortfall{
      stacked(SparseRows(Index(equalities.size()), width), new_slacks.M) - product(solved.M, partial.M),
      -solved.offset};
  const Matrix inverse = Matrix(product(solved.M, free.M.transpose())).partialPivLu().inverse();
  const AffineMap rest =
      composed({product(free.M.transpose(), inverse.sparseView(0, 0)), Vector::Zero(size)}, shortfall);

  region.zeros = without_rows(region.zeros, equalities);
  region.slacks = without_rows(region.slacks, inequalities);
  region.change_variables(forward, {partial.M + rest.M, rest.offset});
  region.slacks = stacked(region.slacks, new_slacks);
}

/// Makes each variable its distance from its nearer bound, and takes the bounds out of the rows. Returns the
/// distance between each variable's two bounds.
inline Vector measure_from_bounds(Region& region) {
  const auto [lower, upper] = region.bounds();
  const Eigen::ArrayX<bool> is_low = (region.interior - lower).array() <= (upper - region.interior).array();
  const Vector sign = 2 * is_low.cast<double>() - 1, origin = is_low.select(lower, upper);
  const SparseRows turn = scaling(sign, region.size()).M, &rows = region.slacks.M;
  region.slacks = chosen_rows(region.slacks,
                              indices_where(rows.rows(), [&](Index r) { return term_count(rows, r) > 1; }));
  region.change_variables({turn, -sign.cwiseProduct(origin)}, {turn, origin});
  return upper - lower;
}

}  // namespace polyakit::detail::sampling
