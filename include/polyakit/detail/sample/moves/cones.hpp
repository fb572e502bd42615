// Sets of variables that can only be off together, such as the empty cells at the low end of an ordering.
#pragma once

#include <polyakit/detail/sample/moves/log_tableau.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::sampling {

/// Variables that rows with a right-hand side of zero tie together. Scaling them all by t keeps those rows,
/// and the mass at that scale goes as t^(order - 1).
struct Cone {
  Indices members;
  double order;
  /// Recomputes some members from the others, so that those rows hold however the members were rounded.
  SparseRows onto_rows;
};

/// Marks the variables that the signs of single rows force to zero along with variable `first`.
inline std::vector<bool> vanishing_with(const StandardForm& form, const Matrix& columns, Index first) {
  std::vector<bool> vanishes(form.size());
  vanishes[first] = true;
  Indices waiting{first};
  while (!waiting.empty()) {
    const Index i = waiting.back();
    waiting.pop_back();
    for (Index k = 0; k < form.constraints(); ++k) {
      if (form.rhs[k] != 0 || columns(i, k) == 0) continue;
      Indices by_sign[2];
      for (Index j = 0; j < form.size(); ++j)
        if (const double entry = columns(j, k); entry != 0 && !vanishes[j]) by_sign[entry > 0].push_back(j);
      if (!by_sign[0].empty() && !by_sign[1].empty()) continue;
      for (Index j : by_sign[by_sign[0].empty()]) {
        vanishes[j] = true;
        waiting.push_back(j);
      }
    }
  }
  return vanishes;
}

/// The cone of each of `poles`, if it holds another pole and nothing that keeps it from being off.
inline std::vector<Cone> find_cones(const StandardForm& form, const Indices& poles,
                                    const Interrupt& interrupt) {
  constexpr double greatest_useful_order = 1, far_below = -100;
  std::vector<Cone> cones;
  LogTableau tableau(form);
  const Matrix columns = form.dense_columns();
  for (Index pole : poles) {
    poll(interrupt);
    const std::vector<bool> vanishes = vanishing_with(form, columns, pole);
    const auto is_member = [&](Index i) { return i < form.size() && vanishes[i]; };
    Cone cone{{}, 0, {}};
    for (Index i = 0; i < form.size(); ++i)
      if (vanishes[i]) cone.members.push_back(i);
    const auto is_held_on = [&](Index i) {
      return form.lower[i] > 0 || form.alpha[i] > greatest_lever_alpha;
    };
    if (std::count_if(poles.begin(), poles.end(), is_member) < 2 ||
        std::any_of(cone.members.begin(), cone.members.end(), is_held_on))
      continue;
    // Ranked last, a member is basic only in a row that holds members alone. Each such row takes a dimension.
    for (Index i = 0; i < tableau.size(); ++i)
      tableau.logs[i] = !is_member(i) ? 0 : i < form.weights() ? 2 * far_below : far_below;
    tableau.refactor();
    const Index count = Index(cone.members.size());
    Matrix onto_rows = Matrix::Identity(count, count);
    cone.order = form.alpha(cone.members).sum();
    for (Index row = 0; row < tableau.table.rows(); ++row) {
      if (!is_member(tableau.basic[row])) continue;
      const Index k =
          std::find(cone.members.begin(), cone.members.end(), tableau.basic[row]) - cone.members.begin();
      onto_rows.row(k) -= tableau.table(row, cone.members);
      cone.order -=
          tableau.table(row, tableau.size()) == 0 ? 1 : infinity;  // Otherwise they cannot all vanish.
    }
    cone.onto_rows = onto_rows.sparseView(0, 0);
    if (cone.order > 0 && cone.order < greatest_useful_order) cones.push_back(std::move(cone));
  }
  return cones;
}

}  // namespace polyakit::detail::sampling
