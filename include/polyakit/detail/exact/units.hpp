// Relates the polytope's equalities to those that the user gave, in whose units a density is stated.
#pragma once

#include <map>

#include <polyakit/detail/exact/facial_reduction.hpp>
#include <polyakit/exact/source.hpp>

namespace polyakit::detail::exact {

/// Gaussian elimination in doubles on combinations of the given rows. It eliminates the rows that should
/// count least first: inequalities before equalities, and later rows before earlier ones.
class LastRowsFirst {
 public:
  /// `noise` is the relative error of a multiplier.
  LastRowsFirst(Workspace& work, const Face& start, double noise)
      : work_(work), start_(start), noise_(noise) {}

  /// The row that the combination eliminates, and its pivot; or row 0 if it depends on the earlier ones.
  std::pair<Index, double> add(const Terms& multipliers, double least = 0) {
    Combination left;
    for (const auto& [id, value] : multipliers)
      if (id != 0 && abs(value) > least) left[{start_.roles[id] == Role::inequality, id}] = value.get_d();
    while (!left.empty()) {
      const auto [key, lead] = *left.begin();
      Combination& pivot = pivots_[key.second];
      if (pivot.empty()) {
        pivot = std::move(left);
        return {key.second, lead};
      }
      const double factor = lead / pivot.begin()->second;
      for (const auto& [other, value] : pivot)
        if (std::abs(left[other] -= factor * value) <= noise_ * std::abs(factor * value)) left.erase(other);
      left.erase(key);
      work_.budget.spend(50.0 * double(pivot.size()));
    }
    return {0, 0};
  }

 private:
  using Combination = std::map<std::pair<bool, Index>, double, std::greater<>>;

  Workspace& work_;
  const Face& start_;
  double noise_;
  std::map<Index, Combination> pivots_;
};

/// Sets `log_jacobian` or `why_no_mass`. The dependences eliminate the rows that do not count. What is then
/// left of the polytope's equalities is a square matrix on those that do.
inline void find_units(Workspace& work, const FacialReduction& reduction, const Face& start,
                       const std::vector<Source>& sources, Polytope& polytope) {
  for (const Index j : start.live.columns)
    if (reduction.face.live.place[j] < 0) {
      polytope.why_no_mass =
          message("the constraints force p[", j, "] to 0, where there is no mass; to leave ",
                  "that variable out of the model, set its alpha to 0");
      return;
    }
  double tolerance = 0;
  for (const Index id : reduction.face.rows_in(Role::equality))
    tolerance = std::max(tolerance, work.rows[id].tolerance);
  const double noise = std::sqrt(tolerance);  // Halfway, in digits, between a float row's error and its size.
  LastRowsFirst elimination(work, start, std::max(noise, least_multiplier_noise));
  bool is_regular = true;
  for (const Terms& dependence : reduction.system.dependences) {
    double largest = 0;
    for (const Term& term : dependence) largest = std::max(largest, std::abs(term.value.get_d()));
    is_regular &= elimination.add(dependence, noise * largest).first != 0;
  }
  for (const Index id : reduction.system.equalities) {
    if (id == 0) continue;
    const Row& row = work.rows[id];
    const auto [counted, pivot] = elimination.add(row.recipe.empty() ? Terms{{id, 1}} : row.recipe);
    if (start.roles[counted] == Role::inequality) {
      polytope.why_no_mass = message(sources[counted].name(),
                                     " holds with equality on the whole set, and inequalities that imply ",
                                     "an equality have mass 0; for its density, state the equality in A_eq");
      return;
    }
    const long restored = std::abs(row.exponent) <= most_restored_exponent ? row.exponent : 0;
    polytope.log_jacobian +=
        std::log(std::abs(pivot)) + double(restored - work.rows[counted].exponent) * std::log(2.0);
  }
  if (!is_regular || !std::isfinite(polytope.log_jacobian))
    polytope.why_no_mass =
        "the equalities are too nearly dependent to have a density; leave out those that others imply";
}

}  // namespace polyakit::detail::exact
