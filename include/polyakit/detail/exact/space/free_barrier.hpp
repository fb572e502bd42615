// Mehrotra's method for free variables. Each keeps its own origin, so a loose bound costs it no digits.
#pragma once

#include <polyakit/detail/exact/guess/double_double.hpp>
#include <polyakit/detail/exact/guess/normal_equations.hpp>

namespace polyakit::detail::exact {

/// The length of each row, when the variables are measured in these units.
inline Vector row_lengths(const MixedRows& W, const Vector& units) {
  Vector lengths(W.rows());
  for (Index k = 0; k < W.dense.rows(); ++k) lengths[W.dense_rows[k]] = W.dense.row(k).cwiseAbs().dot(units);
  for (Index k = 0; k < W.sparse.rows(); ++k)
    lengths[W.sparse_rows[k]] = W.sparse.row(k).cwiseAbs().dot(units);
  return lengths;
}

template <class Real>
struct BarrierPoint {
  VectorOf<Real> x, s, y;
  Real t;
};

/// A path through the points with W x + s + t e = rhs and s > 0, where s and e are 0 on the equalities. It
/// can maximise the depth t, or hold t at 0 and seek the analytic centre or the least cost.
template <class Real>
class FreeBarrier {
 public:
  using Values = VectorOf<Real>;

  FreeBarrier(const ScaledSystem& scaled, Vector units, const Vector& start, Budget& budget)
      : scaled_(scaled),
        normal_(scaled, budget),
        units_(std::move(units)),
        m_(scaled.inequalities()),
        e_(row_lengths(scaled.W, units_).template cast<Real>()),
        cost_(Values::Zero(scaled.cols())),
        at_{start.cast<Real>(), Values(m_), Values::Zero(scaled.rows()), 0} {
    e_.head(scaled.equalities).setZero();
  }

  Vector point() const { return rounded(at_.x); }
  Vector slacks() const { return rounded(at_.s); }
  Vector multipliers() const { return rounded(at_.y); }
  double depth() const { return double(at_.t); }
  double gap() const { return double(at_.s.dot(at_.y.tail(m_))); }
  /// How far rounding has moved the objective, through the rows that x misses.
  double drift() const { return rounded(misses(at_)).cwiseAbs().dot(multipliers().cwiseAbs()); }
  Vector reduced_costs() const { return rounded(cost_ + scaled_.W.template row_sum<Real>(at_.y)); }

  /// Projects x onto the equalities, and starts a search for depth from there. Returns the depth of x.
  double start_deepening() {
    const Vector e = rounded(e_.tail(m_));
    if (scaled_.equalities > 0) {
      set_slacks((rounded(raw_slacks()).cwiseAbs() + e).template cast<Real>());
      factor();
      for (int pass = 0; pass < 2; ++pass) {
        Values r = misses(at_);
        r.tail(m_).setZero();
        at_.x += normal_.solve(r, Values::Zero(scaled_.cols())).first;
      }
    }
    const double found = rounded(raw_slacks()).cwiseQuotient(e).minCoeff();
    at_.t = 2 * std::min(found, 0.0) - 1;
    set_slacks(raw_slacks() - at_.t * e_.tail(m_));
    at_.y /= at_.y.dot(e_);
    deepens_ = true;
    return found;
  }

  const BarrierPoint<Real>& state() const { return at_; }

  /// Goes on with a search for depth that was begun in doubles.
  void resume_deepening(const BarrierPoint<double>& from) {
    at_ = {from.x.cast<Real>(), from.s.cast<Real>(), from.y.cast<Real>(), from.t};
    deepens_ = true;
  }

  /// Starts a search for the least cost from x. Returns whether x is inside the inequalities.
  bool start_minimising(const Vector& cost) {
    if (!start_inside()) return false;
    cost_ = cost.cast<Real>();
    factor();
    // The cost's range over Dikin's ellipsoid sets the first gap.
    at_.y *= sqrt_of(cost_.dot(normal_.solve(Values::Zero(scaled_.rows()), cost_).first));
    return true;
  }

  /// Takes a step, unless rounding has made one impossible.
  bool step() {
    factor();
    Point move = towards(Values::Zero(m_));
    const Values z = at_.y.tail(m_), dz = move.y.tail(m_);
    const double now = gap();
    const double primal = reach(at_.s, move.s, 1), dual = reach(z, dz, 1);
    const double predicted = double((at_.s + Real(primal) * move.s).dot(z + Real(dual) * dz));
    const Real target = std::pow(std::min(predicted / now, 1.0), 3) * now / double(m_);
    // After a very short predictor, the whole second-order term would throw the path far out.
    constexpr double trusted_step = 0.1;
    const Real trust = std::min(1.0, std::min(primal, dual) / trusted_step);
    move = towards(Values::Constant(m_, target) - trust * move.s.cwiseProduct(dz));
    correct(move);
    constexpr double shortest_step = 1e-6;
    return advance(move).maxCoeff() > shortest_step;
  }

