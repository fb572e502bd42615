// Weighted sums of rows, in rationals or in doubles with an error bound.
#pragma once

#include <type_traits>

#include <polyakit/detail/exact/workspace.hpp>

namespace polyakit::detail::exact {

/// sum y_i a_i over the live columns that any of its rows touches, and sum y_i rhs_i.
template <class Scalar>
struct RowSum {
  Indices columns;
  std::vector<Scalar> values;
  Scalar rhs = 0;
};

/// Exact if the scalar is Rational.
template <class Scalar>
RowSum<Scalar> sum_rows(Workspace& work, const Live& live, const Terms& y) {
  RowSum<Scalar> total;
  Scalar product = 0;
  for (const Term& term : y) {
    const Row& row = work.rows[term.index];
    const double weight = truncated(term.value);
    const auto add = [&](Scalar& sum, Index j, double value) {
      if constexpr (std::is_same_v<Scalar, Rational>) {
        if (const Rational* rational = find_term(row.rationals, j))
          product = *rational;
        else
          product = value;
        product *= term.value;
        sum += product;
        work.budget.spend(cost_of(sum));
        constexpr double few_limbs = 16;
        if (limbs(sum) > few_limbs)
          Budget::require_room(sizeof(mp_limb_t) * limbs(sum) * total.values.size());
      } else {
        sum += weight * value;
      }
    };
    add(total.rhs, Row::rhs_index, row.rhs);
    total.values.reserve(row.values.size());
    row.for_each([&](Index j, double value) {
      if (live.place[j] < 0) return;
      if (work.slots[j] < 0) {
        work.slots[j] = static_cast<int>(total.columns.size());
        total.columns.push_back(j);
        total.values.emplace_back();
      }
      add(total.values[work.slots[j]], j, value);
    });
    work.budget.spend(4.0 * row.values.size());
  }
  for (const Index j : total.columns) work.slots[j] = -1;
  return total;
}

/// The same sum of h in terms of the given rows, scaled by a power of two so that doubles can follow it.
inline Terms on_given_rows(Workspace& work, const Terms& y) {
  Terms given;
  for (const Term& term : y)
    if (term.index > 0 && term.value != 0 && work.rows[term.index].recipe.empty()) given.push_back(term);
  sort_terms(given);
  work.budget.spend(1000.0 * given.size());
  for (const Term& term : y)
    if (const Terms& recipe = work.rows[term.index].recipe; !recipe.empty())
      given = add_scaled(std::move(given), term.value, recipe, work.budget);
  long exponent = std::numeric_limits<long>::min();
  for (const Term& term : given) exponent = std::max(exponent, exponent_of(term.value));
  for (Term& term : given) term.value = times_power_of_two(std::move(term.value), -exponent);
  return given;
}

/// How far each entry of sum y_i h_i may lie from what was meant.
inline double tolerance_of(const Workspace& work, const Terms& y) {
  double sum = 0;
  for (const Term& term : y) sum += std::abs(term.value.get_d()) * work.rows[term.index].tolerance;
  return sum * tolerance_safety;
}

/// The dual slack z = sum y_i h_i on the live columns, precise enough to tell on which side of +-tolerance
/// its extremes lie.
struct DualSlack {
  Indices columns;
  std::vector<double> values;
  double elsewhere = 0;  ///< Its value in the other live columns.
  double least = 0, greatest = 0, tolerance = 0;
  double error = 0;  ///< A bound on the error in each value, or 0 if they are rounded exact ones.

  bool vanishes() const { return least >= -tolerance && greatest <= tolerance; }
};

/// Takes the right-hand side from each entry of the sum, and only then rounds it.
template <class Scalar, class Round>
DualSlack rounded_dual_slack(RowSum<Scalar> sum, const Live& live, Round round) {
  DualSlack z;
  z.columns = std::move(sum.columns);
  for (Scalar& value : sum.values) {
    value -= sum.rhs;
    z.values.push_back(round(value));
  }
  z.elsewhere = -round(sum.rhs);
  z.least = static_cast<Index>(z.columns.size()) < live.count() ? z.elsewhere : z.values[0];
  z.greatest = z.least;
  for (const double value : z.values) {
    z.least = std::min(z.least, value);
    z.greatest = std::max(z.greatest, value);
  }
  return z;
}

/// Sums in doubles, and again in rationals if the error bound leaves an extreme of z in doubt.
inline DualSlack dual_slack(Workspace& work, const Live& live, const Terms& y) {
  assert(live.count() > 0);
  double weight = 0;
  for (const Term& term : y) weight += std::abs(term.value.get_d());
  const double tolerance = tolerance_of(work, y);
  DualSlack z = rounded_dual_slack(sum_rows<double>(work, live, y), live, [](double value) { return value; });
  z.error = sum_error(static_cast<Index>(y.size())) * weight;
  const auto is_in_doubt = [&](double value) { return std::abs(std::abs(value) - tolerance) <= z.error; };
  if (is_in_doubt(z.least) || is_in_doubt(z.greatest))
    z = rounded_dual_slack(sum_rows<Rational>(work, live, y), live, truncated);
  z.tolerance = tolerance;
  return z;
}

}  // namespace polyakit::detail::exact
