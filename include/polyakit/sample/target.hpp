// A checked problem with its centre: all that the kernels are built from.
#pragma once

#include <optional>

#include <polyakit/sample/centre.hpp>
#include <polyakit/sample/faces.hpp>
#include <polyakit/sample/form_builder.hpp>

namespace polyakit::detail {

inline constexpr double least_alpha = 1e-8, greatest_alpha = 1e12;

inline void check_alpha(const VectorView& alpha) {
  require(alpha.size() > 0, "alpha is empty");
  for (Index i = 0; i < alpha.size(); ++i)
    if (alpha[i] != 0 && !(alpha[i] >= least_alpha && alpha[i] <= greatest_alpha))
      throw std::invalid_argument(message("alpha[", i, "] is ", alpha[i], "; it must be 0, or from ",
                                          least_alpha, " to ", greatest_alpha));
  require(alpha.maxCoeff() > 0, "every alpha is 0, so p cannot sum to 1");
}

struct Target {
  Target(const VectorView& alpha, const Polytope& region, const Interrupt& interrupt) {
    check_alpha(alpha);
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
    const Vector leverage = centre->projector.leverage();
    leans_on_poles =
        (form->alpha.array() < least_ordinary_alpha && 2 * leverage.array() > form->alpha.array()).any();
    if (is_safe) return;
    const bool can_scout = PivotMoves::can_hold(*form);
    const WeakFace face = can_scout ? scout_faces(*form, centre->x, interrupt) : WeakFace{};
    if (face.order < 1e-12) refuse(face);
    needs_logs = !can_scout || face.order < safe_order || form->alpha.minCoeff() < least_ordinary_alpha;
  }

  bool is_point() const { return !centre; }

  std::shared_ptr<const StandardForm> form;
  std::optional<Centre> centre;
  bool has_only_strata = false;
  /// Some tiny alphas must carry mass. Fixed directions may then miss whole vertices without showing it.
  bool leans_on_poles = false;
  bool needs_logs = false;  ///< Kernels that work in plain doubles could be wrong without showing it.

 private:
  static constexpr double least_ordinary_alpha = 0.05;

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
