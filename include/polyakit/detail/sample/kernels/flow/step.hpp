// The step x = y - s v(y) that takes a draw y of the laws onto the rows, for one proposal in each lane. The
// push s is a combination theta of the rows, so one linear system gives it. docs/methods.md has the weight.
#pragma once

#include <memory>

#include <polyakit/detail/sample/kernels/flow/laws.hpp>
#include <polyakit/detail/sample/kernels/tilt/arrow_matrix.hpp>

namespace polyakit::detail::sampling {

class FlowStep {
 public:
  explicit FlowStep(std::shared_ptr<const FlowLaws> laws)
      : points(laws->size()),
        laws_(std::move(laws)),
        groups_(Index(laws_->groups.size())),
        hessian_(groups_, laws_->rows(), laws_->rows()),
        theta_(groups_ + laws_->rows()),
        velocities_(points.size()),
        pushes_(points.size()) {}

  const FlowLaws& laws() const { return *laws_; }

  /// Draws `points` from the laws. Returns the lanes that it filled.
  LaneMask draw(LaneEngine& engine) {
    const FlowLaws& laws = *laws_;
    LaneMask is_filled = ~LaneMask{};
    for (const Group& group : laws.groups) {
      if (group.is_simplex)
        is_filled &= draw_tilted_dirichlet(engine, group.of(laws.alpha), group.of(laws.rate), group.share,
                                           &points[group.begin], &pushes_[group.begin], work);
      for (Index c = group.begin; c < group.end && !group.is_simplex; ++c)
        if (!laws.samplers[c].draw(engine, points[c], work)) return LaneMask{};
      if (!any(is_filled)) break;
    }
    return is_filled;
  }

  /// Sets `points` to the draws that the step takes to x, each under its own theta from the target.
  void draw_behind(const Vector& x, LaneEngine& engine) {
    const FlowLaws& laws = *laws_;
    for (Lanes& entry : theta_) entry = engine.normal();
    for (Index h = 0; h < groups_; ++h) theta_[h] *= has_own_theta(h) ? 1 / laws.groups[h].spread : 0;
    find_pushes();
    work += 100 * double(laws.size());
    for (const Group& group : laws.groups) {
      if (!group.is_simplex) {
        for (Index c = group.begin; c < group.end; ++c) points[c] = invert(c, x[c]);
        continue;
      }
      const auto amounts = group.of(x).array() * group.of(laws.rate).array();
      for (int lane = 0; lane < lane_count; ++lane) {
        const auto rates = group.of(laws.rate).array() - group.of_lane(pushes_, lane);
        group.of_lane(points, lane) = amounts / (rates + balancing_shift(amounts, rates, group.share));
      }
    }
  }

  /// Moves `points` onto the rows. Returns the log of the importance weight, or NaN where there is no
  /// proposal.
  Lanes take() {
    solve();
    find_pushes();
    Lanes log_weight = -hessian_.log_determinant();
    for (Index k = 0; k < Index(theta_.size()); ++k) {
      const double spread = k >= groups_ ? 1 : has_own_theta(k) ? laws_->groups[k].spread : 0;
      log_weight -= spread * spread / 2 * theta_[k] * theta_[k];
    }
    for (const Group& group : laws_->groups)
      log_weight += group.is_simplex ? move_simplex(group) : move_each(group);
    const double rows = double(laws_->rows());
    work += 200 + double(laws_->size()) * (20 + rows * (1.5 + 0.15 * rows)) +
            double(groups_) * (30 + 0.4 * rows * rows);
    return log_weight;
  }

  LaneVector points;  ///< By column.
  double work = 0;

 private:
  using Group = FlowLaws::Group;
  /// Columns are taken this many at a time, to stay in the first-level cache.
  static constexpr Index block_size = 64;

  /// A simplex's entry of theta only keeps its sum, and the slacks have none.
  bool has_own_theta(Index h) const { return h + 1 < groups_ && !laws_->groups[h].is_simplex; }

