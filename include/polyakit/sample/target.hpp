// A checked problem with its centre: all that the kernels are built from.
#pragma once

#include <optional>

#include <polyakit/sample/centre.hpp>
#include <polyakit/sample/faces.hpp>
#include <polyakit/sample/form_builder.hpp>

namespace polyakit::detail {

inline constexpr double least_alpha = 1e-8, greatest_alpha = 1e12;

/// A variable with an alpha under the first is mostly near zero, or "off". Under the second, it is so nearly
/// always, and ordinary moves seldom pass between "off" and "on".
inline constexpr double greatest_pole_alpha = 0.25, least_ordinary_alpha = 0.05;
/// Up to this alpha, a variable often comes near zero.
inline constexpr double greatest_lever_alpha = 2;

inline void check_alpha(const VectorView& alpha) {
  require(alpha.size() > 0, "alpha is empty");
  for (Index i = 0; i < alpha.size(); ++i)
    if (alpha[i] != 0 && !(alpha[i] >= least_alpha && alpha[i] <= greatest_alpha))
      throw std::invalid_argument(message("alpha[", i, "] is ", alpha[i], "; it must be 0, or from ",
                                          least_alpha, " to ", greatest_alpha));
  require(alpha.maxCoeff() > 0, "every alpha is 0, so p cannot sum to 1");
}

/// A polytope from `reduce` always passes, but users may fill one by hand.
inline void check_shapes(const Polytope& region) {
  const Index live = Index(region.live.size());
  require(region.A_eq.rows() > 0, "the polytope's A_eq is empty, but its first row must be sum(p) = 1");
  require(region.A_eq.cols() == live && region.interior.size() == live &&
              (region.A_ub.rows() == 0 || region.A_ub.cols() == live),
          "the polytope's rows and interior point must have an entry for each live variable");
  require(region.b_eq.size() == region.A_eq.rows() && region.b_ub.size() == region.A_ub.rows(),
          "the polytope must have a right-hand side for each row");
  require(region.dimension() >= 0, "the polytope has more equalities than live variables");
  for (Index i : region.live) require(i >= 0 && i < region.size, "the polytope has no variable ", i);
}

struct Target {
  Target(const VectorView& alpha, const Polytope& region, const Interrupt& interrupt) {
    check_alpha(alpha);
    check_shapes(region);
    require(alpha.size() == region.size, "alpha has ", alpha.size(), " entries, but the polytope has ",
            region.size);
    for (Index i : region.live)
      require(alpha[i] > 0, "alpha[", i, "] is 0, so the polytope must force p[", i, "] to 0");
    if (region.dimension() == 0) {
      auto point = std::make_shared<StandardForm>();
      point->fixed = Vector::Zero(region.size);
      point->fixed(region.live) = region.interior;
      form = std::move(point);
      return;
    }
    require(region.unresolved.empty(), region.unresolved);
    form = std::make_shared<StandardForm>(FormBuilder(alpha, region).take());
    has_only_strata =
        form->rows.cols() == 0 && (form->lower.array() == 0).all() && form->upper.minCoeff() == infinity;
    const bool is_safe = has_only_strata || faces_are_safe(*form, interrupt);
    centre.emplace(
        CentreSearch(*form, is_safe && !has_only_strata ? 0 : least_ordinary_alpha).run(interrupt));
    find_levers();
    if (is_safe) return;
    const bool can_scout = PivotMoves::can_hold(*form);
    const WeakFace face = can_scout ? scout_faces(*form, centre->x, interrupt) : WeakFace{};
    if (face.order < 1e-12) refuse(face);
    needs_logs = !can_scout || face.order < safe_order || form->alpha.minCoeff() < least_ordinary_alpha;
    has_modes |= needs_logs;
  }

  bool is_point() const { return !centre; }

  std::shared_ptr<const StandardForm> form;
  std::optional<Centre> centre;
  bool has_only_strata = false;
  /// The weights that can come near zero although the rows lean on them, the strongest first.
  Indices levers;
  /// Some small alphas may or must carry mass, so the target may have a mode for each set of them.
  bool has_modes = false;
  bool needs_logs = false;  ///< Kernels that work in plain doubles could be wrong without showing it.

 private:
  void find_levers() {
    constexpr double least_lever_leverage = 0.3;
    // The leverage over alpha is the squared shift of the rows, in standard deviations, when a cell is on.
    constexpr double least_squared_shift = 0.5;
    // Ordinary moves can pass between the modes of ordinary alphas, so the full set of jump moves need not
    // run where it is slow: with more rows, or with so many poles that dozens are always on.
    constexpr Index most_rows_to_jump = 64;
    constexpr double most_pole_alphas = 8;
    const auto alphas = form->alpha.array();
    const bool jumps_are_quick = form->size() - form->dimension() <= most_rows_to_jump &&
                                 (alphas < greatest_pole_alpha).select(alphas, 0).sum() <= most_pole_alphas;
    const Vector leverage = centre->projector.leverage();
    for (Index i = 0; i < form->weights(); ++i) {
      const double alpha = form->alpha[i];
      const bool is_lever = alpha <= greatest_lever_alpha && leverage[i] > least_lever_leverage;
      if (is_lever) levers.push_back(i);
      has_modes |= is_lever && alpha < greatest_pole_alpha && jumps_are_quick;
      has_modes |= alpha < least_ordinary_alpha && leverage[i] > least_squared_shift * alpha;
    }
    std::stable_sort(levers.begin(), levers.end(),
                     [&](Index a, Index b) { return leverage[a] > leverage[b]; });
  }

  [[noreturn]] void refuse(WeakFace face) const {
    std::sort(face.vanishing.begin(), face.vanishing.end());
    std::string names;
    double sum = 0;
    Index count = 0;
    for (Index i : face.vanishing) {
      if (i >= form->weights()) break;
      sum += form->alpha[i];
      if (++count <= 12) names += message(count > 1 ? ", " : "", "p[", form->origin[i], "]");
    }
    if (count > 12) names += message(" and ", count - 12, " more");
    throw std::invalid_argument(message("the density has infinite mass: the constraints let ", names,
                                        " vanish together, so their alphas must sum to more than ",
                                        std::round(sum - face.order), ", not ", sum));
  }
};

}  // namespace polyakit::detail
