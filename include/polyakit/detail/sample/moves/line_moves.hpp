// Hit-and-run along one sparse direction.
#pragma once

#include <polyakit/detail/sample/moves/slice.hpp>
#include <polyakit/detail/sample/problem/standard_form.hpp>

namespace polyakit::detail::sampling {

/// The variables that a direction moves.
struct Line {
  struct Entry {
    Index index;
    double slope, inverse;
  };
  const Entry *first, *last;
  const Entry* begin() const { return first; }
  const Entry* end() const { return last; }
};

/// Keeps the density prod x^(alpha - 1) within the form's bounds. It only points to its arguments.
class LineMoves {
 public:
  static constexpr double least_sliced_alpha = 0.5;  ///< Slice sampling is slow beside a steeper pole.

  LineMoves(const StandardForm& form, const Vector& alpha)
      : alpha_(alpha.data()), lower_(form.lower.data()), upper_(form.upper.data()) {}

  /// For a line on which every alpha is 1.
  void move_uniformly(Line line, double* x, Engine& rng) const {
    double low = -infinity, high = infinity;
    for (const Entry& entry : line) {
      const auto [behind, ahead] = reach(entry, x);
      low = std::max(low, behind);
      high = std::min(high, ahead);
    }
    shift(line, low + (high - low) * uniform(rng), x);
  }

  void move(Line line, double* x, Engine& rng) {
    End low{-infinity}, high{infinity};
    for (const Entry& entry : line) {
      const auto [behind, ahead] = reach(entry, x);
      if (behind > low.t) low = {behind, &entry};
      if (ahead < high.t) high = {ahead, &entry};
    }
    if (!(high.t - low.t > least_testable)) return;
    low.is_zero = low.entry->slope > 0 && lower_[low.entry->index] == 0;
    high.is_zero = high.entry->slope < 0 && lower_[high.entry->index] == 0;
    for (End* end : {&low, &high})
      if (end->is_zero) end->alpha = alpha_[end->entry->index];

    if (low.is_zero && high.is_zero && line.last - line.first == 2)
      return move_by_beta(line, low, high, x, rng);
    if (std::min(low.alpha, high.alpha) < least_sliced_alpha) {
      // A large alpha is left to the test, where the other factors may cancel its pull.
      for (End* end : {&low, &high})
        if (end->alpha > 1) *end = {end->t, end->entry};
      return move_by_beta(line, low, high, x, rng);
    }
    shift(line, slice_step(rng, low.t, high.t, [&](double t) { return log_ratio(line, t, x); }), x);
  }

  double work = 0;

 private:
  using Entry = Line::Entry;

  /// Where the chord ends, and the variable that ends it.
  struct End {
    double t;
    const Entry* entry = nullptr;
    double alpha = 1;  ///< The variable's, if it is zero there.
    bool is_zero = false;
  };

  std::pair<double, double> reach(const Entry& entry, const double* x) const {
    const double to_lower = (lower_[entry.index] - x[entry.index]) * entry.inverse;
    const double to_upper = (upper_[entry.index] - x[entry.index]) * entry.inverse;
    return {std::min(to_lower, to_upper), std::max(to_lower, to_upper)};
  }

  void shift(Line line, double t, double* x) const {
    for (const auto& [i, slope, inverse] : line)
      x[i] = std::min(std::max(x[i] + t * slope, lower_[i]), upper_[i]);
  }

  /// Proposes from the Beta distribution that the two ends define, and tests the other factors.
  void move_by_beta(Line line, const End& low, const End& high, double* x, Engine& rng) {
    constexpr double least_log_odds = -690;  // Subnormal numbers are slow.
    work += 60;
    const double log_odds = log_gamma_variate(rng, low.alpha) - log_gamma_variate(rng, high.alpha);
    const double odds = -std::abs(log_odds) > least_log_odds ? std::exp(-std::abs(log_odds)) : 0;
    const double longer = (high.t - low.t) / (1 + odds), shorter = longer * odds;
    const double from_low = log_odds < 0 ? shorter : longer, from_high = log_odds < 0 ? longer : shorter;
    const double t = log_odds < 0 ? low.t + from_low : high.t - from_high;
    if (!accept(rng, log_ratio(line, t, x, low.is_zero ? low.entry : nullptr,
                               high.is_zero ? high.entry : nullptr)))
      return;
    shift(line, t, x);
    // x + t d would round a value such as 1e-30 away.
    if (low.is_zero) x[low.entry->index] = from_low * low.entry->slope;
    if (high.is_zero) x[high.entry->index] = -from_high * high.entry->slope;
  }

  double log_ratio(Line line, double t, const double* x, const Entry* skip = nullptr,
                   const Entry* skip_too = nullptr) {
    double sum = 0;
    for (const Entry& entry : line) {
      const double power = alpha_[entry.index] - 1, now = x[entry.index], next = now + t * entry.slope;
      if (power == 0 || &entry == skip || &entry == skip_too) continue;
      if (std::min(now, next) < least_testable) return -infinity;
      sum += power * std::log(next / now);
    }
    work += 12 + 4 * double(line.last - line.first);
    return sum;
  }

  const double *alpha_, *lower_, *upper_;
};

}  // namespace polyakit::detail::sampling
