// The laws that the flow kernel draws from: the target without its rows, tilted until its mean meets them.
#pragma once

#include <polyakit/detail/sample/kernels/flow/tilted_dirichlet.hpp>
#include <polyakit/detail/sample/kernels/flow/truncated_gamma.hpp>
#include <polyakit/detail/sample/problem/centre.hpp>

namespace polyakit::detail::sampling {

/// It has a column for each variable of a form, in the order of the strata.
class FlowLaws {
 public:
  /// The columns of one stratum or, last of all, the slacks.
  struct Group {
    Index begin, end;
    double share;
    bool is_simplex;    ///< It has no bounds, and is drawn with its sum. Other columns are drawn one by one.
    double spread = 1;  ///< The standard deviation of its sum, if the columns are drawn one by one.

    template <class AnyVector>
    auto of(AnyVector& vector) const {
      return vector.segment(begin, end - begin);
    }
    auto of_lane(LaneVector& lanes, int lane) const {
      return Eigen::ArrayXd::Map(reinterpret_cast<double*>(&lanes[begin]) + lane, end - begin,
                                 Eigen::InnerStride<lane_count>());
    }
  };

  FlowLaws(const StandardForm& form, const Centre& centre, const Interrupt& interrupt) {
    lay_out(form);
    rate = centre.rate(variable);
    const RowBasis rows = match_means(form, interrupt);
    coefficients = spread_.cwiseInverse().asDiagonal() * rows.basis(variable, Eigen::indexing::all);
    middle = centre.x(variable);
    velocities.resize(variable.size());
    samplers.resize(variable.size());
    Vector slope_at_lower = rate.cwiseInverse();  // Of the velocity.
    Vector leverage = rows.basis(variable, Eigen::indexing::all).rowwise().squaredNorm();
    const Vector in_stratum = rows.stratum_part(variable).cwiseAbs2();
    for (Group& group : groups) {
      if (group.is_simplex || group.begin == group.end) continue;
      group.spread = group.of(spread_).norm();
      group.of(leverage) += group.of(in_stratum);
      poll(interrupt);
      for (Index c = group.begin; c < group.end; ++c) {
        velocities[c] = Velocity(Quadrature(law(c)));
        samplers[c] = {law(c), mean_[c]};
        slope_at_lower[c] = velocities[c].slope_at_lower();
        is_usable &= velocities[c].is_sound();
      }
    }
    limit_pushes(slope_at_lower);
    has_levers = (alpha.array() <= greatest_lever_alpha && leverage.array() > least_lever_leverage).any();
  }

  Index size() const { return alpha.size(); }
  Index rows() const { return coefficients.cols(); }

  Indices variable;
  std::vector<Group> groups;
  Vector alpha, lower, upper;  ///< Every upper bound is finite.
  Vector rate;                 ///< A combination of the rows, so `rate . x` is the same all over the set.
  /// The rows other than strata, a column each. Under these laws they and the strata are uncorrelated, and
  /// they have unit variances.
  Matrix coefficients;
  Vector middle;  ///< A point that meets the rows.
  Vector least_push, most_push;
  std::vector<Velocity> velocities;
  std::vector<TruncatedGammaSampler> samplers;
  bool is_usable = false;
  bool has_levers = false;  ///< A simplex's own sum does not count towards that.

 private:
  TruncatedGamma law(Index c) const { return {alpha[c], rate[c], lower[c], upper[c]}; }

  void lay_out(const StandardForm& form) {
    Vector highest = form.upper;
    for (const Indices& members : form.members()) {
      const double share = form.share[Index(groups.size())];
      const Index begin = Index(variable.size());
      variable.insert(variable.end(), members.begin(), members.end());
      groups.push_back(
          {begin, Index(variable.size()), share,
           std::none_of(members.begin(), members.end(), [&](Index i) { return form.is_bounded(i); })});
      for (Index i : members) highest[i] = std::min(highest[i], share);
    }
    groups.push_back({form.weights(), form.size(), 0, false});
    const Vector ceilings =
        form.rhs.tail(form.slacks()).cwiseAbs() + form.A_ub.cwiseAbs() * highest.head(form.weights());
    highest.tail(form.slacks()) = highest.tail(form.slacks()).cwiseMin(ceilings);
    for (Index i = form.weights(); i < form.size(); ++i) variable.push_back(i);
    alpha = form.alpha(variable);
    lower = form.lower(variable);
    upper = highest(variable);
    mean_ = spread_ = Vector(size());
  }

  /// Newton's method on the rates. Returns the rows' basis in the scale of the last laws.
  RowBasis match_means(const StandardForm& form, const Interrupt& interrupt) {
    constexpr int most_iterations = 30;
    constexpr double close_enough = 0.03, longest_step = 0.7;  // In standard deviations.
    Projection::Workspace work(form);
    Vector spread(size()), mean(size()), step(size());
    for (int iteration = 1;; ++iteration) {
      poll(interrupt);
      find_moments();
      spread(variable) = spread_;
      mean(variable) = mean_;
      RowBasis basis(form, spread, interrupt);
      form.write_residual(mean, work.residual);
      basis.make_up(step, work);
      is_usable = step.norm() < close_enough;
      if (is_usable || iteration == most_iterations) return basis;
      step /= std::max(step.cwiseAbs().maxCoeff() / longest_step, 1.0);
      rate -= step(variable).cwiseQuotient(spread_);
    }
  }

  /// A push that moves a variable far, or all but flattens a pole, would give the weights a long tail.
  void limit_pushes(const Vector& slope_at_lower) {
    constexpr double furthest = 0.8;  // In standard deviations.
    constexpr double most_pole_shrinkage = 0.9;
    least_push = -furthest / spread_.array();
    most_push = -least_push;
    for (Index c = 0; c < size(); ++c)
      if (alpha[c] < 1 && lower[c] == 0)
        most_push[c] = std::min(most_push[c], most_pole_shrinkage / slope_at_lower[c]);
  }

  void find_moments() {
    for (const Group& group : groups) {
      if (group.is_simplex) {
        group.of(rate).array() +=
            balancing_shift(group.of(alpha).array(), group.of(rate).array(), group.share);
        approximate_moments(group.of(alpha), group.of(rate), group.of(mean_), group.of(spread_));
        continue;
      }
      for (Index c = group.begin; c < group.end; ++c) {
        const Quadrature rule(law(c));
        mean_[c] = rule.mean;
        spread_[c] = rule.variance;
      }
    }
    spread_ = spread_.cwiseSqrt();
  }

  Vector mean_, spread_;
};

}  // namespace polyakit::detail::sampling
