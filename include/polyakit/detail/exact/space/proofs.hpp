// Turns a guess at an interior point in space, or at multipliers, into a proof.
#pragma once

#include <optional>

#include <polyakit/detail/exact/prove/certificate.hpp>
#include <polyakit/detail/exact/space/box.hpp>
#include <polyakit/detail/exact/space/hull.hpp>

namespace polyakit::detail::exact {

/// How far each variable can move from x, going by its bounds and its size.
inline Vector room_at(const Workspace& work, const System& system, const Vector& x) {
  const Box box(work, system.inequalities);
  return (x - box.low).cwiseMin(box.high - x).cwiseAbs().cwiseMin(x.cwiseAbs() + work.units);
}

/// Moves `guess` onto the equalities by elimination. The variables with the most room move.
inline TrackedVector solution_near(Workspace& work, const System& system, const Vector& guess,
                                   SparseElimination::Solution kind) {
  return eliminate(work, system.equalities, room_at(work, system, guess))
      .solve({guess.begin(), guess.end()}, kind, work.budget);
}

/// Whether doubles show a row to be loose, beyond its tolerance, at every point within `errors` of x.
inline bool is_clearly_loose(Workspace& work, Index id, const Vector& x, const Vector& errors) {
  const Row& row = work.rows[id];
  double slack = row.rhs, size = std::abs(row.rhs), moved = entry_underflow;
  row.for_each([&](Index j, double value) {
    slack -= value * x[j];
    size += std::abs(value * x[j]);
    moved += std::abs(value) * errors[j] + entry_underflow * (1 + std::abs(x[j]));
  });
  work.budget.spend(8.0 * row.values.size());
  return slack > 2 * moved + (sum_error(Index(row.values.size())) + 2 * row.tolerance) * size;
}

/// Whether x is strictly inside the inequalities, beyond the tolerances.
inline bool is_inside(Workspace& work, const Indices& inequalities, const TrackedVector& x) {
  const Index n = work.units.size();
  const Live none = Live::none(n);
  const Vector values = Vector::NullaryExpr(n, [&](Index j) { return x[j].value(); }),
               errors = Vector::NullaryExpr(n, [&](Index j) { return x[j].tolerance(); });
  return std::all_of(inequalities.begin(), inequalities.end(), [&](Index id) {
    return is_clearly_loose(work, id, values, errors) || equation_of(work, id, none, x).rhs.value() > 0;
  });
}

/// An interior point near `guess`, rounded, if one can be proved.
inline std::optional<Vector> interior_near(Workspace& work, const Hull& hull, const System& system,
                                           const Vector& guess) {
  if (!guess.allFinite()) return std::nullopt;
  if (hull.is_plain()) {
    constexpr double radius = 0x1p-16;
    const Vector room = room_at(work, system, guess), errors = radius * room;
    Vector x = guess;
    if (project_within(work, hull.scaled(work, {}), x, room, radius) &&
        std::all_of(system.inequalities.begin(), system.inequalities.end(),
                    [&](Index id) { return is_clearly_loose(work, id, x, errors); }))
      return x;
  }
  const TrackedVector x = solution_near(work, system, guess, SparseElimination::Solution::tracked);
  if (!is_inside(work, system.inequalities, x)) return std::nullopt;
  return Vector::NullaryExpr(guess.size(), [&](Index j) { return x[j].rounded(); });
}

/// Verifies multipliers that elimination has found to prove `kind`. It judges float rows more finely than one
/// sum can, so rows that it found tight are not called contradictory, nor the other way round.
inline Certificate verify_as(Certificate::Kind kind, Workspace& work, const Face& face, const Terms& y) {
  Certificate certificate = verify(work, face, y);
  if (certificate.kind == Certificate::empty && !certificate.rows.empty()) certificate.kind = kind;
  if (certificate.kind != kind) certificate.kind = Certificate::nothing;
  return certificate;
}

/// A certificate whose multipliers are near `guess`, which has the sign of each inequality right.
///
/// Elimination finds how those rows depend on each other. The dependent ones keep their multipliers, which
/// determine the rest. For rows to be tight, each dependence must also hold for the right-hand sides by
/// itself: in one sum, the tolerance of a large row could hide the width of a small one.
inline Certificate certificate_near(Workspace& work, const Face& face, const Hull& hull, Terms guess) {
  // It goes on while the rows with the wrong sign at least halve.
  for (std::size_t most_wrong = guess.size() / 8 + 4;;) {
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
    const Certificate::Kind kind = excess.value() < 0 ? Certificate::empty : Certificate::tight;
    const TrackedVector y = elimination.on_given(kind == Certificate::empty ? all : consistent, work.budget);
    // An inequality whose multiplier has the wrong sign was not tight after all.
    Terms rest;
    for (std::size_t k = 0; k < ids.size(); ++k)
      if (face.roles[ids[k]] == Role::equality || y[k].value() >= 0) rest.push_back(std::move(guess[k]));
    if (rest.size() == ids.size())
      return verify_as(kind, work, face, hull.completed(work, ids, y, hull.varying));
    if (ids.size() - rest.size() > most_wrong) return {};
    most_wrong = (ids.size() - rest.size()) / 2;
    guess = std::move(rest);
  }
}

}  // namespace polyakit::detail::exact
