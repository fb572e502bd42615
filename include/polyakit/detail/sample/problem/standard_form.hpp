// The sampler's view of a problem: equalities only, over variables that each lie in an interval.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

#include <polyakit/detail/sample/problem/walls.hpp>
#include <polyakit/detail/sample/tolerances.hpp>

namespace polyakit::detail::sampling {

/// The most entries in a dense table: 2 GB.
inline constexpr double most_row_entries = 2.5e8;

/// The function prod (M w + offset)^powers of the weights w.
struct Factors {
  Index count() const { return powers.size(); }
  auto values(const Vector& x) const { return M * x.head(M.cols()) + offset; }
  Factors operator()(const Indices& chosen) const {
    return {M(chosen, Eigen::seqN(0, M.cols())), offset(chosen), powers(chosen)};
  }

  Matrix M{};
  Vector offset{}, powers{};
};

/// The density prod x^(alpha - 1) on {lower <= x <= upper, each stratum sums to its share, A x = rhs}.
/// x holds the weights (the entries of p that can vary), then one slack with alpha 1 for each inequality.
/// Two inequalities that bound one sum from both sides share a row and a slack. A factor of the likelihood is
/// a slack whose alpha is its power plus 1, unless there are so many that they are kept in `factors`.
struct StandardForm {
  Vector alpha, lower, upper;
  Indices origin;   ///< Each weight's place in p.
  Indices stratum;  ///< Each weight's stratum. Strata split the weights, and make sum(p) = 1 hold.
  Vector share;
  SparseRows A_eq, A_ub;  ///< Over the weights: the other equalities, and the row of each slack.
  Vector rhs;             ///< Of both.
  Vector interior;
  Vector fixed;       ///< p, with zero in place of the weights.
  Factors factors{};  ///< They multiply the density. Their powers are not negative.
  Walls walls{};      ///< Inequalities that have no slacks.
  double log_scale =
      0;  ///< The log of the user's density over this one, the units of its equalities included.

  Index size() const { return alpha.size(); }
  Index weights() const { return static_cast<Index>(origin.size()); }
  Index slacks() const { return size() - weights(); }
  Index strata() const { return share.size(); }
  /// The rows other than strata.
  Index constraints() const { return rhs.size(); }
  Index equalities() const { return A_eq.rows(); }
  Index codimension() const { return strata() + constraints(); }
  Index dimension() const { return size() - codimension(); }
  /// The mean number of rows, strata aside, that a variable is in.
  double density() const { return double(A_eq.nonZeros() + A_ub.nonZeros() + slacks()) / double(size()); }
  bool has_no_rows_or_bounds() const {
    return constraints() == 0 && (lower.array() == 0).all() && upper.minCoeff() == infinity;
  }
  bool is_bounded(Index i) const { return lower[i] > 0 || upper[i] < infinity; }

  /// The number of rows, strata too, that each weight is in.
  Vector rows_of_each() const {
    Vector counts = Vector::Ones(weights());
    for (Index k = 0; k < constraints(); ++k)
      for_each_term_of(k, [&](Index i, double) {
        if (i < weights()) ++counts[i];
      });
    return counts;
  }

  /// Calls `use(variable, value)` on each entry of a row other than a stratum, its slack included.
  template <class Use>
  void for_each_term_of(Index row, Use use) const {
    if (row < equalities()) return for_each_term(A_eq, row, use);
    for_each_term(A_ub, row - equalities(), use);
    use(weights() + row - equalities(), 1.0);
  }

  /// The strata and then the other rows, over all variables.
  SparseRows all_rows() const {
    const std::vector<Indices> lists = members();
    return rows_from(codimension(), size(), [&](Index r, auto add) {
      if (r >= strata()) return for_each_term_of(r - strata(), add);
      for (Index i : lists[r]) add(i, 1);
    });
  }

  /// Whether work that is cubic in the rows, and memory for each row and variable, are bearable.
  bool fits_dense_rows() const {
    return constraints() <= most_dense_rows && double(constraints()) * double(size()) <= most_row_entries;
  }
  static constexpr Index most_dense_rows = 4000;

