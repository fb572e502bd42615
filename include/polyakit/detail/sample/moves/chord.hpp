// The target on one chord, as a function of s, the log odds of the place on it.
// In s a pole at an end is a long flat tail, whose mass can be weighed against the peak's.
#pragma once

#include <polyakit/detail/sample/moves/log_tableau.hpp>
#include <polyakit/detail/simd.hpp>

namespace polyakit::detail::sampling {

/// The density prod x^power exp(-rate x), at a point of the plain form.
struct ConditionalTarget {
  Vector x, power, rate;
  LogTableau* tableau = nullptr;  ///< If set, it holds the logs of x, and they are kept up to date.
};

class Chord {
 public:
  struct Peak {
    double place, width;
  };

  explicit Chord(Index size) : indices_(size) {
    for (Vector* vector : {&slopes_, &at_[0], &at_[1], &powers_, &values_, &logs_})
      vector->resize(size + lane_count);
    for (auto& list : faint_) list.resize(size);  // Unlike a reserve, a copy keeps this room.
  }

  /// Finds the ends of the line through `target.x`. Returns false if it is too short for doubles.
  bool pass_through(const ConditionalTarget& target, const Vector& direction) {
    constexpr double shortest = 1e-200;
    double reach[2] = {infinity, infinity}, rate = 0;
    Index last[2] = {-1, -1};
    count_ = 0;
    for (Index i = 0; i < direction.size(); ++i) {
      if (direction[i] == 0) continue;
      const int end = direction[i] < 0;
      if (const double room = target.x[i] / std::abs(direction[i]); room < reach[end]) {
        reach[end] = room;
        last[end] = count_;
      }
      rate += target.rate[i] * direction[i];
      slopes_[count_] = direction[i];
      powers_[count_] = target.power[i];
      indices_[count_++] = i;
    }
    const double length = reach[0] + reach[1];
    if (!(length > shortest && length < infinity)) return false;
    rate_ = rate * length;
    for (Index m = 0; m < count_; ++m) {
      at_[0][m] = std::max(target.x[indices_[m]] - reach[0] * slopes_[m], 0.0);
      at_[1][m] = std::max(target.x[indices_[m]] + reach[1] * slopes_[m], 0.0);
    }
    store(&at_[0][count_], broadcast(1));
    store(&at_[1][count_], broadcast(1));
    store(&powers_[count_], Lanes{});
    place = follow_in_logs(target, 0, last[0]) - follow_in_logs(target, 1, last[1]);
    work += 120 + 2 * double(direction.size()) + 4 * double(count_);
    return true;
  }

  /// Also leaves the point ready for `value` and `commit`.
  double log_density(double s) {
    const double odds = from_log(-std::abs(s)), nearer = -std::log1p(odds);
    const double log_weight[2] = {nearer - std::max(s, 0.0), nearer + std::min(s, 0.0)};
    const double weight[2] = {(s > 0 ? odds : 1) / (1 + odds), (s > 0 ? 1 : odds) / (1 + odds)};
    for (Index m = 0; m < count_; m += lane_count) {
      const Lanes values = weight[0] * load(&at_[0][m]) + weight[1] * load(&at_[1][m]);
      store(&values_[m], values);
      store(&logs_[m], log(max(values, broadcast(tiny))));
    }
    for (int end : {0, 1})
      for (const auto& [m, here, there] : faint_[end])
        logs_[m] = log_sum(here + log_weight[end], there + log_weight[1 - end]);
    work += 50 + 3 * double(count_);
    return powers_.head(count_).dot(logs_.head(count_)) - rate_ * weight[1] + log_weight[0] + log_weight[1];
  }

