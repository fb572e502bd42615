// Multipliers of the rows as proofs. Only here is a row declared tight, a variable zero or the set empty.
//
// With y >= 0 on the inequalities, z = sum y_i h_i has z p <= 0 on the whole set. So z > 0 proves it empty,
// and z >= 0 proves that p_j = 0 wherever z_j > 0, and that every inequality with y_i > 0 is tight.
#pragma once

#include <type_traits>

#include <polyakit/detail/exact/face.hpp>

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
RowSum<Scalar> sum_rows(Job& job, const Live& live, const Terms& y) {
  RowSum<Scalar> total;
  Scalar product = 0;
  for (const Term& term : y) {
    const Row& row = job.rows[term.index];
    const double weight = truncated(term.value);
    const auto add = [&](Scalar& sum, Index j, double value) {
      if constexpr (std::is_same_v<Scalar, Rational>) {
        if (const Rational* rational = find_term(row.rationals, j))
          product = *rational;
        else
          product = value;
        product *= term.value;
        sum += product;
        job.effort.spend(cost_of(sum));
        if (limbs(sum) > 16) Effort::require_room(8 * limbs(sum) * total.values.size());
      } else {
        sum += weight * value;
      }
    };
    add(total.rhs, Row::rhs_index, row.rhs);
    total.values.reserve(row.values.size());
    row.for_each([&](Index j, double value) {
      if (live.place[j] < 0) return;
      if (job.slots[j] < 0) {
        job.slots[j] = static_cast<int>(total.columns.size());
        total.columns.push_back(j);
        total.values.emplace_back();
      }
      add(total.values[job.slots[j]], j, value);
    });
    job.effort.spend(4.0 * row.values.size());
  }
  for (const Index j : total.columns) job.slots[j] = -1;
  return total;
}

/// The same sum of h in terms of the given rows, scaled by a power of two so that doubles can follow it.
inline Terms expanded(Job& job, const Terms& y) {
  Terms given;
  for (const Term& term : y)
    if (term.index > 0 && term.value != 0 && job.rows[term.index].recipe.empty()) given.push_back(term);
  sort_terms(given);
  job.effort.spend(1000.0 * given.size());
  for (const Term& term : y)
    if (const Terms& recipe = job.rows[term.index].recipe; !recipe.empty())
      given = add_scaled(std::move(given), term.value, recipe, job.effort);
  long exponent = std::numeric_limits<long>::min();
  for (const Term& term : given) exponent = std::max(exponent, exponent_of(term.value));
  for (Term& term : given) term.value = times_power_of_two(std::move(term.value), -exponent);
  return given;
}

inline double tolerance_of(const Job& job, const Terms& y) {
  double sum = 0;
  for (const Term& term : y) sum += std::abs(term.value.get_d()) * job.rows[term.index].tolerance;
  return sum * (1 + 1e-9);
}

/// z = sum y_i h_i on the live columns, precise enough to tell on which side of +-tolerance its extremes lie.
struct Residual {
  Indices columns;
  std::vector<double> values;
  double elsewhere = 0;  ///< Its value in the other live columns.
  double least = 0, greatest = 0, tolerance = 0;
  double error = 0;  ///< A bound on the error in each value, or 0 if they are rounded exact ones.

  bool vanishes() const { return least >= -tolerance && greatest <= tolerance; }
};

/// Takes the right-hand side from each entry of the sum, and only then rounds it.
template <class Scalar, class Round>
Residual rounded_residual(RowSum<Scalar> sum, const Live& live, Round round) {
  Residual z;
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
inline Residual residual_of(Job& job, const Live& live, const Terms& y) {
  double weight = 0;
  for (const Term& term : y) weight += std::abs(term.value.get_d());
  const double tolerance = tolerance_of(job, y);
  Residual z = rounded_residual(sum_rows<double>(job, live, y), live, [](double value) { return value; });
  z.error = 4 * (y.size() + 4) * unit_roundoff * weight;
  const auto is_in_doubt = [&](double value) { return std::abs(std::abs(value) - tolerance) <= z.error; };
  if (is_in_doubt(z.least) || is_in_doubt(z.greatest))
    z = rounded_residual(sum_rows<Rational>(job, live, y), live, truncated);
  z.tolerance = tolerance;
  return z;
}

/// What some multipliers prove.
struct Verdict {
  enum Kind { nothing, empty, tight };
  Kind kind = nothing;
  Terms y;                ///< On the given rows.
  Indices rows, zeros;    ///< The tight inequalities and the zero variables.
  bool tolerant = false;  ///< Whether float rows take part.

  explicit operator bool() const { return kind != nothing; }
};

/// The live variables at which z exceeds `cut`.
inline Indices columns_above(const Residual& z, const Live& live, double cut) {
  Indices above, below;
  for (std::size_t k = 0; k < z.columns.size(); ++k)
    (z.values[k] > cut ? above : below).push_back(z.columns[k]);
  if (z.elsewhere <= cut) return above;
  Live rest = live;
  rest.remove(below);
  return rest.columns;
}

inline Verdict judge(Job& job, const Face& face, const Terms& multipliers) {
  Verdict verdict;
  verdict.y = expanded(job, multipliers);
  const auto is_inequality = [&](const Term& term) { return face.roles[term.index] == Role::inequality; };
  double heaviest = 0;
  for (const Term& term : verdict.y) {
    if (!is_inequality(term)) continue;
    if (term.value < 0) return verdict;
    heaviest = std::max(heaviest, term.value.get_d());
  }
  const Residual z = residual_of(job, face.live, verdict.y);
  verdict.tolerant = z.tolerance > 0;

  if (z.least > z.tolerance) verdict.kind = Verdict::empty;
  if (std::abs(z.least) > z.tolerance) return verdict;

  // Within a tolerance, a light weight proves nothing: its row or variable could be far from zero.
  const double cut =
      verdict.tolerant ? std::max(256 * z.tolerance, 0x1p-10 * std::max(heaviest, z.greatest)) : 0;
  for (const Term& term : verdict.y)
    if (is_inequality(term) && term.value > cut) verdict.rows.push_back(term.index);
  verdict.zeros = columns_above(z, face.live, cut + z.error);
  if (!verdict.rows.empty() || !verdict.zeros.empty()) verdict.kind = Verdict::tight;
  return verdict;
}

inline Terms negated(Terms y) {
  for (Term& term : y) term.value = -term.value;
  return y;
}

/// Appends the row whose h is sum y_i h_i on the live columns, computed exactly, and returns its number.
inline Index derive_row(Job& job, const Live& live, const Terms& multipliers) {
  Row row;
  row.recipe = expanded(job, multipliers);
  RowSum<Rational> sum = sum_rows<Rational>(job, live, row.recipe);
  for (std::size_t k = 0; k < sum.columns.size(); ++k)
    row.rationals.push_back({sum.columns[k], sum.values[k] - sum.rhs});
  if (sum.rhs != 0) {
    Live untouched = live;
    untouched.remove(sum.columns);
    for (const Index j : untouched.columns) row.rationals.push_back({j, -sum.rhs});
  }
  sort_terms(row.rationals);
  for (const Term& term : row.rationals) row.columns.push_back(static_cast<int>(term.index));
  row.values.resize(row.columns.size());
  row.normalise();
  row.tolerance = std::scalbln(tolerance_of(job, row.recipe), -row.exponent);
  for (Term& term : row.recipe) term.value = times_power_of_two(std::move(term.value), -row.exponent);
  row.exponent = 0;
  job.rows.push_back(std::move(row));
  return static_cast<Index>(job.rows.size()) - 1;
}

}  // namespace polyakit::detail::exact
