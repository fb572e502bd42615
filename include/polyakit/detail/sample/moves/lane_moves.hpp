// Hit-and-run along several directions at once, one in each lane. They move no variable in common.
#pragma once

#include <polyakit/detail/random/lane_variates.hpp>
#include <polyakit/detail/sample/moves/line_moves.hpp>

namespace polyakit::detail::sampling {

template <class Function, int... lane>
Lanes lanes_of(Function function, std::integer_sequence<int, lane...>) {
  return Lanes{function(lane)...};
}

/// Lane k of the result is `function(k)`.
template <class Function>
Lanes lanes_of(Function function) {
  return lanes_of(function, std::make_integer_sequence<int, lane_count>());
}

/// Keeps the density prod x^(alpha - 1) within the form's bounds. It only points to the form.
class LaneMoves {
 public:
  static constexpr Index most_entries = 32;

  LaneMoves(const StandardForm& form, std::uint64_t seed)
      : alpha_(form.alpha.data()), lower_(form.lower.data()), upper_(form.upper.data()), engine_(seed) {}

  /// `entries` holds a line of this length for each lane, one after another. Returns false, and moves
  /// nothing, if an alpha is too small for slice sampling.
  bool move(const Line::Entry* entries, Index length, double* x) {
    assert(length <= most_entries);
    Lanes low = broadcast(-infinity), high = broadcast(infinity), smallest = high;
    for (Index m = 0; m < length; ++m) {
      const auto gather = [&](const double* values) {
        return lanes_of([&](int lane) { return values[entries[lane * length + m].index]; });
      };
      const Lanes now = gather(x), alpha = gather(alpha_);
      const Lanes inverse = lanes_of([&](int lane) { return entries[lane * length + m].inverse; });
      const Lanes to_lower = (gather(lower_) - now) * inverse, to_upper = (gather(upper_) - now) * inverse;
      low = max(low, min(to_lower, to_upper));
      high = min(high, max(to_lower, to_upper));
      smallest = min(smallest, alpha);
      growths_[m] = 1 / (max(now, broadcast(least_testable)) * inverse);
      powers_[m] = alpha - 1;
    }
    if (any(smallest < LineMoves::least_sliced_alpha)) return false;
    const Lanes steps = slice(low, high, length);
    for (int lane = 0; lane < lane_count; ++lane)
      for (Index m = 0; m < length; ++m) {
        const auto& [i, slope, inverse] = entries[lane * length + m];
        x[i] = std::min(std::max(x[i] + steps[lane] * slope, lower_[i]), upper_[i]);
      }
    work += 40 + 15 * double(length);
    return true;
  }

  double work = 0;

 private:
  /// Slice sampling with shrinkage in z, where the place on the chord has the odds (z / (1 - z))^2. That
  /// change of variable cancels a pole of alpha 1/2 at each end.
  Lanes slice(Lanes low, Lanes high, Index length) {
    constexpr int most_shrinks = 100;  // By then the interval is below rounding.
    const auto squares = [](Lanes z) { return z * z + (1 - z) * (1 - z); };
    const Lanes behind = sqrt(max(-low, broadcast(least_testable))),
                ahead = sqrt(max(high, broadcast(least_testable)));
    const Lanes start = behind / (behind + ahead);
    const Lanes scale = squares(start) * squares(start) * (behind + ahead) / (start * ahead);
    const Lanes inverse_level = scale / engine_.uniform();
    Lanes left{}, right = broadcast(1), steps{};
    LaneMask is_open = high - low > least_testable;
    for (int shrinks = 0; shrinks < most_shrinks && any(is_open); ++shrinks) {
      const Lanes z = left + (right - left) * engine_.uniform(), inverse = 1 / squares(z);
      const Lanes step = low + (high - low) * z * z * inverse;
      Lanes excess = log(z * (1 - z) * inverse * inverse * inverse_level);
      for (Index m = 0; m < length; ++m) excess += powers_[m] * log(1 + step * growths_[m]);
      const LaneMask lands = is_open & (excess > 0) & (excess < infinity);
      steps = lands ? step : steps;
      is_open &= ~lands;
      left = z < start ? z : left;
      right = z < start ? right : z;
      work += 25 + 5 * double(length);
    }
    return steps;
  }

  const double *alpha_, *lower_, *upper_;
  LaneEngine engine_;
  Lanes growths_[most_entries], powers_[most_entries];  ///< Slope over value, and alpha - 1.
};

}  // namespace polyakit::detail::sampling
