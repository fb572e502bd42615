// Faces on which more variables vanish than the codimension. Within distance e of a face the mass is about
// e^order, where the order is the codimension plus the sum of alpha - 1 over the variables that vanish.
// At order 0 the mass is infinite. At a small order, variables cancel each other far below rounding.
#pragma once

#include <polyakit/detail/sample/moves/pivot_moves.hpp>
#include <polyakit/detail/sample/projection/projector.hpp>

namespace polyakit::detail::sampling {

/// Searches for a scaling of the variables under which no leverage passes its cap.
inline bool leverages_fit(const StandardForm& form, const Vector& caps, Vector spread,
                          const Interrupt& interrupt) {
  constexpr int most_rounds = 12;
  constexpr double least_freedom = 1e-4, overshoot = 1.1;
  if (caps.minCoeff() <= 0 || caps.cwiseMin(1).sum() < double(form.codimension())) return false;
  for (int round = 0; round < most_rounds; ++round) {
    const Eigen::ArrayXd leverage = Projector(form, spread, interrupt).leverage(),
                         excess = leverage / caps.array();
    if (excess.maxCoeff() <= 1) return true;
    // The odds of a leverage go as the square of the spread, which matters when it is near 1.
    const Eigen::ArrayXd by_odds =
        (excess * (1 - caps.array()).max(0.0) / (1 - leverage).max(least_freedom)).sqrt();
    spread.array() /= (overshoot * excess.max(by_odds)).max(1.0);
  }
  return false;
}

/// A quick proof that every such face has a safe order, or false. It rests on this: the leverages of the
/// variables that vanish sum to at least their number less the codimension, under any scaling.
inline bool faces_are_safe(const StandardForm& form, const Interrupt& interrupt) {
  if ((1 - form.alpha.array()).max(0.0).sum() <= 1 - safe_order) return true;
  // At a bound other than zero, a variable's distance from it vanishes as if its alpha were 1.
  const Vector alpha = Vector::NullaryExpr(form.size(), [&](Index i) {
    return form.is_bounded(i) ? std::min(form.alpha[i], 1.0) : form.alpha[i];
  });
  Vector spread = alpha.cwiseMin(2).cwiseSqrt();
  if (leverages_fit(form, alpha / (1 + safe_order), spread, interrupt)) return true;
  spread.tail(form.slacks()) *= 100;
  return leverages_fit(form, (alpha.array() < 1).select(alpha.array() - safe_order / 2, 2), spread,
                       interrupt);
}

struct WeakFace {
  double order = infinity;
  Indices vanishing;
};

/// The face on which the non-basic variables marked in `vanishes` are zero, if it is one.
inline WeakFace face_of(LogTableau& tableau, const std::vector<bool>& vanishes) {
  const Vector& alpha = tableau.plain().alpha;
  WeakFace face{0, {}};
  const auto add = [&](Index variable, double order) {
    face.order += order;
    face.vanishing.push_back(variable);
  };
  for (Index j : tableau.nonbasic)
    if (vanishes[j]) add(j, alpha[j]);
  for (Index row = 0; row < tableau.table.rows(); ++row) {
    const double value =
        tableau.evaluate([&](Index j) { return vanishes[j] ? 0 : tableau.table(row, j); }).mantissa;
    if (value < 0) return {};
    if (value == 0) add(tableau.basic[row], alpha[tableau.basic[row]] - 1);
  }
  return face;
}

/// Rows whose right-hand side is zero show such faces. Tries each alone, and with all that rank lower.
inline WeakFace weakest_face(LogTableau& tableau) {
  const Vector& alpha = tableau.plain().alpha;
  const Index size = tableau.size();
  WeakFace weakest, together{0, {}};
  std::vector<bool> in_any(size + 1);
  const auto consider = [&](double order, const std::vector<bool>& vanishes) {
    if (order >= std::min(safe_order, weakest.order)) return;
    if (WeakFace face = face_of(tableau, vanishes); face.order < weakest.order) weakest = std::move(face);
  };
  for (Index row = tableau.table.rows() - 1; row >= 0; --row) {
    if (tableau.table(row, size) != 0) continue;
    std::vector<bool> in_row(size + 1);
    double order = alpha[tableau.basic[row]] - 1;
    together.order += order;
    for (Index j : tableau.nonbasic) {
      if (tableau.table(row, j) == 0) continue;
      order += alpha[j];
      if (!in_any[j]) together.order += alpha[j];
      in_row[j] = in_any[j] = true;
    }
    consider(order, in_row);
    consider(together.order, in_any);
  }
  return weakest;
}

/// Makes pivot moves, which drift to the weakest face, and returns the weakest that they meet.
inline WeakFace search_weak_faces(const StandardForm& form, const Vector& start, const Interrupt& interrupt) {
  PivotMoves moves(form);
  LogTableau& tableau = moves.tableau;
  Engine rng;
  Vector logs = tableau.plain().logs_of(start), values;
  WeakFace weakest;
  for (int sweep = 0; sweep < most_face_sweeps && tableau.work < most_face_work && weakest.order > 0;
       ++sweep) {
    poll(interrupt);
    tableau.logs = logs;
    if (moves.sweep(values, rng)) logs = tableau.logs;
    if (WeakFace face = weakest_face(tableau); face.order < weakest.order) weakest = std::move(face);
  }
  return weakest;
}

}  // namespace polyakit::detail::sampling
