// Newton's method for the analytic centre of a set.
#pragma once

#include <polyakit/detail/exact/guess/normal_equations.hpp>
#include <polyakit/detail/exact/prove/slacks.hpp>

namespace polyakit::detail::exact {

/// Moves x > 0, a point with its slacks, towards the maximum of sum(log x), as far as doubles can.
inline Vector towards_analytic_centre(const ScaledSystem& scaled, Vector x, Budget& budget) {
  constexpr int most_iterations = 200, projection_passes = 3;
  constexpr double converged_rate = 0.1, most_shrinkage = 0.9;  // Of any entry, relative to itself.
  constexpr double longest_step = 64, shortest_step = 1e-3;
  constexpr double most_drift = 100;  // From the rows, in units of their rounding errors.
  NormalEquations normal(scaled, budget);
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Vector weights = x.cwiseAbs2();
    normal.factor(weights);
    Vector move = x;
    for (int pass = 0; pass < projection_passes; ++pass)
      move -= weights.cwiseProduct(standard_row_sum(scaled, normal.solve(standard_product(scaled, move))));
    const Eigen::ArrayXd rates = move.cwiseQuotient(x);
    if (!(rates.abs().maxCoeff() > converged_rate)) break;
    const auto rises_at = [&](double step) {
      return (step * rates).minCoeff() > -most_shrinkage && (rates / (1 + step * rates)).sum() > 0;
    };
    double step = longest_step;
    while (step > shortest_step && !rises_at(step)) step /= 2;
    const Vector next = x + step * move;
    const Slacks slacks = slacks_at(scaled, next.head(scaled.cols()));
    Vector drift = slacks.values;
    drift.tail(scaled.inequalities()) -= next.tail(scaled.inequalities());
    if (step <= shortest_step || !(drift.cwiseAbs().array() <= most_drift * slacks.errors.array()).all())
      break;
    x = next;
  }
  return x;
}

}  // namespace polyakit::detail::exact