  /// The mode and the standard deviation in s that the density would have without its poles.
  /// They depend on the chord alone, and not on the place on it.
  Peak peak() {
    constexpr int most_steps = 30;
    constexpr double close_enough = 0.3;  // Standard deviations.
    double odds = 1, width = 1;
    for (int step = 0; step < most_steps; ++step) {
      const double back = 1 / (1 + odds), ahead = odds * back;
      Lanes slopes{}, curvatures{};
      for (Index m = 0; m < count_; m += lane_count) {
        const Lanes low = load(&at_[0][m]), high = load(&at_[1][m]), power = max(load(&powers_[m]), Lanes{});
        const Lanes growth = back * ahead * (high - low) / (back * low + ahead * high);
        slopes += power * growth;
        curvatures += power * growth * growth;
      }
      double slope = back - ahead - rate_ * back * ahead, curvature = back * back + ahead * ahead;
      for (int lane = 0; lane < lane_count; ++lane) {
        slope += slopes[lane];
        curvature += curvatures[lane];
      }
      width = 1 / std::sqrt(curvature);
      // Newton's step, in a form that is exact for an exponential density.
      odds = slope > 0 ? odds * (1 + slope / curvature) : odds / (1 - slope / curvature);
      work += 30 + double(count_);
      if (std::abs(slope) * width < close_enough) break;
    }
    return {std::log(odds), width};
  }

  /// The rate at which the log density falls towards an end, beyond the place s.
  double tail_rate(int end, double s) const {
    double rate = 1;
    for (const auto& [m, here, there] : faint_[end])
      if (here - there < (end == 0 ? s : -s)) rate += powers_[m];
    return rate;
  }

  /// Variable i's value at the last place whose density was asked for.
  double value(const ConditionalTarget& target, Index i) const {
    const auto found = std::lower_bound(indices_.begin(), indices_.begin() + count_, i);
    return found != indices_.begin() + count_ && *found == i ? values_[found - indices_.begin()]
                                                             : target.x[i];
  }

  /// Moves to that place.
  void commit(ConditionalTarget& target) {
    for (const auto& list : faint_)
      for (const Faint& faint : list) values_[faint.member] = from_log(logs_[faint.member]);
    for (Index m = 0; m < count_; ++m) {
      target.x[indices_[m]] = values_[m];
      if (target.tableau) target.tableau->logs[indices_[m]] = logs_[m];
    }
    if (target.tableau) target.tableau->is_stale = true;
  }

  double place = 0;  ///< The s of the point that the chord was passed through.
  double work = 0;

 private:
  /// A member that all but vanishes at one end, with its logs there and at the other.
  struct Faint {
    Index member;
    double here, there;
  };

  /// Lists the members that are faint at an end, where `last` vanishes as far as doubles can tell. Returns
  /// the log of the share of the chord between that end and the point.
  double follow_in_logs(const ConditionalTarget& target, int end, Index last) {
    constexpr double vanishing_share = 1e-6;
    std::vector<Faint>& faint = faint_[end];
    faint.clear();
    at_[end][last] = 0;
    for (Index m = 0; m < count_; ++m)
      if (at_[end][m] < vanishing_share * at_[1 - end][m]) faint.push_back({m, 0, std::log(at_[1 - end][m])});
    const auto value_where = [&](Index m, Index vanishing) -> Scaled {
      if (m == vanishing) return {0, 0};
      if (!target.tableau) return {at_[end][m], 0};
      return target.tableau->difference(indices_[m], slopes_[m] / slopes_[vanishing], indices_[vanishing]);
    };
    for (const Faint& other : faint)
      if (value_where(other.member, last).mantissa < 0) last = other.member;
    double whole = 0;
    for (auto& [m, here, there] : faint) {
      here = value_where(m, last).log();
      if (m == last) whole = there;
    }
    // Without logs, a value that has underflowed lies far out in a tail, where every place weighs alike.
    const Index i = indices_[last];
    return (target.tableau ? target.tableau->logs[i] : std::log(std::max(target.x[i], underflowed))) - whole;
  }

  Indices indices_;  ///< Of the members: the variables that move.
  Index count_ = 0;
  Vector slopes_, at_[2], powers_, values_, logs_;
  std::vector<Faint> faint_[2];
  double rate_ = 0;
};

}  // namespace polyakit::detail::sampling
