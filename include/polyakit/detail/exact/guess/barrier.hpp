// Mehrotra's predictor-corrector method (SIAM J. Optim. 2, 1992) for linear programs in standard form.
#pragma once

#include <polyakit/detail/exact/guess/normal_equations.hpp>

namespace polyakit::detail::exact {

/// Maximises `t - cost u` subject to `M u + t g = rhs` and `u >= 0`. Either g or the cost is empty.
/// The dual has `z = M' y + cost >= 0` and `g y = 1`.
class Barrier {
 public:
  /// Starts from a feasible u > 0 and t.
  Barrier(const ScaledSystem& scaled, Vector g, Vector cost, Vector u0, double t0, Budget& budget)
      : u(std::move(u0)),
        t(t0),
        scaled_(scaled),
        normal_(scaled, budget),
        g_(std::move(g)),
        cost_(std::move(cost)),
        rhs_(scaled.rhs) {
    const Index n = scaled.cols(), slacks = scaled.inequalities();
    assert(u.size() == n + slacks && (g_.size() == 0) != (cost_.size() == 0));
    y.setZero(scaled.rows());
    y.tail(slacks) = u.head(n).mean() * u.tail(slacks).cwiseInverse();
    z = reduced_costs();
    const double least = z.head(n).minCoeff();
    y[0] = std::max(1.0, z.head(n).maxCoeff() - least) - least;
    z.head(n).array() += y[0];
    if (g_.size() == 0) return;
    const double total = g_.dot(y);
    y /= total;
    z /= total;
  }

  Vector u;
  double t;
  Vector y, z;

  /// The duality gap: how far the objective may be from its optimum.
  double gap() const { return u.dot(z); }
  Vector reduced_costs() const {
    return cost_.size() ? standard_row_sum(scaled_, y) + cost_ : standard_row_sum(scaled_, y);
  }

  Vector point() const { return origin_.size() ? origin_ + u : u; }

  /// Moves the origin up to the large entries of u, so that none is far above the gap in units of e.
  /// That keeps the normal equations well conditioned, but confines the search to the neighbourhood.
  void move_origin(const Vector& e) {
    constexpr double far_above = 1e6, left_above = 1e4;
    const double scale = std::max(gap(), std::abs(t)), mean = gap() / u.size();
    if (u.cwiseQuotient(e).maxCoeff() < far_above * scale) return;
    const Vector whole = point();
    u = whole.cwiseMin(left_above * scale * e);
    origin_ = whole - u;
    z = (origin_.array() > 0).select(mean * u.cwiseInverse(), z);
    rhs_ = scaled_.rhs - standard_product(scaled_, origin_);
  }

  /// Takes a step, unless rounding has made one impossible.
  bool step() {
    constexpr double share_to_boundary = 0.99, shortest_step = 1e-6;
    constexpr double small_gap = 1e-3;  // Below it, rounding calls for a second correction.
    weights_ = u.cwiseQuotient(z);
    normal_.factor(weights_);
    if (g_.size()) along_g_ = normal_.solve(g_);
    Move move{-u, reduced_costs() - z, Vector::Zero(y.size()), 0};
    move.u -= weights_.cwiseProduct(move.z);
    correct(move);

    // The corrector adds centring and the second-order term to the predictor.
    const double now = gap();
    const double predicted =
        (u + step_length(u, move.u, 1) * move.u).dot(z + step_length(z, move.z, 1) * move.z);
    const double target = std::pow(predicted / now, 3) * now / u.size();
    move.u.array() += (target - move.u.array() * move.z.array()) / z.array();
    correct(move);
    if (now < small_gap) correct(move);
    if (!std::isfinite(move.u.sum() + move.z.sum() + move.y.sum() + move.t)) return false;

    const double primal = step_length(u, move.u, share_to_boundary),
                 dual = step_length(z, move.z, share_to_boundary);
    u += primal * move.u;
    t += primal * move.t;
    y += dual * move.y;
    z += dual * move.z;
    return std::max(primal, dual) > shortest_step;
  }

 private:
  struct Move {
    Vector u, z, y;
    double t;
  };

  /// The step, up to 1, that goes `share` of the way to the boundary.
  static double step_length(const Vector& x, const Vector& move, double share) {
    return share / std::max(share, -move.cwiseQuotient(x).minCoeff());
  }

  /// Makes the move end on the equations, without changing its products with u and z to first order.
  void correct(Move& move) const {
    Vector excess = standard_product(scaled_, u + move.u) - rhs_;
    if (g_.size()) excess += (t + move.t) * g_;
    Vector change = normal_.solve(excess);
    if (g_.size()) {
      const double rise = (1 - g_.dot(y + move.y + change)) / g_.dot(along_g_);
      change += rise * along_g_;
      move.t += rise;
    }
    const Vector sum = standard_row_sum(scaled_, change);
    move.y += change;
    move.z += sum;
    move.u -= weights_.cwiseProduct(sum);
  }

  const ScaledSystem& scaled_;
  NormalEquations normal_;
  Vector g_, cost_, rhs_, origin_, weights_, along_g_;
};

}  // namespace polyakit::detail::exact
