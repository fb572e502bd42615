// The inequalities and bounds that draws come near.
#pragma once

#include <polyakit/detail/sample/mass/rung.hpp>

namespace polyakit::detail::mass {

/// Rows of `Draws`.
struct TightRows {
  Indices slacks, bounds;
};

/// A slack whose alpha is not 1 is a factor of the density, and so always counts as tight.
inline TightRows find_tight_rows(const StandardForm& form, const Draws& pilot) {
  constexpr double least_loose_distance = 2;  // In standard deviations. A uniform variable's is 1.73.
  TightRows tight;
  const auto is_near = [&](Index row) {
    const auto distance = pilot.values.row(row).array();
    const double mean = distance.mean();
    return mean < least_loose_distance * std::sqrt((distance - mean).square().mean());
  };
  for (Index i = form.weights(); i < form.size(); ++i)
    if (form.alpha[i] != 1 || is_near(i)) tight.slacks.push_back(i);
  for (Index row = form.size(); row < pilot.values.rows(); ++row)
    if (is_near(row)) tight.bounds.push_back(row);
  return tight;
}

/// The same problem, with a row and a slack in place of each tight bound.
struct Widened {
  StandardForm form;
  Indices source;  ///< Each variable's row in the draws of the first form.
  Indices tight;   ///< The tight slacks, old and new, counted from the first slack.
};

inline Widened widen(const StandardForm& narrow, const TightRows& tight) {
  const Index count = Index(tight.bounds.size()), weights = narrow.weights();
  Widened wide{narrow, Indices(narrow.size()), {}};
  std::iota(wide.source.begin(), wide.source.end(), 0);
  for (Index i : tight.slacks) wide.tight.push_back(i - weights);
  const std::vector<sampling::Bound> bounds = sampling::list_bounds(narrow);
  Vector limits(count), at_interior(count);
  const SparseRows rows = sampling::rows_from(count, weights, [&](Index k, auto add) {
    const sampling::Bound bound = bounds[tight.bounds[k] - narrow.size()];
    const Index i = bound.variable;
    limits[k] = bound.sign * bound.value;
    if (i < weights) {
      add(i, bound.sign);
    } else {
      sampling::for_each_term(narrow.A_ub, i - weights,
                              [&](Index j, double value) { add(j, -bound.sign * value); });
      limits[k] -= bound.sign * narrow.rhs[narrow.equalities() + i - weights];
    }
    at_interior[k] = bound.sign * (bound.value - narrow.interior[i]);
    if (bound.sign > 0)
      wide.form.upper[i] = infinity;
    else
      wide.form.lower[i] = 0;
    wide.source.push_back(tight.bounds[k]);
    wide.tight.push_back(narrow.slacks() + k);
  });
  wide.form.add_slacks(rows, limits, Vector::Ones(count), at_interior);
  return wide;
}

}  // namespace polyakit::detail::mass
