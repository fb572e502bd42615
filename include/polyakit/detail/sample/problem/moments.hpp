// Scales under which a flat target has about unit variance in every direction, by expectation propagation
// (Minka, 2001; for polytopes, Braunstein and others, 2017). The centre's scales count every bound alike, so
// they are far too small across bounds that are redundant or crowded.
#pragma once

#include <polyakit/detail/sample/problem/centre.hpp>

namespace polyakit::detail::sampling {

struct Moments {
  double mean, variance;
};

/// Of the density exp(slope t - precision t^2 / 2) on (low, high), by the midpoint rule where it has mass.
inline Moments truncated_normal_moments(double slope, double precision, double low, double high) {
  constexpr double deepest_fall = 12;
  constexpr int points = 48;
  const double mode = std::clamp(slope / precision, low, high), rise = slope - precision * mode;
  const double reach =
      2 * deepest_fall / (std::abs(rise) + std::sqrt(rise * rise + 2 * deepest_fall * precision));
  const double first = std::max(low - mode, -reach), step = (std::min(high - mode, reach) - first) / points;
  using Grid = Eigen::Array<double, points, 1>;
  const Grid t = first + step * Grid::LinSpaced(0.5, points - 0.5),
             weight = (t * (rise - precision / 2 * t)).exp();
  const double mean = (weight * t).sum() / weight.sum();
  return {mode + mean, (weight * (t - mean).square()).sum() / weight.sum()};
}

/// Each variable's bounds are replaced by a normal factor, its site, which gives it the mean and variance
/// that the bounds would beside the other sites. Returns the projector whose spreads are the sites'.
inline Projector match_moments(const StandardForm& form, const Centre& centre, const Interrupt& interrupt) {
  constexpr int most_rounds = 40;
  constexpr double damping = 0.5, close_enough = 0.1;
  constexpr double least_site_share =
      1e-3;                              // Of a variable's precision. A wider site would only cost digits.
  constexpr double least_share = 1e-12;  // Of a leverage, and of what it leaves.
  const Vector& unit = centre.projector.spread;
  Eigen::ArrayXd precision = Eigen::ArrayXd::Ones(form.size()),
                 pull = 0 * precision;  // In that unit, from the centre.
  Projector projector = centre.projector;
  Projector::Workspace work(form);
  for (int round = 0; round < most_rounds; ++round) {
    const Eigen::ArrayXd leverage = projector.leverage().cwiseMax(least_share),
                         free = (1 - leverage).max(least_share);
    Vector mean = pull / precision.sqrt();
    projector.project(mean, work);
    mean.array() /= precision.sqrt();
    double change = 0;
    for (Index i = 0; i < form.size(); ++i) {
      const double variance = free[i] / precision[i], of_others = leverage[i] / variance;
      const double slope = mean[i] / variance - pull[i];
      const Moments wanted = truncated_normal_moments(
          slope, of_others, (form.lower[i] - centre.x[i]) / unit[i], (form.upper[i] - centre.x[i]) / unit[i]);
      const double own = std::max(1 / wanted.variance - of_others, least_site_share / wanted.variance);
      change = std::max({change, std::abs(wanted.mean - mean[i]) / std::sqrt(variance),
                         std::abs(std::log(wanted.variance / variance)) / 2});
      precision[i] += damping * (own - precision[i]);
      pull[i] += damping * (wanted.mean * (own + of_others) - slope - pull[i]);
    }
    if (!(precision.allFinite() && pull.allFinite())) return centre.projector;
    projector = Projector(form, unit.array() / precision.sqrt(), interrupt);
    if (change < close_enough) break;
  }
  return projector;
}

}  // namespace polyakit::detail::sampling
