// Finds a form's centre, and what could make a kernel wrong on it.
#pragma once

#include <polyakit/detail/sample/problem/factor_centre.hpp>
#include <polyakit/detail/sample/problem/target.hpp>
#include <polyakit/detail/sample/weak_faces.hpp>

namespace polyakit::detail::sampling {

inline Indices find_levers(const StandardForm& form, const Vector& leverage) {
  Indices levers;
  for (Index i = 0; i < form.weights(); ++i)
    if (form.alpha[i] <= greatest_lever_alpha && leverage[i] > least_lever_leverage) levers.push_back(i);
  std::stable_sort(levers.begin(), levers.end(), [&](Index a, Index b) { return leverage[a] > leverage[b]; });
  return levers;
}

inline bool may_have_modes(const StandardForm& form, const Vector& leverage, const Indices& levers) {
  const auto alpha = form.alpha.array();
  if ((alpha < least_ordinary_alpha && leverage.array() > least_squared_shift * alpha).any()) return true;
  const bool jumps_are_quick = form.factors.count() == 0 && form.codimension() <= most_rows_to_jump &&
                               (alpha < greatest_pole_alpha).select(alpha, 0).sum() <= most_pole_alphas;
  const auto is_pole = [&](Index i) { return form.alpha[i] < greatest_pole_alpha; };
  return jumps_are_quick && std::any_of(levers.begin(), levers.end(), is_pole);
}

[[noreturn]] inline void refuse_infinite_mass(const StandardForm& form, WeakFace face) {
  constexpr Index most_names = 12;
  std::sort(face.vanishing.begin(), face.vanishing.end());
  std::string names;
  double sum = 0;
  Index count = 0;
  bool has_factor = false;
  for (Index i : face.vanishing) {
    if (i >= form.weights()) {
      has_factor |= form.alpha[i] != 1;
      continue;
    }
    sum += form.alpha[i];
    if (++count <= most_names) names += message(count > 1 ? ", " : "", "p[", form.origin[i], "]");
  }
  require(!has_factor,
          "the density has infinite mass: factors with negative powers vanish together, or with variables of "
          "small alpha");
  if (count > most_names) names += message(" and ", count - most_names, " more");
  refuse("the density has infinite mass: the constraints let ", names,
         " vanish together, so their alphas must sum to more than ", std::round(sum - face.order), ", not ",
         sum);
}

/// For a form whose faces were not proved safe. Throws if the mass is infinite.
inline bool needs_logs(const StandardForm& form, const Vector& start, const Interrupt& interrupt) {
  if (!PivotMoves::can_hold(form)) return true;
  const WeakFace face = search_weak_faces(form, start, interrupt);
  if (face.order < least_order) refuse_infinite_mass(form, face);
  return face.order < safe_order || form.alpha.minCoeff() < least_ordinary_alpha;
}

inline Target examine(StandardForm given, const Interrupt& interrupt) {
  Target target;
  target.form = std::make_shared<StandardForm>(std::move(given));
  const StandardForm& form = *target.form;
  if (form.size() == 0) return target;
  target.has_only_strata = form.has_no_rows_or_bounds() && form.factors.count() == 0;
  const bool is_safe = form.has_no_rows_or_bounds() || faces_are_safe(form, interrupt);
  target.centre =
      form.factors.count() > 0
          ? find_centre_with_factors(form, interrupt)
          : find_centre(form, is_safe && !target.has_only_strata ? 0 : least_ordinary_alpha, interrupt);
  target.levers = find_levers(form, target.centre->leverage);
  target.needs_logs = !is_safe && needs_logs(form, target.centre->x, interrupt);
  target.has_modes = target.needs_logs || may_have_modes(form, target.centre->leverage, target.levers);
  return target;
}

}  // namespace polyakit::detail::sampling
