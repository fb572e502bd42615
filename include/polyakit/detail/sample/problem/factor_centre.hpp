// The centre of a form with many factors, whose curvature is not diagonal.
#pragma once

#include <polyakit/detail/sample/problem/centre.hpp>

namespace polyakit::detail::sampling {

/// The plain form's variables and then the factors, a row each, along each column of `directions`.
inline Matrix slopes_of_terms(const StandardForm& form, const std::vector<Bound>& bounds,
                              const Matrix& directions) {
  Matrix slopes(form.size() + Index(bounds.size()) + form.factors.count(), directions.cols());
  Index row = form.size();
  slopes.topRows(row) = directions;
  for (const Bound& bound : bounds) slopes.row(row++) = -bound.sign * directions.row(bound.variable);
  slopes.bottomRows(form.factors.count()).noalias() = form.factors.M * directions.topRows(form.weights());
  return slopes;
}

/// The same terms' values at x.
inline void write_terms(const StandardForm& form, const std::vector<Bound>& bounds, const Vector& x,
                        Eigen::Ref<Vector> terms) {
  write_plain(bounds, x, terms);
  terms.tail(form.factors.count()) = form.factors.offset;
  terms.tail(form.factors.count()).noalias() += form.factors.M * x.head(form.weights());
}

/// Maximises the weighted sum of the terms' logs by Newton's method. Each step is linear in the factors.
inline Centre find_centre_with_factors(const StandardForm& form, const Interrupt& interrupt) {
  constexpr int most_steps = 500;
  constexpr double close_enough = 0.01, share_to_boundary = 0.9, ridge = 1e-13, least_relative_spread = 1e-8;
  const std::vector<Bound> bounds = list_bounds(form);
  Vector x = form.interior;
  const Matrix moves = x.asDiagonal() * Projector(form, x, interrupt).move_basis(form, interrupt);
  const Matrix slopes = slopes_of_terms(form, bounds, moves);
  Vector powers = Vector::Ones(slopes.rows()), terms(slopes.rows());
  powers.head(form.size()) = form.alpha.cwiseMax(least_ordinary_alpha);
  powers.tail(form.factors.count()) = form.factors.powers.cwiseMax(least_ordinary_alpha);
  Eigen::LLT<Matrix> hessian;
  for (int count = 0; count < most_steps; ++count) {
    poll(interrupt);
    write_terms(form, bounds, x, terms);
    const Matrix scaled = powers.cwiseSqrt().cwiseQuotient(terms).asDiagonal() * slopes;
    Matrix curvature = Matrix::Zero(moves.cols(), moves.cols());
    curvature.selfadjointView<Eigen::Lower>().rankUpdate(scaled.transpose());
    curvature.diagonal() *= 1 + ridge;
    require(hessian.compute(curvature).info() == Eigen::Success,
            "the factors' powers differ too much to sample in doubles");
    const Vector gradient = scaled.transpose() * powers.cwiseSqrt(), step = hessian.solve(gradient);
    if (gradient.dot(step) < close_enough) break;
    const Eigen::ArrayXd growth = (slopes * step).cwiseQuotient(terms);
    double length = share_to_boundary / std::max(share_to_boundary, -growth.minCoeff());
    while (length > ridge && (powers.array() * (length * growth).log1p()).sum() < 0) length /= 2;
    x += length * (moves * step);
  }
  const Matrix axes = hessian.matrixU().solve<Eigen::OnTheRight>(moves);
  Projector projector(form, axes.rowwise().norm().cwiseMax(least_relative_spread * x), interrupt);
  const Vector leverage = projector.leverage();
  return {x, {}, std::move(projector), leverage, axes};
}

}  // namespace polyakit::detail::sampling
