// Solves the equations of raking and of regression, for one set of masses or for a batch.
#pragma once

#include <polyakit/detail/survey/batch_model.hpp>
#include <polyakit/detail/survey/tolerances.hpp>

#include <Eigen/Cholesky>

namespace polyakit::detail::survey {

/// The unknowns are coefficients `start + basis * x` at which `basis' * totals` meets a target, where
/// `totals` sums each cell's features times its mass and its mean. That is the gradient of a convex function
/// of x.
///
/// The masses should sum to about 1, and the basis should make the Hessian about the identity.
struct Equations {
  const Features& features;
  Link link;
  Matrix basis;
  Vector start;
};

struct Solution {
  Vector coefficients;
  bool is_met = false;
  /// False where the target is met only in a limit, as some means go to an end of the link's range.
  bool is_interior = false;
};

/// Newton's method with backtracking.
///
/// An inequality is an equation with a positive slack variable. `slack` holds their masses: each is like a
/// cell with an exponential link and a feature of its own, whose row of the basis follows the others.
inline Solution solve(const Equations& equations, const VectorView& masses, const VectorView& slack,
                      const VectorView& target, const Interrupt& interrupt) {
  // The line search's constants affect only the speed.
  constexpr int most_halvings = 80;
  constexpr double least_gain = 1e-4;
  constexpr double safe_move = 0.5;  // The curvature changes too little in such a step to overshoot.

  const auto& [features, link, basis, start] = equations;
  const auto of_features = basis.topRows(features.size()), of_slack = basis.bottomRows(slack.size());
  assert(basis.rows() == features.size() + slack.size() && basis.cols() == target.size());
  Solution solution{start};
  Vector predictors = features.predictors(start), slacks = slack;
  for (int count = 0; count < tolerance::most_newton_steps; ++count) {
    poll(interrupt);
    const Vector residual =
        of_features.transpose() * features.totals(masses.cwiseProduct(link.means(predictors))) +
        of_slack.transpose() * slacks - target;
    const Matrix gram = features.gram(masses.cwiseProduct(link.slopes(predictors)));
    const Matrix weighted_slack = slacks.asDiagonal() * of_slack;
    Matrix hessian = of_features.transpose() * (gram * of_features) + of_slack.transpose() * weighted_slack;
    hessian.diagonal().array() += tolerance::hessian_ridge * hessian.trace();
    const Vector step = -hessian.ldlt().solve(residual);
    const Vector change = of_features * step, moves = features.predictors(change), growth = of_slack * step;
    const double move = std::max(moves.lpNorm<Eigen::Infinity>(), growth.lpNorm<Eigen::Infinity>());
    if (!(move < tolerance::hopeless_move)) break;
    solution.is_met = residual.norm() <= tolerance::newton_residual * (1 + target.norm());
    solution.is_interior = solution.is_met && move < tolerance::endless_move;
    if (solution.is_met) break;

    const auto objective = [&](double length) {
      return masses.dot(equations.link.integrals(predictors + length * moves)) +
             slacks.dot((length * growth).array().exp().matrix()) - length * target.dot(step);
    };
    double length = 1;
    if (move > safe_move) {
      const double before = objective(0), gain = least_gain * residual.dot(step);
      for (int halvings = 0; halvings < most_halvings && length * move > safe_move; ++halvings) {
        if (objective(length) <= before + length * gain) break;
        length /= 2;
      }
    }
    solution.coefficients += length * change;
    predictors += length * moves;
    slacks.array() *= (length * growth).array().exp();
    if (move < tolerance::final_move) {
      solution.is_met = true;
      solution.is_interior = true;
      break;
    }
  }
  return solution;
}

struct BatchSolution {
  Batches coefficients;  ///< NaN for a draw whose target cannot be met.
  Batches totals;  ///< Of the features, at the last pass over the cells, which may precede the last step.
};

/// Solves for a batch of masses, each near those for which `start` is the solution and the Hessian the
/// identity. `usual_totals` are the indicators' totals there.
///
/// Gradient steps of Barzilai and Borwein's (1988) length then need no Hessian, and each costs one pass
/// over the cells. A draw on which they fail is left to Newton's method.
inline BatchSolution solve_batch(const Equations& equations, const BatchModel& model, const Batches& masses,
                                 const Batches& targets, const VectorView& usual_totals,
                                 const Interrupt& interrupt) {
  const double enough = std::max(tolerance::batch_residual,
                                 tolerance::batch_residual_per_cell * static_cast<double>(masses.cols()));
  constexpr int most_steps = 60;  // These three affect only the speed.
  constexpr double shortest = 0.1, longest = 10.0;

  const auto& [features, link, basis, start] = equations;
  const auto residuals_of = [&](const Batches& totals) -> Batches {
    return (totals.matrix() * equations.basis).array() - targets;
  };
  const auto dots = [](const Batches& a, const Batches& b) -> Batch { return (a * b).rowwise().sum(); };

  BatchSolution solution{start.transpose().replicate(batch_size, 1), {}};
  auto& [coefficients, totals] = solution;
  Batches step, last_residuals;
  Batch last_norms = Batch::Zero();
  double slowest = 0;  // The largest ratio of a residual to the one before it.
  Eigen::Array<bool, batch_size, 1> is_met = last_norms != 0;
  for (int count = 0; count < most_steps; ++count) {
    poll(interrupt);
    totals = model.totals(coefficients, masses);
    const Batches residuals = residuals_of(totals);
    const Batch norms = dots(residuals, residuals).sqrt();
    if (count == 0) {
      // A small category can be far from its usual total. The log of the ratio is the step that corrects it.
      Batches damped = totals;
      for (Index j = 0; j < features.levels; ++j) {
        const Batch total = totals.col(j);
        damped.col(j) = (total > 0).select(usual_totals[j] * (1 + (total / usual_totals[j]).log()), total);
      }
      step = -residuals_of(damped);
    } else {
      const Batches change = residuals - last_residuals;
      Batch lengths = Batch::Ones();
      if (count > 1) lengths = dots(step, change) / dots(change, change);
      lengths = (lengths > 0).select(lengths.max(shortest).min(longest), 1.0);
      slowest = std::max(slowest, is_met.select(0.0, norms / last_norms).maxCoeff<Eigen::PropagateNumbers>());
      step = residuals.colwise() * is_met.select(0.0, -lengths);
    }
    coefficients += (step.matrix() * basis.transpose()).array();
    is_met = is_met || norms * (count > 1 && slowest < tolerance::fast_convergence ? slowest : 1) <= enough;
    if ((is_met || !norms.isFinite()).all()) break;
    last_residuals = residuals;
    last_norms = norms;
  }

  for (int lane = 0; lane < batch_size; ++lane) {
    if (is_met[lane] && coefficients.row(lane).allFinite()) continue;
    const Vector mass = masses.row(lane), target = targets.row(lane);
    const Solution one = solve(equations, mass, Vector(), target, interrupt);
    totals.row(lane) = features.totals(mass.cwiseProduct(link.means(features.predictors(one.coefficients))));
    coefficients.row(lane) = one.coefficients;
    if (!one.is_met) coefficients.row(lane).setConstant(not_a_number);
  }
  return solution;
}

}  // namespace polyakit::detail::survey
