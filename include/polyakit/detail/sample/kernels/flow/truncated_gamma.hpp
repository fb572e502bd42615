// The law of one bounded variable under a tilt, and the velocity that carries it to a nearby tilt.
#pragma once

#include <polyakit/detail/random/lane_variates.hpp>
#include <polyakit/detail/sample/kernels/tilt/bounded_exponential.hpp>

namespace polyakit::detail::sampling {

/// The density x^(alpha - 1) exp(-rate x) between two finite bounds, for a rate of either sign.
struct TruncatedGamma {
  double alpha, rate, lower, upper;

  double width() const { return upper - lower; }
};

/// The trapezoid rule in the log odds of x, with nodes that spread out from the mode. It sets only the speed.
struct Quadrature {
  using Nodes = Eigen::Array<double, 40, 1>;

  explicit Quadrature(const TruncatedGamma& law) {
    constexpr double reach = 4, spacing = 2 * reach / (Nodes::SizeAtCompileTime - 1), most_log_odds = 200;
    static const Nodes places = Nodes::LinSpaced(-reach, reach), sinh = places.sinh(), cosh = places.cosh();
    const double width = law.width(), u = mode_above_lower(law), w = width - u, mode = law.lower + u;
    const double curvature = (u * u + w * w + (law.alpha - 1) * std::pow(u * w / mode, 2)) / (width * width);
    const double scale = 1 / std::sqrt(std::max(curvature, std::min(law.alpha, 1.0) / 4));
    const Nodes odds = u / w * (scale * sinh).min(most_log_odds).max(-most_log_odds).exp();
    above = width / (1 + odds);
    below = above * odds;
    lengths = spacing * scale / width * cosh * below * above;
    masses = lengths * ((law.alpha - 1) * ((law.lower + below) / mode).log() - law.rate * (below - u)).exp();
    masses /= masses.sum();
    mean = law.lower + (masses * below).sum();
    variance = (masses * (below - (mean - law.lower)).square()).sum();
  }

  Nodes below, above;     ///< The distances to the two bounds.
  Nodes lengths, masses;  ///< Of each node's cell. The masses sum to 1.
  double mean, variance;

 private:
  static double mode_above_lower(const TruncatedGamma& law) {
    constexpr int most_halvings = 80;
    const double precision = 0.03 / std::sqrt(1 + law.alpha);
    double low = 0, high = law.width();
    for (int k = 0; k < most_halvings && high - low > precision * std::min(low, law.width() - high); ++k) {
      const double u = (low + high) / 2;
      (1 / u - 1 / (law.width() - u) + (law.alpha - 1) / (law.lower + u) > law.rate ? low : high) = u;
    }
    return (low + high) / 2;
  }
};

/// v = 1 / (a / below + b / above + c), with none of a, b and c negative. Whatever they are, it is concave
/// and vanishes at both bounds. They are fitted to the law's Stein kernel: a small step along that velocity
/// changes the law's rate and nothing else.
class Velocity {
 public:
  Velocity() = default;

  explicit Velocity(const Quadrature& rule) {
    constexpr int sweeps = 40;
    constexpr double least_mass = 1e-9, least_term = 1e-9;
    using Nodes = Quadrature::Nodes;
    const Nodes pull = rule.masses * ((rule.masses * rule.below).sum() - rule.below);
    Nodes stein;
    double flux = 0;
    for (Index k = 0; k < stein.size(); flux += pull[k++])
      stein[k] = rule.masses[k] > least_mass ? (flux + pull[k] / 2) * rule.lengths[k] / rule.masses[k] : 0;
    // Least squares on stein * (stein / v - 1), which is linear in the three, by coordinate descent.
    Eigen::Matrix<double, Nodes::SizeAtCompileTime, 3> terms;
    const Nodes root = rule.masses.sqrt() * stein;
    terms << root * stein / rule.below, root * stein / rule.above, root * stein;
    const Eigen::Matrix3d gram = terms.transpose().lazyProduct(terms);
    const Eigen::Vector3d wanted = terms.transpose() * root.matrix();
    Eigen::Vector3d fit = Eigen::Vector3d::Zero();
    for (int sweep = 0; sweep < sweeps; ++sweep)
      for (int j : {0, 2, 1})
        fit[j] = std::max(fit[j] + (wanted[j] - gram.col(j).dot(fit)) / gram(j, j),
                          least_term * wanted[j] / gram(j, j));
    fit *= (rule.masses / (fit[0] / rule.below + fit[1] / rule.above + fit[2])).sum() / rule.variance;
    a_ = fit[0], b_ = fit[1], c_ = fit[2];
  }

