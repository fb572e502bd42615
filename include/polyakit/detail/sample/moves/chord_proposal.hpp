// A proposal close to the target on a chord: a Student t for the peak, and an exponential tail for each pole,
// mixed by their masses. So it picks "on" and "off" in their right proportions, whichever the state is in.
#pragma once

#include <polyakit/detail/sample/moves/chord.hpp>

namespace polyakit::detail::sampling {

class ChordProposal {
 public:
  explicit ChordProposal(Chord& chord) : peak_(chord.peak()) {
    constexpr double tail_start = 30, steepest_pole = 0.75, flattest_pole = 1e-9, least_share = 1e-3;
    double log_masses[2] = {-infinity, -infinity};
    for (int end : {0, 1}) {
      const double far = peak_.place + outward(end) * tail_start;
      rates_[end] = std::max(std::abs(chord.tail_rate(end, far)), flattest_pole);
      if (rates_[end] < steepest_pole)
        log_masses[end] = chord.log_density(far) + rates_[end] * tail_start - std::log(rates_[end]);
    }
    if (std::max(log_masses[0], log_masses[1]) == -infinity) return;
    const double of_peak = chord.log_density(peak_.place) + std::log(2.5 * peak_.width);
    const double top = std::max({of_peak, log_masses[0], log_masses[1]});
    const auto share = [&](double log) { return log > -infinity ? std::exp(log - top) + least_share : 0; };
    shares_[0] = share(log_masses[0]);
    shares_[1] = share(log_masses[1]);
    peak_share_ = share(of_peak);
  }

  /// NaN stands for no proposal.
  double draw(Engine& rng) const {
    double lot = uniform(rng) * (shares_[0] + shares_[1] + peak_share_);
    for (int end : {0, 1})
      if ((lot -= shares_[end]) < 0) return peak_.place + outward(end) * exponential(rng) / rates_[end];
    const double u = uniform(rng), offset = t_scale() * (2 * u - 1) / std::sqrt(2 * u * (1 - u));
    return std::abs(offset) < peak_reach ? peak_.place + offset : NAN;
  }

  /// Up to a constant.
  double log_density(double s) const {
    const double offset = s - peak_.place, square = 2 + offset * offset / (t_scale() * t_scale());
    const int end = offset > 0;
    const double log_fall = -rates_[end] * std::abs(offset), height = shares_[end] * rates_[end];
    if (std::abs(offset) >= peak_reach) return std::log(height) + log_fall;
    const double of_peak = peak_share_ / (t_scale() * square * std::sqrt(square));
    return std::log(height > 0 ? of_peak + height * std::exp(log_fall) : of_peak);
  }

 private:
  /// The t, of two degrees of freedom, stops well short of underflow. Beyond, the tails alone count.
  static constexpr double peak_reach = 100;

  static double outward(int end) { return end == 0 ? -1 : 1; }
  double t_scale() const { return 0.85 * peak_.width; }

  Chord::Peak peak_;
  double rates_[2] = {}, shares_[2] = {}, peak_share_ = 1;
};

/// Proposes a place on the chord of `direction`, for `commit`, and returns the log of the Metropolis ratio.
inline double propose_on_chord(Chord& chord, const ConditionalTarget& target, const Vector& direction,
                               Engine& rng) {
  if (!chord.pass_through(target, direction)) return -infinity;
  const ChordProposal proposal(chord);
  const double place = proposal.draw(rng);
  chord.work += 100;
  if (std::isnan(place)) return -infinity;
  const double before = chord.log_density(chord.place) - proposal.log_density(chord.place);
  return chord.log_density(place) - proposal.log_density(place) - before;
}

}  // namespace polyakit::detail::sampling
