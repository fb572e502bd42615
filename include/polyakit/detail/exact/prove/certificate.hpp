// Multipliers of the rows as proofs. Only here is a row declared tight, a variable zero or the set empty.
//
// With y >= 0 on the inequalities, z = sum y_i h_i has z p <= 0 on the whole set. So z > 0 proves it empty,
// and z >= 0 proves that p_j = 0 wherever z_j > 0, and that every inequality with y_i > 0 is tight.
#pragma once

#include <polyakit/detail/exact/prove/row_sum.hpp>

namespace polyakit::detail::exact {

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
    assert(face.roles[term.index] != Role::absent);
    if (!is_inequality(term)) continue;
    if (term.value < 0) return verdict;
    heaviest = std::max(heaviest, term.value.get_d());
  }
  const Residual z = residual_of(job, face.live, verdict.y);
  verdict.tolerant = z.tolerance > 0;

  if (z.least > z.tolerance) verdict.kind = Verdict::empty;
  if (std::abs(z.least) > z.tolerance) return verdict;

  const double cut = verdict.tolerant ? std::max(least_weight_in_tolerances * z.tolerance,
                                                 least_relative_weight * std::max(heaviest, z.greatest))
                                      : 0;
  for (const Term& term : verdict.y)
    if (is_inequality(term) && term.value > cut) verdict.rows.push_back(term.index);
  verdict.zeros = columns_above(z, face.live, cut + z.error);
  if (!verdict.rows.empty() || !verdict.zeros.empty()) verdict.kind = Verdict::tight;
  return verdict;
}

}  // namespace polyakit::detail::exact
