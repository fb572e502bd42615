// Turns a guess at an interior point in space, or at multipliers, into a proof.
#pragma once

#include <optional>

#include <polyakit/detail/exact/prove/certificate.hpp>
#include <polyakit/detail/exact/space/box.hpp>
#include <polyakit/detail/exact/space/hull.hpp>

namespace polyakit::detail::exact {

/// Moves `guess` onto the equalities by elimination. The variables with the most room move.
inline TrackedVector solution_near(Workspace& work, const System& system, const Vector& guess,
                                   SparseElimination::Solution kind) {
  const Box box(work, system.inequalities);
  const Vector room =
      (guess - box.low).cwiseMin(box.high - guess).cwiseAbs().cwiseMin(guess.cwiseAbs() + work.units);
  return eliminate(work, system.equalities, room).solve({guess.begin(), guess.end()}, kind, work.budget);
}

/// Whether x is strictly inside the inequalities, beyond the tolerances. Doubles settle most rows.
inline bool is_inside(Workspace& work, const Indices& inequalities, const TrackedVector& x) {
  Live none(static_cast<Index>(x.size()));
  none.remove(Indices(none.columns));
  return std::all_of(inequalities.begin(), inequalities.end(), [&](Index id) {
    const Row& row = work.rows[id];
    double slack = row.rhs, size = std::abs(row.rhs), moved = entry_underflow;
    row.for_each([&](Index j, double value) {
      slack -= value * x[j].value();
      size += std::abs(value * x[j].value());
      moved += std::abs(value) * x[j].tolerance() + entry_underflow * (1 + std::abs(x[j].value()));
    });
    work.budget.spend(8.0 * row.values.size());
    return slack > moved + (sum_error(Index(row.values.size())) + 2 * row.tolerance) * size ||
           equation_of(work, id, none, x).rhs.value() > 0;
  });
}

/// An interior point near `guess`, rounded, if elimination finds one.
inline std::optional<Vector> interior_near(Workspace& work, const System& system, const Vector& guess,
                                           SparseElimination::Solution kind) {
  if (!guess.allFinite()) return std::nullopt;
  const TrackedVector x = solution_near(work, system, guess, kind);
  if (!is_inside(work, system.inequalities, x)) return std::nullopt;
  return Vector::NullaryExpr(guess.size(), [&](Index j) { return x[j].rounded(); });
}

/// A certificate whose multipliers are near `guess`, which has the sign of each inequality right.
///
/// Elimination finds how those rows depend on each other. The dependent ones keep their multipliers, which
/// determine the rest. For rows to be tight, each dependence must also hold for the right-hand sides by
/// itself: in one sum, the tolerance of a large row could hide the width of a small one.
inline Certificate certificate_near(Workspace& work, const Face& face, const Hull& hull, Terms guess) {
  constexpr int most_attempts = 4;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    Indices ids;
    Vector weights(guess.size());
    for (const Term& term : guess) {
      weights[Index(ids.size())] = std::abs(term.value.get_d());
      ids.push_back(term.index);
    }
    const SparseElimination elimination =
        eliminate(work, ids, hull.varying, hull.values, work.units, weights);
    TrackedVector all(ids.size()), consistent(ids.size());
    Tracked excess;
    for (const Index k : elimination.dependent()) {
      all[k] = Tracked(guess[k].value);
      excess = excess + all[k] * elimination.reduced(k).rhs;
      if (elimination.reduced(k).rhs.is_zero()) consistent[k] = all[k];
    }
    const TrackedVector y = elimination.on_given(excess.value() < 0 ? all : consistent, work.budget);
    // An inequality whose multiplier has the wrong sign was not tight after all.
    Terms rest;
    for (std::size_t k = 0; k < ids.size(); ++k)
      if (face.roles[ids[k]] == Role::equality || y[k].value() >= 0) rest.push_back(std::move(guess[k]));
    if (rest.size() == ids.size()) return verify(work, face, hull.completed(work, ids, y));
    guess = std::move(rest);
  }
  return {};
}

}  // namespace polyakit::detail::exact
