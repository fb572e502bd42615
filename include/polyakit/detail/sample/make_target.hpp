// Checks a problem as the user gave it, and turns it into a `Target`.
#pragma once

#include <polyakit/detail/sample/chart/embedding.hpp>
#include <polyakit/detail/sample/problem/form_builder.hpp>
#include <polyakit/detail/sample/problem/likelihood.hpp>
#include <polyakit/detail/sample/working_set.hpp>

namespace polyakit::detail::sampling {

inline void check_alpha(const VectorView& alpha) {
  require(alpha.size() > 0, "alpha is empty");
  for (Index i = 0; i < alpha.size(); ++i)
    if (alpha[i] != 0 && !(alpha[i] >= least_alpha && alpha[i] <= greatest_alpha))
      refuse("alpha[", i, "] is ", alpha[i], "; it must be 0, or from ", least_alpha, " to ", greatest_alpha);
  require(alpha.maxCoeff() > 0, "every alpha is 0, so p cannot sum to 1");
}

/// A polytope from `reduce` always passes, but users may fill one by hand.
inline void check_shapes(const Polytope& region) {
  const Index live = Index(region.live.size());
  require(region.A_eq.rows() > 0 || !region.in_simplex,
          "the polytope's A_eq is empty, but its first row must be sum(p) = 1");
  require(region.in_simplex || region.fixed.size() == region.size,
          "the polytope's fixed must have an entry for each variable");
  require(region.A_eq.cols() == live && region.interior.size() == live &&
              (region.A_ub.rows() == 0 || region.A_ub.cols() == live),
          "the polytope's rows and interior point must have an entry for each live variable");
  require(region.b_eq.size() == region.A_eq.rows() && region.b_ub.size() == region.A_ub.rows(),
          "the polytope must have a right-hand side for each row");
  require(region.dimension() >= 0, "the polytope has more equalities than live variables");
  for (Index i : region.live) require(i >= 0 && i < region.size, "the polytope has no variable ", i);
}

inline Target make_target(StandardForm form, const Interrupt& interrupt) {
  return form.size() > 0 && needs_working_set(form) ? WorkingSetSearch(form, interrupt).run()
                                                    : examine(std::move(form), interrupt);
}

inline Target make_target(const VectorView& alpha, const Polytope& region, const Likelihood& likelihood,
                          const Interrupt& interrupt) {
  check_alpha(alpha);
  require(region.in_simplex, "the polytope is in no simplex, so it cannot hold a Dirichlet; use Uniform");
  check_shapes(region);
  require(alpha.size() == region.size, "alpha has ", alpha.size(), " entries, but the polytope has ",
          region.size);
  for (Index i : region.live)
    require(alpha[i] > 0, "alpha[", i, "] is 0, so the polytope must force p[", i, "] to 0");
  Target target =
      make_target(with_likelihood(to_standard_form(alpha, region), likelihood, interrupt), interrupt);
  target.alpha = alpha;
  target.measure = measure_of(region);
  require_near_measurements(likelihood, target.form->point(target.is_point() ? Vector() : target.centre->x));
  return target;
}

inline Target make_uniform_target(const Polytope& region, const Interrupt& interrupt) {
  require(!region.in_simplex, "the polytope is in a simplex; use ConstrainedDirichlet, with every alpha 1");
  check_shapes(region);
  require(region.unresolved.empty(), region.unresolved);
  const auto [simplex, chart] = embed(region, interrupt);
  Target target = make_target(to_standard_form(Vector::Ones(simplex.size), simplex), interrupt);
  const AffineMap weights = selection(target.form->origin, simplex.size);
  target.chart = {composed(chart.to_user, {weights.M.transpose(), target.form->fixed}),
                  composed(weights, chart.from_user)};
  return target;
}

}  // namespace polyakit::detail::sampling
