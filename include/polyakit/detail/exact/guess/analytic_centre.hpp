// Newton's method for the analytic centre of a set.
#pragma once

#include <polyakit/detail/exact/guess/normal_equations.hpp>
#include <polyakit/detail/exact/prove/slacks.hpp>

namespace polyakit::detail::exact {

/// Moves x > 0, a point with its slacks, towards the maximum of sum(log x), as far as doubles can.
inline Vector centred(const Frame& frame, Vector x, Effort& effort) {
  NormalEquations normal(frame, effort);
  for (int iteration = 0; iteration < 200; ++iteration) {
    const Vector weights = x.cwiseAbs2();
    normal.factor(weights);
    Vector move = x;
    for (int pass = 0; pass < 3; ++pass)
      move -= weights.cwiseProduct(standard_row_sum(frame, normal.solve(standard_product(frame, move))));
    const Eigen::ArrayXd rates = move.cwiseQuotient(x);
    if (!(rates.abs().maxCoeff() > 0.1)) break;
    const auto rises_at = [&](double step) {
      return (step * rates).minCoeff() > -0.9 && (rates / (1 + step * rates)).sum() > 0;
    };
    double step = 64;
    while (step > 1e-3 && !rises_at(step)) step /= 2;
    const Vector next = x + step * move;
    const Slacks slacks = slacks_at(frame, next.head(frame.cols()));
    Vector drift = slacks.values;
    drift.tail(frame.inequalities()) -= next.tail(frame.inequalities());
    if (step <= 1e-3 || !(drift.cwiseAbs().array() <= 100 * slacks.errors.array()).all()) break;
    x = next;
  }
  return x;
}

}  // namespace polyakit::detail::exact
