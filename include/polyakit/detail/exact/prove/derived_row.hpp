// New rows that are exact sums of given ones, and that doubles hold better.
#pragma once

#include <polyakit/detail/exact/prove/row_sum.hpp>

namespace polyakit::detail::exact {

/// Appends the row whose h is sum y_i h_i on the live columns, computed exactly, and returns its number.
inline Index derive_row(Workspace& work, const Live& live, const Terms& multipliers) {
  Row row;
  row.recipe = on_given_rows(work, multipliers);
  RowSum<Rational> sum = sum_rows<Rational>(work, live, row.recipe);
  for (std::size_t k = 0; k < sum.columns.size(); ++k) {
    sum.values[k] -= sum.rhs;
    row.rationals.push_back({sum.columns[k], std::move(sum.values[k])});
  }
  if (sum.rhs != 0) {
    Live untouched = live;
    untouched.remove(sum.columns);
    for (const Index j : untouched.columns) row.rationals.push_back({j, -sum.rhs});
  }
  sort_terms(row.rationals);
  for (const Term& term : row.rationals) row.columns.push_back(static_cast<int>(term.index));
  row.values.resize(row.columns.size());
  row.normalise();
  row.tolerance = std::scalbln(tolerance_of(work, row.recipe), -row.exponent);
  for (Term& term : row.recipe) term.value = times_power_of_two(std::move(term.value), -row.exponent);
  row.exponent = 0;
  work.rows.push_back(std::move(row));
  return static_cast<Index>(work.rows.size()) - 1;
}

}  // namespace polyakit::detail::exact