  bool is_sound() const { return a_ > 0 && b_ > 0 && c_ > 0 && a_ + b_ + c_ < infinity; }
  double slope_at_lower() const { return 1 / a_; }

  /// v and its slope.
  template <class Number>
  std::pair<Number, Number> operator()(Number below, Number above) const {
    const Number inverse = 1 / (a_ * above + below * (b_ + c_ * above));
    return {below * above * inverse, (a_ * above * above - b_ * below * below) * inverse * inverse};
  }

 private:
  double a_ = 1, b_ = 1, c_ = 1;
};

/// Draws exactly, by rejection from whichever of three envelopes has the least mass.
class TruncatedGammaSampler {
 public:
  TruncatedGammaSampler() = default;

  /// The exponential envelope touches the density at `touch`.
  TruncatedGammaSampler(const TruncatedGamma& law, double touch) : law_(law) {
    const auto [alpha, rate, lower, upper] = law;
    // (alpha - 1) log x lies under its tangent if it is concave, and else under its chord.
    touch_ = alpha < 1 ? lower : touch;
    slope_ = (alpha - 1) * (alpha < 1 ? std::log(upper / lower) / law.width() : 1 / touch);
    lowest_power_ = std::pow(lower / upper, alpha);
    const double fall = std::max(std::abs(rate - slope_) * law.width(), tiny);
    const double peak = rate > slope_ ? lower : upper;
    const double log_masses[] = {(alpha - 1) * std::log(touch_) + slope_ * (peak - touch_) - rate * peak +
                                     std::log(-std::expm1(-fall) / fall * law.width()),
                                 alpha * std::log(upper) + std::log((1 - lowest_power_) / alpha) -
                                     std::min(rate * lower, rate * upper),
                                 std::lgamma(alpha) - alpha * std::log(rate)};
    double least = infinity;
    for (int k = 0; k < 3; ++k)
      if (std::isfinite(log_masses[k]) && log_masses[k] < least) {
        least = log_masses[k];
        envelope_ = Envelope(k);
      }
  }

  /// Fills every lane, or returns false after very many tries. Adds its operations to `work`.
  bool draw(LaneEngine& engine, Lanes& out, double& work) const {
    constexpr int most_tries = 1000;
    double kept[2 * lane_count];
    int count = 0;
    for (int tries = 0; count < lane_count; ++tries) {
      if (tries == most_tries) return false;
      Lanes x;
      LaneMask passes = try_once(engine, x);
      passes &= (x > law_.lower) & (x < law_.upper);
      for (int lane = 0; lane < lane_count; ++lane) {
        kept[count] = x[lane];
        count += passes[lane] != 0;
      }
      work += 45;
    }
    out = load(kept);
    return true;
  }

 private:
  enum class Envelope { exponential, power, gamma };

  LaneMask try_once(LaneEngine& engine, Lanes& x) const {
    const auto [alpha, rate, lower, upper] = law_;
    if (envelope_ == Envelope::gamma) {
      fill_gammas(engine, &law_.alpha, 1, false, &x);
      x *= 1 / rate;
      return ~LaneMask{};
    }
    if (envelope_ == Envelope::power) {
      x = upper * exp(log(lowest_power_ + (1 - lowest_power_) * engine.uniform()) * (1 / alpha));
      return engine.exponential() > rate * x - std::min(rate * lower, rate * upper);
    }
    const BoundedExponential envelope(broadcast((rate - slope_) * law_.width()));
    x = lower + law_.width() * envelope.quantile(engine.uniform());
    if (alpha == 1) return ~LaneMask{};
    return engine.exponential() > slope_ * (x - touch_) - (alpha - 1) * log(x * (1 / touch_));
  }

  TruncatedGamma law_{};
  Envelope envelope_ = Envelope::power;
  double touch_ = 0, slope_ = 0, lowest_power_ = 0;
};

}  // namespace polyakit::detail::sampling
