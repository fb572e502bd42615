// Mends the rounding in multipliers that floating point has guessed.
#pragma once

#include <polyakit/detail/exact/prove/exact_columns.hpp>

namespace polyakit::detail::exact {

/// Multipliers whose sum of h vanishes exactly on the live columns, if any do that agree with `guess` on
/// all but the rows `adjustable`. Those must be independent.
inline Terms repaired(Workspace& work, const Live& live, Terms guess, Indices adjustable) {
  // A multiple of sum(p) = 1 stands in for the right-hand sides, so that sparse rows stay sparse.
  sort_terms(guess);
  if (!guess.empty() && guess[0].index == 0) guess.erase(guess.begin());
  Rational total;
  for (const Term& term : guess) total -= term.value * work.rows[term.index].rhs;
  guess.insert(guess.begin(), {0, total});
  if (std::find(adjustable.begin(), adjustable.end(), 0) == adjustable.end()) adjustable.push_back(0);
  sort_by_length(work, adjustable);
  work.budget.spend(1000.0 * guess.size());

  const auto unknowns = static_cast<Index>(adjustable.size());
  Indices ids = adjustable;
  std::sort(adjustable.begin(), adjustable.end());
  for (const Term& term : guess)
    if (!std::binary_search(adjustable.begin(), adjustable.end(), term.index)) ids.push_back(term.index);
  std::vector<Rational> y;
  for (const Index id : ids) y.push_back(find_term(guess, id) ? *find_term(guess, id) : 0);

  const ExactColumns columns(work, ids);
  Echelon echelon(unknowns, work.budget);
  for (auto j = live.columns.begin(); j != live.columns.end() && !echelon.is_full(); ++j) {
    Terms equation = columns[*j];
    Rational constant;
    for (; !equation.empty() && equation.back().index >= unknowns; equation.pop_back())
      constant += equation.back().value * y[equation.back().index];
    if (constant != 0) equation.push_back({unknowns, std::move(constant)});
    echelon.add(std::move(equation));
  }
  echelon.solve(y);
  Terms result;
  for (std::size_t i = 0; i < ids.size(); ++i) result.push_back({ids[i], std::move(y[i])});
  return result;
}

}  // namespace polyakit::detail::exact
