// The density prod x^(alpha - 1) exp(-rate x) on one stratum. A common shift of the rates leaves it as it is.
#pragma once

#include <polyakit/detail/random/lane_variates.hpp>

namespace polyakit::detail::sampling {

/// The one shift that leaves every rate positive, and makes the sum of amounts / rates equal `total`.
template <class Amounts, class Rates>
double balancing_shift(const Amounts& amounts, const Rates& rates, double total) {
  constexpr int most_steps = 100;
  constexpr double rounding = 1e-14;
  double shift = (amounts / total - rates).maxCoeff();  // Newton's steps rise to the root from here.
  for (int step = 0; step < most_steps; ++step) {
    const double sum = (amounts / (rates + shift)).sum();
    if (!(sum > total * (1 + rounding))) break;
    shift += (sum / total - 1) * sum / (amounts / (rates + shift).square()).sum();
  }
  return shift;
}

/// For balanced rates, the means and the variances that the variables would have without their sum, by the
/// saddle-point approximation. It is exact where the rates are equal, and sets only the speed.
inline void approximate_moments(const VectorView& alphas, const VectorView& rates, Eigen::Ref<Vector> means,
                                Eigen::Ref<Vector> variances) {
  const auto alpha = alphas.array(), rate = rates.array();
  const double shrinkage = alpha.sum() / (alpha.sum() + 1);
  variances = shrinkage * alpha / rate.square();
  const auto shares = variances.array() / variances.sum();
  means = alpha / rate - shrinkage * shares * (rate.inverse() - (shares / rate).sum());
}

/// Draws exactly, for any positive rates, and returns the lanes that it filled. Gamma variates that are
/// scaled to the share have u^-a in place of exp(-u), for u = rate . x and a = sum alpha. Rejection mends
/// that.
inline LaneMask draw_tilted_dirichlet(LaneEngine& engine, const VectorView& alphas, const VectorView& rates,
                                      double share, Lanes* out, Lanes* scratch, double& work) {
  constexpr int most_tries = 100;
  const Index count = alphas.size();
  const double a = alphas.sum();
  LaneMask is_filled{};
  for (int tries = 0; tries < most_tries && any(~is_filled); ++tries) {
    fill_gammas(engine, alphas.data(), count, true, scratch);
    Lanes gammas{}, sum{};
    for (Index i = 0; i < count; ++i) {
      gammas += scratch[i];
      sum += scratch[i] *= 1 / rates[i];
    }
    const Lanes scale = share / sum, ratio = gammas * scale * (1 / a);
    for (Index i = 0; i < count; ++i) out[i] = is_filled ? out[i] : scale * scratch[i];
    is_filled |= engine.exponential() > a * (ratio - 1 - log(ratio));
    work += 40 + double(count) * (alphas[0] == 1 ? 10 : 35);
  }
  return is_filled;
}

}  // namespace polyakit::detail::sampling
