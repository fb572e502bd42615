// A central point, and the scale of each variable there. Kernels are exact for any centre: it sets their
// speed.
#pragma once

#include <polyakit/detail/sample/projection/projector.hpp>

namespace polyakit::detail::sampling {

struct Centre {
  Vector x;
  Vector rate;          ///< The gradient of the barrier, within the span of the rows.
  Projector projector;  ///< Its `spread` is the barrier's curvature to the power -1/2.
  Vector leverage;      ///< The projector's.
  /// Only with factors: a basis of the moves, in which the curvature is the identity.
  Matrix axes{};
  bool has_converged = true;
};

class CentreSearch {
 public:
  CentreSearch(const StandardForm& form, double least_weight, const Vector& cost)
      : form_(form), x_(form.interior), cost_(cost.size() > 0 ? cost : Vector::Zero(form.size())) {
    for (Index i = 0; i < form.size(); ++i) {
      const bool raised = form.lower[i] > 0;
      if (!raised || form.alpha[i] > 1)
        terms_.push_back({i, 0, 1, std::max(form.alpha[i] - raised, least_weight)});
      if (raised) terms_.push_back({i, form.lower[i], 1, 1});
      if (form.upper[i] < infinity) terms_.push_back({i, form.upper[i], -1, 1});
    }
  }

  Centre run(const Interrupt& interrupt) {
    constexpr double close_enough = 0.02, floor_shrinkage = 8;
    constexpr int most_iterations = 300;
    // Unequal weights would jam the steps against a bound, so all start large, and the small ones shrink.
    double floor = 0, least = infinity;
    for (const Term& term : terms_) {
      floor = std::max(floor, term.weight);
      least = std::min(least, term.weight);
    }
    for (Term& term : terms_) term.dual = floor / distance(term);
    Projector::Workspace work(form_);
    Vector force(form_.size()), step(form_.size()), correction(form_.size());
    for (int iteration = 0;; ++iteration) {
      poll(interrupt);
      Projector projector(form_, linearise(floor, force), interrupt);
      step = force = force.cwiseProduct(projector.spread);
      projector.project(step, work);
      projector.project(step, work);  // The force can be 1e8 times its projection.
      projector.correction(form_, x_, correction, work);
      const Vector rate = (force - step).cwiseQuotient(projector.spread);
      const double change = advance((step + correction).cwiseProduct(projector.spread), floor);
      if ((floor <= least && change < close_enough) || iteration == most_iterations) {
        Vector leverage = projector.leverage();
        return {x_, rate, std::move(projector), std::move(leverage), {}, iteration < most_iterations};
      }
      if (change < 1) floor = std::max(least, floor / floor_shrinkage);
    }
  }

 private:
  /// weight * log(sign * (x[index] - bound))
  struct Term {
    Index index;
    double bound, sign, weight, dual = 0;
  };

  double distance(const Term& term) const { return term.sign * (x_[term.index] - term.bound); }

  /// Sets the gradient, and returns the spread.
  Vector linearise(double floor, Vector& gradient) const {
    Vector curvature = Vector::Zero(form_.size());
    gradient = -cost_;
    for (const Term& term : terms_) {
      curvature[term.index] += term.dual / distance(term);
      gradient[term.index] += term.sign * std::max(term.weight, floor) / distance(term);
    }
    return curvature.cwiseInverse().cwiseSqrt();
  }

  /// Takes as much of the step as stays inside, and returns the largest relative change that it asked for.
  double advance(const Vector& step, double floor) {
    const auto primal_growth = [&](const Term& term) {
      return term.sign * step[term.index] / distance(term);
    };
    const auto dual_growth = [&](const Term& term) {
      return std::max(term.weight, floor) / (distance(term) * term.dual) - 1 - primal_growth(term);
    };
    constexpr double share = 0.9;  // Of the way to the boundary.
    double primal_fall = share, dual_fall = share, change = 0;
    for (const Term& term : terms_) {
      const double primal = primal_growth(term), dual = dual_growth(term);
      primal_fall = std::max(primal_fall, -primal);
      dual_fall = std::max(dual_fall, -dual);
      change = std::max({change, std::abs(primal), std::abs(dual)});
    }
    for (Term& term : terms_) term.dual *= 1 + share / dual_fall * dual_growth(term);
    x_ += share / primal_fall * step;
    return change;
  }

  const StandardForm& form_;
  Vector x_, cost_;
  std::vector<Term> terms_;
};

/// Maximises sum alpha log x, plus the log of the distance to each bound, by primal-dual Newton steps. No
/// alpha counts for less than `least_weight`. If `cost` is given, cost . x is taken off too.
inline Centre find_centre(const StandardForm& form, double least_weight, const Interrupt& interrupt,
                          const Vector& cost = {}) {
  return CentreSearch(form, least_weight, cost).run(interrupt);
}

}  // namespace polyakit::detail::sampling