  /// A point near the analytic centre, if x is inside the inequalities. The search for depth can go on after
  /// it.
  Vector centre() {
    constexpr int most_steps = 25;
    constexpr double full_step = 0.9;
    const Point before = at_;
    if (start_inside())
      for (int k = 0, full = 0; k < most_steps && full < 2; ++k) {
        factor();
        Point move = towards(Values::Ones(m_));
        correct(move);
        const double length = advance(move).minCoeff();
        if (length == 0) break;
        full += length > full_step;
      }
    deepens_ = true;
    return rounded(std::exchange(at_, before).x);
  }

 private:
  using Point = BarrierPoint<Real>;
  static constexpr double most_depth = 1;  ///< In units.

  static Vector rounded(const Values& v) { return v.template cast<double>(); }
  static Real sqrt_of(Real x) { return std::sqrt(double(x)); }

  /// The step, up to 1, that goes `share` of the way to the boundary.
  static double reach(const Values& v, const Values& move, double share) {
    return share / std::max(share, -rounded(move).cwiseQuotient(rounded(v)).minCoeff());
  }

  Values raw_slacks() const {
    return (scaled_.rhs.cast<Real>() - scaled_.W.template times<Real>(at_.x, scaled_.rows())).tail(m_);
  }

  Values misses(const Point& p) const {
    Values r = scaled_.rhs.cast<Real>() - scaled_.W.template times<Real>(p.x, scaled_.rows()) - p.t * e_;
    r.tail(m_) -= p.s;
    return r;
  }

  void set_slacks(Values s) {
    at_.s = std::move(s);
    at_.y.setZero();
    at_.y.tail(m_) = at_.s.cwiseInverse();
  }

  bool start_inside() {
    deepens_ = false;
    at_.t = 0;
    set_slacks(raw_slacks());
    return (slacks().array() > 0).all();
  }

  void factor() {
    // Each variable is damped as if it had bounds this many times its size away, since it may have none.
    constexpr double far = std::is_same_v<Real, double> ? 1e2 : 1e4;
    const Vector room = far * (point().cwiseAbs() + units_);
    Values weights(scaled_.cols() + m_);
    weights << (room.cwiseAbs2() * (double(m_) / gap())).template cast<Real>(),
        at_.s.cwiseQuotient(at_.y.tail(m_));
    normal_.factor(weights);
    if (deepens_) std::tie(x_by_t_, y_by_t_) = normal_.solve(-e_, Values::Zero(scaled_.cols()));
  }

  /// Newton's move towards these products of slacks and multipliers.
  Point towards(const Values& products) const {
    Point move{Values::Zero(scaled_.cols()), products.cwiseQuotient(at_.y.tail(m_)) - at_.s,
               Values::Zero(scaled_.rows()), 0};
    correct(move);
    return move;
  }

  /// Makes the move end on the equations, without changing those products to first order.
  void correct(Point& move) const {
    const Point end{at_.x + move.x, at_.s + move.s, at_.y + move.y, at_.t + move.t};
    auto [x, y] = normal_.solve(misses(end), -cost_ - scaled_.W.template row_sum<Real>(end.y));
    if (deepens_) {
      // The depth has a barrier of its own, since in an unbounded set it may have no limit.
      const double room = most_depth - depth(), push = gap() / double(m_) / room;
      const Real rise =
          (1 - e_.dot(end.y + y) - push * (1 + move.t / room)) / (e_.dot(y_by_t_) + push / room);
      x += rise * x_by_t_;
      y += rise * y_by_t_;
      move.t += rise;
    }
    move.x += x;
    move.y += y;
    move.s -= at_.s.cwiseProduct(y.tail(m_)).cwiseQuotient(at_.y.tail(m_));
  }

  /// Returns the lengths of the primal and the dual step, which are 0 if the move is not finite.
  Eigen::Array2d advance(const Point& move) {
    constexpr double share_to_boundary = 0.95;
    if (!std::isfinite(double(move.x.sum() + move.s.sum() + move.y.sum() + move.t))) return {0, 0};
    const double to_most_depth = share_to_boundary * (most_depth - depth()) / std::max(double(move.t), 0.0);
    const double primal = std::min(reach(at_.s, move.s, share_to_boundary), std::abs(to_most_depth)),
                 dual = reach(at_.y.tail(m_), move.y.tail(m_), share_to_boundary);
    at_.x += Real(primal) * move.x;
    at_.s += Real(primal) * move.s;
    at_.t += primal * move.t;
    at_.y += Real(dual) * move.y;
    return {primal, dual};
  }

  const ScaledSystem& scaled_;
  NormalEquationsOf<Real> normal_;
  const Vector units_;
  const Index m_;
  Values e_, cost_, x_by_t_, y_by_t_;
  Point at_;
  bool deepens_ = false;
};

}  // namespace polyakit::detail::exact
