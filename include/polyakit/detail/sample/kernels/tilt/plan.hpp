// Which constraints the tilt kernel solves for.
#pragma once

#include <memory>

#include <polyakit/detail/sample/kernels/tilt/solver.hpp>

namespace polyakit::detail::sampling {

/// The slacks of factors, and those whose squared distance from a bound is under `looseness` times their
/// variance without it.
inline Indices tight_slacks(const StandardForm& form, const Centre& centre, double looseness) {
  const Vector& leverage = centre.leverage;
  Indices tight;
  for (Index i = form.weights(); i < form.size(); ++i) {
    const double distance = std::min(centre.x[i], form.upper[i] - centre.x[i]) / centre.projector.spread[i];
    if (form.alpha[i] != 1 || distance * distance * leverage[i] < looseness * (1 - leverage[i]))
      tight.push_back(i - form.weights());
  }
  return tight;
}

/// Splits the constraints into those that the tilt solves for, and those checked afterwards.
struct TiltPlan {
  TiltPlan(const StandardForm& form, const Centre& centre, double looseness, const Interrupt& interrupt) {
    const Indices tight = tight_slacks(form, centre, looseness);
    StandardForm part = form.keeping(tight);
    source.resize(form.weights());
    std::iota(source.begin(), source.end(), 0);
    for (Index s = 0; s < form.slacks(); ++s)
      (std::binary_search(tight.begin(), tight.end(), s) ? source : loose).push_back(form.weights() + s);
    choose_bounds(form, centre, part);
    part.interior = centre.x(source);
    const bool is_whole = loose.empty() && bounded.empty();
    system = lay_out(part, is_whole ? centre : find_centre(part, 0, interrupt), interrupt);
    is_direct = system->rows == 0 && !system->has_bounded_weights;
    share = form.share;
  }

  /// False if the centre was not found well enough to give every gamma column a positive rate.
  bool is_usable() const { return is_direct || (system->unit.array() > 0).all(); }

  std::shared_ptr<const TiltSystem> system;
  Indices source;   ///< The system's variables, as variables of the whole form.
  Indices loose;    ///< The slacks left out.
  Indices bounded;  ///< The weights that have bounds.
  Vector share;
  bool is_direct;  ///< Only strata are left, so scaling each one gives independent draws.

 private:
  static std::shared_ptr<const TiltSystem> lay_out(const StandardForm& part, const Centre& centre,
                                                   const Interrupt& interrupt) {
    constexpr double sparse_slowdown = 3;  // Of an entry, against one of a dense row.
    if (sparse_slowdown * part.density() < double(part.constraints())) {
      auto sparse = std::make_shared<TiltSystem>(part, centre, TiltSystem::Layout::sparse, interrupt);
      if (TiltSolver(sparse).is_well_conditioned()) return sparse;
    }
    return std::make_shared<TiltSystem>(part, centre, TiltSystem::Layout::dense, interrupt);
  }

  /// Keeps in `part` the bounds that a gamma variate would break too often, where an exponential law fits.
  void choose_bounds(const StandardForm& form, const Centre& centre, StandardForm& part) {
    for (Index i = 0; i < form.weights(); ++i)
      if (form.is_bounded(i)) bounded.push_back(i);
    constexpr double most_curvature = 0.7, most_total_curvature = 8, least_flat_alpha = 0.7;
    constexpr double most_breaks = 0.45;  // In a proposal, if all bounds were like this one.
    const double count = double(bounded.size());
    for (Index i : bounded) {
      const auto chance_beyond = [&](double bound) {  // Chernoff's bound.
        const double ratio = bound / centre.x[i];
        return ratio > 0 && ratio < infinity ? std::exp(form.alpha[i] * (1 - ratio + std::log(ratio))) : 0;
      };
      const double chance = chance_beyond(form.lower[i]) + chance_beyond(form.upper[i]);
      const double curvature = (form.alpha[i] - 1) * std::pow(centre.projector.spread[i] / centre.x[i], 2);
      const bool is_near_exponential = curvature < most_curvature &&
                                       curvature * curvature * count < most_total_curvature &&
                                       (form.alpha[i] > least_flat_alpha || form.lower[i] > 0);
      const bool is_kept = is_near_exponential && chance * count > most_breaks;
      part.lower[i] = is_kept ? form.lower[i] : 0;
      part.upper[i] = is_kept ? std::min(form.upper[i], form.share[form.stratum[i]]) : infinity;
    }
  }
};

}  // namespace polyakit::detail::sampling
