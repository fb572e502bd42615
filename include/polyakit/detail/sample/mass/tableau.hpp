// Coordinates on the set, and the integral where it is a simplex in them.
#pragma once

#include <optional>

#include <polyakit/detail/sample/mass/parts.hpp>
#include <polyakit/detail/sample/mass/tolerances.hpp>
#include <polyakit/detail/sample/problem/centre.hpp>

namespace polyakit::detail::mass {

/// a - b, or zero if that is only rounding.
inline double difference(double a, double b) {
  return std::abs(a - b) > sampling::cancellation * std::abs(a) ? a - b : 0;
}

/// x[basic] = rhs - table * x[nonbasic]. An integral over the set is one over the nonbasic variables, divided
/// by the determinant of the basic columns.
struct Tableau {
  /// The basic variables, for each column of nonbasic ones.
  Matrix solve(const Matrix& x) const { return (-table * x).colwise() + rhs; }

  Indices basic, nonbasic;
  Matrix table;
  Vector rhs;
  double log_determinant = 0;
};

/// The basis has the locally greatest volume when the columns are scaled by `spread`. So the variables that
/// have the least room are the coordinates.
inline Tableau make_tableau(const StandardForm& form, const Vector& spread, const Interrupt& interrupt) {
  constexpr double least_gain = 1 + 1e-6;
  const Index size = form.size(), count = form.codimension();
  require(double(count) * double(size) <= sampling::most_row_entries, "a mass takes at most ",
          sampling::most_row_entries, " linked rows times variables; this problem has ", count, " rows and ",
          size, " variables, slacks included");
  RowMatrix rows(count, size + 1);
  rows.leftCols(size) = form.all_rows();
  rows.col(size) = sampling::stacked(form.share, form.rhs);

  Tableau tableau;
  tableau.basic.assign(count, -1);
  const auto improve = [&](Index r) {
    Index j = 0, &basic = tableau.basic[r];
    const double largest = rows.row(r).head(size).cwiseAbs().cwiseProduct(spread.transpose()).maxCoeff(&j);
    require(largest > 0, "the rows are too nearly dependent to integrate over in doubles");
    if (basic >= 0 && largest <= least_gain * spread[basic]) return false;
    poll(interrupt);
    basic = j;
    const double pivot = rows(r, j);
    tableau.log_determinant += std::log(std::abs(pivot));
    rows.row(r) /= pivot;
    for (Index other = 0; other < count; ++other)
      if (const double multiplier = rows(other, j); other != r && multiplier != 0)
        rows.row(other) = rows.row(other).binaryExpr(multiplier * rows.row(r), std::ref(difference));
    return true;
  };
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (Index r = 0; r < count; ++r) has_changed |= improve(r);

  std::vector<bool> is_basic(size);
  for (Index i : tableau.basic) is_basic[i] = true;
  for (Index i = 0; i < size; ++i)
    if (!is_basic[i]) tableau.nonbasic.push_back(i);
  tableau.table = rows(all, tableau.nonbasic);
  tableau.rhs = rows.col(size);
  return tableau;
}

/// Dirichlet's integral, if the nonbasic variables and the basic one of `row` are the facets of a simplex,
/// and the density has no other factor.
inline std::optional<double> simplex_integral(const StandardForm& form, const Tableau& tableau, Index row) {
  if (!(tableau.rhs[row] > 0 && (tableau.table.row(row).array() > 0).all())) return {};
  const Vector edges = tableau.rhs[row] / tableau.table.row(row).array();
  double sum = -tableau.log_determinant;
  for (Index r = 0; r < tableau.rhs.size(); ++r) {
    if (r == row) continue;
    if (tableau.rhs[r] < 0) return {};
    for (Index k = 0; k < edges.size(); ++k)
      if (difference(tableau.rhs[r], tableau.table(r, k) * edges[k]) < 0) return {};
    const double power = form.alpha[tableau.basic[r]] - 1;
    if (power == 0) continue;
    if (!tableau.table.row(r).isZero(0)) return {};
    sum += power * std::log(tableau.rhs[r]);
  }
  Indices facets = tableau.nonbasic;
  facets.push_back(tableau.basic[row]);
  return sum + log_beta(form.alpha(facets)) + form.alpha(tableau.nonbasic).dot(edges.array().log().matrix()) +
         (form.alpha[facets.back()] - 1) * std::log(tableau.rhs[row]);
}

/// The log of the integral, if the set is a point, or a simplex such as an ordering is in its gaps.
inline std::optional<double> closed_form(const StandardForm& form, const Interrupt& interrupt) {
  if (form.factors.count() > 0) return {};
  if (form.dimension() == 0) {
    const Tableau point = make_tableau(form, form.interior, interrupt);
    return ((form.alpha(point.basic).array() - 1) * point.rhs.array().log()).sum() - point.log_determinant;
  }
  constexpr double most_entries = 3.3e7;  // Enough for an ordering of 4,000.
  if (!sampling::list_bounds(form).empty() || double(form.codimension()) * double(form.size()) > most_entries)
    return {};
  const Tableau tableau = make_tableau(form, sampling::find_centre(form, 1, interrupt).x, interrupt);
  for (Index row = 0; row < form.codimension(); ++row)
    if (const auto integral = simplex_integral(form, tableau, row)) return integral;
  return {};
}

}  // namespace polyakit::detail::mass
