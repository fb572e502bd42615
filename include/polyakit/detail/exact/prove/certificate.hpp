// Multipliers of the rows as proofs. Only here is a row declared tight, a variable zero or the set empty.
//
// With y >= 0 on the inequalities, z = sum y_i h_i has z p <= 0 on the whole set. So z > 0 proves it empty,
// and z >= 0 proves that p_j = 0 wherever z_j > 0, and that every inequality with y_i > 0 is tight.
// In space, sum y_i a_i must vanish. Then sum y_i b_i < 0 proves the set empty, and = 0 those rows tight.
#pragma once

#include <polyakit/detail/exact/prove/row_sum.hpp>

namespace polyakit::detail::exact {

/// Multipliers, and what they prove.
struct Certificate {
  enum Kind { nothing, empty, tight };
  Kind kind = nothing;
  Terms y;                      ///< On the given rows.
  Indices rows, zeros;          ///< The tight inequalities and the zero variables.
  bool has_float_rows = false;  ///< Whether float rows take part.

  explicit operator bool() const { return kind != nothing; }
};

/// The live variables at which z exceeds `cut`.
inline Indices columns_above(const DualSlack& z, const Live& live, double cut) {
  Indices above, below;
  for (std::size_t k = 0; k < z.columns.size(); ++k)
    (z.values[k] > cut ? above : below).push_back(z.columns[k]);
  if (z.elsewhere <= cut) return above;
  Live rest = live;
  rest.remove(below);
  return rest.columns;
}

/// What multipliers of the given rows prove about free variables, if none has the wrong sign.
inline Certificate::Kind verdict_in_space(Workspace& work, const Face& face, const Terms& y) {
  double share = 0;
  for (const Term& term : y) share = std::max(share, work.rows[term.index].tolerance);
  Vector tolerances = Vector::Zero(face.live.count());
  double rhs_tolerance = 0;
  for (const Term& term : y) {
    const double weight = share * std::abs(term.value.get_d());
    work.rows[term.index].for_each([&](Index j, double value) { tolerances[j] += weight * std::abs(value); });
    rhs_tolerance += weight * std::abs(work.rows[term.index].rhs);
  }
  const RowSum<Rational> sum = sum_rows<Rational>(work, face.live, y);
  for (std::size_t k = 0; k < sum.columns.size(); ++k)
    if (abs(sum.values[k]) > tolerances_for_multipliers * tolerances[sum.columns[k]])
      return Certificate::nothing;
  if (sum.rhs < -rhs_tolerance) return Certificate::empty;
  return sum.rhs <= tolerances_for_multipliers * rhs_tolerance ? Certificate::tight : Certificate::nothing;
}

/// What the multipliers prove on this face, if anything. They may be of derived rows, and in any order.
inline Certificate verify(Workspace& work, const Face& face, const Terms& multipliers) {
  Certificate certificate;
  certificate.y = on_given_rows(work, multipliers);
  const auto is_inequality = [&](const Term& term) { return face.roles[term.index] == Role::inequality; };
  double heaviest = 0;
  for (const Term& term : certificate.y) {
    assert(face.roles[term.index] != Role::absent);
    if (!is_inequality(term)) continue;
    if (term.value < 0) return certificate;
    heaviest = std::max(heaviest, term.value.get_d());
  }
  if (!work.in_simplex) {
    for (const Term& term : certificate.y)
      if (is_inequality(term)) certificate.rows.push_back(term.index);
    certificate.kind = verdict_in_space(work, face, certificate.y);
    if (certificate.kind == Certificate::tight && certificate.rows.empty())
      certificate.kind = Certificate::nothing;
    return certificate;
  }
  const DualSlack z = dual_slack(work, face.live, certificate.y);
  certificate.has_float_rows = z.tolerance > 0;

  if (z.least > z.tolerance) certificate.kind = Certificate::empty;
  if (std::abs(z.least) > z.tolerance) return certificate;

  const double cut = certificate.has_float_rows
                         ? std::max(least_weight_in_tolerances * z.tolerance,
                                    least_relative_weight * std::max(heaviest, z.greatest))
                         : 0;
  for (const Term& term : certificate.y)
    if (is_inequality(term) && term.value > cut) certificate.rows.push_back(term.index);
  certificate.zeros = columns_above(z, face.live, cut + z.error);
  if (!certificate.rows.empty() || !certificate.zeros.empty()) certificate.kind = Certificate::tight;
  return certificate;
}

}  // namespace polyakit::detail::exact
