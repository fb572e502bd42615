// How often each value is drawn from a Polya urn: the Dirichlet-multinomial law.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>

#include <polyakit/detail/check.hpp>
#include <polyakit/detail/random/binomial.hpp>
#include <polyakit/detail/random/variates.hpp>
#include <polyakit/urn/urn.hpp>

namespace polyakit {

using Counts = Eigen::Matrix<std::int64_t, Eigen::Dynamic, 1>;

/// Counts k draws from an urn, afresh on each call, in a time that is linear in the urn's size for any k.
class UrnCounts {
 public:
  UrnCounts(const VectorView& weights, Index k) : weights_(weights), k_(k) {
    constexpr Index in_cache = 1 << 18, draws_per_binomial = 16;  // These choose the quicker way.
    const Index n = weights.size();
    if (k > n && (k > draws_per_binomial * n || k > in_cache)) {
      detail::check_urn(weights, k);
      return;
    }
    draws_.emplace(weights, k);  // It makes the same check.
    urn_.resize(n + k);
    std::iota(urn_.begin(), urn_.begin() + n, 0);
  }

  template <class Rng>
  void operator()(Eigen::Ref<Counts> counts, Rng& rng, const Interrupt& interrupt = {}) {
    detail::require(counts.size() == weights_.size(), "counts must be as many as weights");
    counts.setZero();
    if (draws_) {  // So few draws that making them is quicker.
      (*draws_)(urn_.begin(), rng, interrupt);
      for (auto drawn = urn_.end() - k_; drawn != urn_.end(); ++drawn) ++counts[*drawn];
      return;
    }
    constexpr Index between_polls = 1 << 16;
    draw_masses(rng);
    for (Index i = 0, left = k_; left > 0; ++i) {
      if ((i + 1) % between_polls == 0) detail::poll(interrupt);
      counts[i] = detail::binomial(rng, left, masses_[i], later_masses_[i]);
      left -= counts[i];
    }
  }

 private:
  /// Gamma(weight) variates, up to a common factor. Below 1, Gamma(w) is Gamma(w + 1) exp(-E / w); those
  /// exponents are kept in a unit that suits the largest weight, since they may all overflow.
  template <class Rng>
  void draw_masses(Rng& rng) {
    const Index n = weights_.size();
    const double largest = weights_.maxCoeff(), unit = std::min(largest, 1.0), scale = std::max(largest, 1.0);
    masses_.resize(n);
    Vector& exponents = later_masses_;
    exponents.setZero(n);
    for (Index i = 0; i < n; ++i) {
      const double weight = weights_[i];
      masses_[i] = detail::gamma_above_one(rng, weight < 1 ? weight + 1 : weight) / scale;
      if (weight < 1)
        exponents[i] = weight > 0 ? detail::exponential(rng) * (unit / weight) : detail::infinity;
    }
    const double least = exponents.minCoeff();
    double later = 0;
    for (Index i = n - 1; i >= 0; --i) {
      if (exponents[i] > least) masses_[i] *= std::exp((least - exponents[i]) / unit);
      later_masses_[i] = later;
      later += masses_[i];
    }
  }

  Vector weights_, masses_, later_masses_;
  Index k_;
  std::optional<UrnDraws> draws_;
  Indices urn_;
};

/// How often each value is among k draws. The urn's first contents are not counted.
template <class Rng>
Counts polya_counts(const VectorView& weights, Index k, Rng& rng) {
  Counts counts(weights.size());
  UrnCounts(weights, k)(counts, rng);
  return counts;
}

}  // namespace polyakit
