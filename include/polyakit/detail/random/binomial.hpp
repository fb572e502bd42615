// Binomial variates that stay right at 1e15 trials, where Boost's lose the digits of 1 - p.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <polyakit/detail/random/variates.hpp>

namespace polyakit::detail {

/// By inversion, for a mean under 10 and p up to 1/2.
template <class Rng>
double small_binomial(Rng& rng, double trials, double p) {
  const double odds = p / (1 - p), none = std::exp(trials * std::log1p(-p));
  for (;;) {  // Rounding may leave the masses' sum just short of u.
    double u = uniform(rng), mass = none;
    for (double count = 0; mass > 0; ++count) {
      u -= mass;
      if (u < 0) return count;
      mass *= odds * (trials - count) / (count + 1);
    }
  }
}

/// log(k!) less Stirling's (k + 1/2) log(k + 1) - (k + 1) + log(2 pi) / 2.
inline double stirling_error(double k) {
  constexpr double series_from = 15, log_root_two_pi = 0.91893853320467274178;
  const double x = k + 1, square = 1 / (x * x);
  if (k < series_from) return std::log(std::tgamma(x)) - (k + 0.5) * std::log(x) + x - log_root_two_pi;
  return (1.0 / 12 - (1.0 / 360 - square / 1260) * square) / x;
}

/// log(P(k) / P(mode)), arranged so that no two terms of the size of `trials` cancel.
inline double log_binomial_ratio(double trials, double p, double k, double mode) {
  const double gap = k - mode, rest = trials - mode;
  return gap * std::log(p * (trials - k + 1) / ((1 - p) * (k + 1))) -
         (mode + 0.5) * std::log1p(gap / (mode + 1)) - (rest + 0.5) * std::log1p(-gap / (rest + 1)) +
         stirling_error(mode) + stirling_error(rest) - stirling_error(k) - stirling_error(trials - k);
}

/// By transformed rejection with the constants of Hoermann (1993), for a mean of at least 10 and p up to 1/2.
template <class Rng>
double large_binomial(Rng& rng, double trials, double p) {
  const double sd = std::sqrt(trials * p * (1 - p)), b = 1.15 + 2.53 * sd,
               a = -0.0873 + 0.0248 * b + 0.01 * p;
  for (;;) {
    const double u = uniform(rng) - 0.5, v = uniform(rng), edge = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / edge + b) * u + (trials * p + 0.5));
    if (edge >= 0.07 && v * b <= 0.92 * b - 4.2) return k;
    if (k < 0 || k > trials) continue;
    const double height = v * (2.83 + 5.1 / b) * sd / (a / (edge * edge) + b);
    if (std::log(height) <= log_binomial_ratio(trials, p, k, std::floor((trials + 1) * p))) return k;
  }
}

/// The successes among `trials` that each succeed with odds `yes` to `no`.
template <class Rng>
std::int64_t binomial(Rng& rng, std::int64_t trials, double yes, double no) {
  assert(trials >= 0 && yes >= 0 && no >= 0 && yes + no > 0);
  constexpr double least_large_mean = 10;
  const double size = static_cast<double>(trials), p = std::min(yes, no) / (yes + no);
  const double rarer =
      size * p < least_large_mean ? small_binomial(rng, size, p) : large_binomial(rng, size, p);
  return static_cast<std::int64_t>(yes <= no ? rarer : size - rarer);
}

}  // namespace polyakit::detail
