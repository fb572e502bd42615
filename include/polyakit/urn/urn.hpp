// The Polya urn: draw a value with probability proportional to its weight, add 1 to that weight, repeat.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <polyakit/detail/check.hpp>
#include <polyakit/detail/random/alias.hpp>
#include <polyakit/detail/random/variates.hpp>

namespace polyakit {

/// The most draws from one urn: past it, doubles no longer count them exactly.
inline constexpr Index most_urn_draws = Index{1} << 53;

namespace detail {

inline void check_urn(const VectorView& weights, Index k) {
  require(weights.size() > 0, "the urn is empty");
  require(k >= 0 && k <= most_urn_draws, "k must be from 0 to 2^53, not ", k);
  for (Index i = 0; i < weights.size(); ++i)
    if (!(weights[i] >= 0 && weights[i] < infinity))
      refuse("weights[", i, "] is ", weights[i], "; it must be finite and not negative");
  require(weights.maxCoeff() > 0, "weights are all zero");
}

}  // namespace detail

/// Makes k draws from an urn, afresh on each call and in constant time a draw.
class UrnDraws {
 public:
  /// Throws std::invalid_argument unless the weights are finite, not negative, and not all zero.
  UrnDraws(const VectorView& weights, Index k) : size_(weights.size()), k_(k), total_(weights.sum()) {
    detail::check_urn(weights, k);
    if (k > 0 && (weights.array() != 1).any()) first_weights_ = detail::AliasTable(weights);
  }

  /// `urn` holds the values, one for each weight, and has room after them for the draws.
  template <class Iterator, class Rng>
  void operator()(Iterator urn, Rng& rng, const Interrupt& interrupt = {}) const {
    // Choosing a block of sources first lets the processor wait for many cache misses at once.
    constexpr Index between_polls = 1 << 20;
    Index sources[block];
    for (Index done = 0; done < k_; done += block) {
      if (done % between_polls == between_polls - block) detail::poll(interrupt);
      const Index count = std::min(block, k_ - done);
      choose_sources(sources, done, count, rng);
      for (Index i = 0; i < count; ++i) urn[size_ + done + i] = urn[sources[i]];
    }
  }

 private:
  /// The places in the urn that the next draws repeat. Each earlier draw is there with a weight of 1.
  template <class Rng>
  void choose_sources(Index* __restrict sources, Index done, Index count, Rng& rng) const {
    if (first_weights_.empty()) {
      for (Index i = 0; i < count; ++i) sources[i] = detail::uniform_index(rng, size_ + done + i);
      return;
    }
    Index firsts[block], first_count = 0;
    for (Index i = 0; i < count; ++i) {  // No branch here, as none could be predicted.
      const double earlier = static_cast<double>(done + i), place = detail::uniform(rng) * (earlier + total_);
      sources[i] = size_ + static_cast<Index>(std::min(place, earlier));
      firsts[first_count] = i;
      first_count += place >= earlier;
    }
    for (Index i = 0; i < first_count; ++i) sources[firsts[i]] = first_weights_(rng);
  }

  static constexpr Index block = 256;
  Index size_, k_;
  double total_;
  detail::AliasTable first_weights_;  ///< Empty where every weight is 1.
};

/// The values, and then k draws in the order that they were made.
template <class Value, class Rng>
std::vector<Value> polya_urn(std::vector<Value> values, Index k, const VectorView& weights, Rng& rng) {
  detail::require(static_cast<Index>(values.size()) == weights.size(), "weights must be as many as values");
  const UrnDraws draws(weights, k);
  values.insert(values.end(), k, values.front());
  draws(values.begin(), rng);
  return values;
}

/// The same, with a first weight of 1 on each value.
template <class Value, class Rng>
std::vector<Value> polya_urn(std::vector<Value> values, Index k, Rng& rng) {
  const Vector ones = Vector::Ones(static_cast<Index>(values.size()));
  return polya_urn(std::move(values), k, ones, rng);
}

}  // namespace polyakit
