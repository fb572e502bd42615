// Sorting draws, and replacing them by the normal scores of their ranks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include <polyakit/detail/check.hpp>

namespace polyakit::detail {

struct Ranked {
  double value;
  Index position;
  bool operator<(const Ranked& other) const { return value < other.value; }
};

/// Sorts in about linear time, by dealing the values into as many equal bins as there are values.
inline void sort_with_positions(const VectorView& values, std::vector<Ranked>& sorted) {
  const Index count = values.size();
  const double low = values.minCoeff(), density = static_cast<double>(count - 1) / (values.maxCoeff() - low);
  const bool can_bin = std::isfinite(density) && density > 0;
  const auto bin = [&](double value) { return can_bin ? static_cast<Index>((value - low) * density) : 0; };
  Indices next(count + 1, 0);
  for (const double value : values) ++next[bin(value) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  sorted.resize(count);
  for (Index i = 0; i < count; ++i) sorted[next[bin(values[i])]++] = {values[i], i};

  constexpr Index crowded = 16;
  for (Index b = 0, start = 0; b < count; ++b) {
    if (next[b] - start > crowded) std::sort(sorted.begin() + start, sorted.begin() + next[b]);
    start = next[b];
  }
  for (Index i = 1; i < count; ++i)
    for (Index j = i; j > 0 && sorted[j] < sorted[j - 1]; --j) std::swap(sorted[j], sorted[j - 1]);
}

/// Makes sorted values equal where they round to the same 36 bits, or to the same multiple of `noise`.
inline void merge_rounding(std::vector<Ranked>& sorted, double noise) {
  constexpr int dropped_bits = 16;
  const auto rounded = [&](double value) {
    if (noise > 0) value = std::round(value / noise) + 0.0;  // The sum turns -0 into 0.
    std::uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return (bits + (1 << (dropped_bits - 1))) >> dropped_bits;
  };
  for (std::size_t i = 1; i < sorted.size(); ++i)
    if (rounded(sorted[i].value) == rounded(sorted[i - 1].value)) sorted[i].value = sorted[i - 1].value;
}

/// The quantile of sorted values, interpolated linearly as NumPy's and R's are by default.
inline double sorted_quantile(const std::vector<Ranked>& sorted, double level) {
  assert(!sorted.empty() && level >= 0 && level <= 1);
  const double place = level * static_cast<double>(sorted.size() - 1), share = place - std::floor(place);
  const double below = sorted[static_cast<std::size_t>(place)].value;
  return below + share * (sorted[static_cast<std::size_t>(std::ceil(place))].value - below);
}

/// Replaces sorted values by their distances from their median, sorted too.
inline void fold(std::vector<Ranked>& sorted) {
  const auto middle = sorted.begin() + static_cast<Index>(sorted.size() / 2);
  const double median = sorted.size() % 2 ? middle->value : (middle[-1].value + middle->value) / 2;
  for (Ranked& item : sorted) item.value = std::abs(item.value - median);
  std::reverse(sorted.begin(), middle);
  std::inplace_merge(sorted.begin(), middle, sorted.end());
}

/// Blom's normal scores for a sample of a fixed size. Ties share their mean rank.
class NormalScores {
 public:
  explicit NormalScores(Index count) : by_half_rank_(std::max<Index>(2 * count - 1, 0)) {
    constexpr double root_half = 0.70710678118654752440, root_two_pi = 2.50662827463100050242;
    constexpr double last_step = 1e-7;  // It leaves an error of about its square.
    // From the middle outwards, each score starts Newton's method for the next.
    double z = 0;
    for (Index half = count - 1; half >= 0; --half) {
      const double level = (static_cast<double>(half) / 2 + 0.625) / (static_cast<double>(count) + 0.25);
      for (double step = 1; std::abs(step) > last_step; z -= step)
        step = (std::erfc(-z * root_half) / 2 - level) * root_two_pi * std::exp(z * z / 2);
      by_half_rank_[2 * count - 2 - half] = -z;
      by_half_rank_[half] = z;
    }
  }

  /// Writes each item's score at its position.
  void assign(const std::vector<Ranked>& sorted, double* scores) const {
    assert(2 * sorted.size() == by_half_rank_.size() + 1);
    for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
      end = first + 1;
      while (end < sorted.size() && sorted[end].value == sorted[first].value) ++end;
      for (std::size_t i = first; i < end; ++i) scores[sorted[i].position] = by_half_rank_[first + end - 1];
    }
  }

 private:
  std::vector<double> by_half_rank_;
};

}  // namespace polyakit::detail