  void solve() {
    const FlowLaws& laws = *laws_;
    hessian_.set_zero();
    std::fill(theta_.begin(), theta_.end(), Lanes{});
    for (Index h = 0; h < groups_; ++h) {
      const Group& group = laws.groups[h];
      Lanes excess{}, total{};
      for (Index c = group.begin; c < group.end; ++c) {
        total += velocities_[c] =
            group.is_simplex ? points[c] * (1 / laws.rate[c])
                             : laws.velocities[c](points[c] - laws.lower[c], laws.upper[c] - points[c]).first;
        excess += pushes_[c] = points[c] - laws.middle[c];
      }
      const bool is_stratum = h + 1 < groups_;
      theta_[h] = is_stratum ? excess : Lanes{};
      hessian_.diagonal[h] = is_stratum ? total : broadcast(1);
      for (Index k = 0; k < laws.rows() && is_stratum; ++k)
        hessian_.cross(h)[k] =
            dot(&laws.coefficients(group.begin, k), &velocities_[group.begin], group.end - group.begin);
    }
    for (Index first = 0; first < laws.size(); first += block_size) {
      const Index count = std::min(block_size, laws.size() - first);
      Lanes weighted[block_size];
      for (Index j = 0; j < laws.rows(); ++j) {
        const double* row = &laws.coefficients(first, j);
        theta_[groups_ + j] += dot(row, &pushes_[first], count);
        for (Index i = 0; i < count; ++i) weighted[i] = row[i] * velocities_[first + i];
        for (Index k = 0; k <= j; ++k)
          hessian_.dense(j)[k] += dot(&laws.coefficients(first, k), weighted, count);
      }
    }
    hessian_.factor();
    hessian_.solve_in_place(theta_.data());
  }

  void find_pushes() {
    const FlowLaws& laws = *laws_;
    for (Index h = 0; h < groups_; ++h)
      for (Index c = laws.groups[h].begin; c < laws.groups[h].end; ++c) {
        Lanes push = theta_[h];
        for (Index k = 0; k < laws.rows(); ++k) push += laws.coefficients(c, k) * theta_[groups_ + k];
        pushes_[c] = push;
      }
  }

  /// These two return their group's part of the log weight.
  Lanes move_each(const Group& group) {
    const FlowLaws& laws = *laws_;
    Lanes sum{};
    LaneMask is_valid = ~LaneMask{};
    for (Index c = group.begin; c < group.end; ++c) {
      const Lanes y = points[c], push = pushes_[c];
      const auto [velocity, slope] = laws.velocities[c](y - laws.lower[c], laws.upper[c] - y);
      const Lanes x = points[c] = y - push * velocity;
      is_valid &= (x > laws.lower[c]) & (x < laws.upper[c]) & (push > laws.least_push[c]) &
                  (push < laws.most_push[c]);
      sum += log(1 - push * slope) + laws.rate[c] * push * velocity;
      if (laws.alpha[c] != 1) sum += (laws.alpha[c] - 1) * log(x / y);
    }
    return is_valid ? sum : broadcast(NAN);
  }

  Lanes move_simplex(const Group& group) {
    const FlowLaws& laws = *laws_;
    // The limit is on differences of pushes, which depend on the rows' theta alone.
    Lanes sum{}, response{}, least_push = broadcast(infinity);
    for (Index c = group.begin; c < group.end; ++c) least_push = min(least_push, pushes_[c]);
    LaneMask is_valid = ~LaneMask{};
    for (Index c = group.begin; c < group.end; ++c) {
      const Lanes stretch = 1 - pushes_[c] * (1 / laws.rate[c]);
      is_valid &= (stretch > 0) & (pushes_[c] - least_push < laws.most_push[c]);
      sum += laws.alpha[c] * log(stretch) + pushes_[c] * points[c];
      response += velocities_[c] / stretch;
      points[c] *= stretch;
    }
    return is_valid ? sum + log(response) : broadcast(NAN);
  }

  /// The map is convex or concave, and fixes both bounds, so just one y between them goes to x. Newton's
  /// steps close in on it from the bound that the push points away from.
  Lanes invert(Index c, double x) const {
    constexpr int most_steps = 60;
    constexpr double rounding = 1e-14;
    const FlowLaws& laws = *laws_;
    const Lanes push = pushes_[c];
    const double width = laws.upper[c] - laws.lower[c], wanted = x - laws.lower[c];
    Lanes below = push > 0 ? broadcast(width) : Lanes{};
    for (int step = 0; step < most_steps; ++step) {
      const auto [velocity, slope] = laws.velocities[c](below, width - below);
      const Lanes next = (wanted + push * (velocity - below * slope)) / (1 - push * slope);
      if (!any(abs(next - std::exchange(below, next)) > rounding * next)) break;
    }
    return laws.lower[c] + below;
  }

  std::shared_ptr<const FlowLaws> laws_;
  Index groups_;
  ArrowMatrix hessian_;
  LaneVector theta_;  ///< An entry for each group, and then for each row.
  LaneVector velocities_, pushes_;
};

}  // namespace polyakit::detail::sampling