  /// A column for each row other than a stratum.
  Matrix dense_columns() const {
    require(
        fits_dense_rows(), "the sampler takes at most ", most_dense_rows, " rows and ", most_row_entries,
        " rows times variables, unless the rows are sparse and far from dependent, or are inequalities in "
        "few variables; besides strata and bounds, this problem has ",
        constraints(), " rows and ", size(), " variables, slacks included");
    Matrix columns = Matrix::Zero(size(), constraints());
    for (Index k = 0; k < constraints(); ++k)
      for_each_term_of(k, [&](Index i, double value) { columns(i, k) = value; });
    return columns;
  }

  /// By how much x falls short of each stratum, and then of each other row.
  void write_residual(const Vector& x, Vector& residual) const {
    residual << share, rhs;
    for (std::size_t i = 0; i < stratum.size(); ++i) residual[stratum[i]] -= x[Index(i)];
    residual.segment(strata(), equalities()).noalias() -= A_eq * x.head(weights());
    residual.tail(slacks()).noalias() -= A_ub * x.head(weights());
    residual.tail(slacks()) -= x.tail(slacks());
  }

  /// Adds `rows` w + slack = `limits`. The new slacks are `at_interior` there, which may be off those rows.
  void add_slacks(const SparseRows& rows, const Vector& limits, const Vector& alphas,
                  const Vector& at_interior) {
    A_ub = stacked(A_ub, rows);
    rhs = stacked(rhs, limits);
    alpha = stacked(alpha, alphas);
    lower.conservativeResizeLike(Vector::Zero(size()));
    upper.conservativeResizeLike(Vector::Constant(size(), infinity));
    interior = stacked(interior, at_interior);
  }

  void set_slacks(Vector& x) const {
    assert(x.size() == size());
    x.tail(slacks()) = rhs.tail(slacks());
    x.tail(slacks()).noalias() -= A_ub * x.head(weights());
  }

  bool is_inside(const Vector& x) const { return is_within_bounds(x) && is_within_factors_and_walls(x); }
  bool is_within_bounds(const Vector& x) const {
    return (x.array() > lower.array()).all() && (x.array() < upper.array()).all();
  }
  bool is_within_factors_and_walls(const Vector& x) const {
    return (factors.count() == 0 || (factors.values(x).array() > 0).all()) && walls.hold(x);
  }

  Vector point(const Vector& x) const {
    Vector p = fixed;
    p(origin) = x.head(weights());
    return p;
  }

  std::vector<Indices> members() const {
    std::vector<Indices> lists(strata());
    for (std::size_t i = 0; i < stratum.size(); ++i) lists[stratum[i]].push_back(Index(i));
    return lists;
  }

  /// The same problem with only the listed slacks and their inequalities, and with no factors or walls.
  StandardForm keeping(const Indices& kept) const {
    Indices variables(weights()), columns(equalities());
    std::iota(variables.begin(), variables.end(), 0);
    std::iota(columns.begin(), columns.end(), 0);
    for (Index slack : kept) {
      variables.push_back(weights() + slack);
      columns.push_back(equalities() + slack);
    }
    return {alpha(variables),        lower(variables), upper(variables),    origin, stratum, share, A_eq,
            chosen_rows(A_ub, kept), rhs(columns),     interior(variables), fixed};
  }
};

/// A bound other than x >= 0. Its slack is sign * (value - x[variable]).
struct Bound {
  Index variable;
  double value, sign;
};

inline std::vector<Bound> list_bounds(const StandardForm& form) {
  std::vector<Bound> bounds;
  for (Index i = 0; i < form.size(); ++i) {
    if (form.lower[i] > 0) bounds.push_back({i, form.lower[i], -1});
    if (form.upper[i] < infinity) bounds.push_back({i, form.upper[i], 1});
  }
  return bounds;
}

/// Writes x, and then the slack of each bound.
inline void write_plain(const std::vector<Bound>& bounds, const Vector& x, Eigen::Ref<Vector> plain) {
  Index i = x.size();
  plain.head(i) = x;
  for (const auto& [variable, value, sign] : bounds) plain[i++] = sign * (value - x[variable]);
}

}  // namespace polyakit::detail::sampling
