// One vector register of doubles, for doing the same sums on several independent inputs at once.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include <polyakit/detail/check.hpp>

namespace polyakit::detail {

#if defined(__AVX512F__)
inline constexpr int lane_count = 8;
#elif defined(__AVX2__)
inline constexpr int lane_count = 4;
#else
inline constexpr int lane_count = 2;
#endif

using Lanes = double __attribute__((vector_size(8 * lane_count)));
using LaneWords = std::uint64_t __attribute__((vector_size(8 * lane_count)));
using LaneMask = decltype(Lanes{} < Lanes{});
using LaneVector = std::vector<Lanes>;

inline Lanes broadcast(double value) { return value - Lanes{}; }
inline Lanes min(Lanes a, Lanes b) { return a < b ? a : b; }
inline Lanes max(Lanes a, Lanes b) { return a > b ? a : b; }
inline Lanes abs(Lanes a) { return reinterpret_cast<Lanes>(reinterpret_cast<LaneWords>(a) & INT64_MAX); }

inline Lanes load(const double* source) {
  Lanes lanes;
  std::memcpy(&lanes, source, sizeof lanes);
  return lanes;
}

inline void store(double* target, Lanes lanes) { std::memcpy(target, &lanes, sizeof lanes); }

/// Asks for the cache line `offset` numbers past `place`, which need not exist.
inline void prefetch(const double* place, Index offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::intptr_t>(place) + 8 * offset));
}

template <int count, std::size_t... lane>
Lanes pairwise_totals(const Lanes* registers, std::index_sequence<lane...> lanes) {
  if constexpr (count == 1) {
    return *registers;
  } else {
    const Lanes a = pairwise_totals<count / 2>(registers, lanes),
                b = pairwise_totals<count / 2>(registers + count / 2, lanes);
    return __builtin_shufflevector(a, b, (2 * lane)...) + __builtin_shufflevector(a, b, (2 * lane + 1)...);
  }
}

/// Lane k of the result is the total of `registers[k]`.
inline Lanes totals_of(const Lanes* registers) {
  return pairwise_totals<lane_count>(registers, std::make_index_sequence<lane_count>());
}

inline bool any(LaneMask mask) {
  std::int64_t bits = 0;
  for (int lane = 0; lane < lane_count; ++lane) bits |= mask[lane];
  return bits != 0;
}

template <class Factor>
Lanes dot(const Factor* a, const Lanes* b, Index count) {
  Lanes sums[4] = {};
  Index i = 0;
  for (; i + 4 <= count; i += 4)
    for (int k = 0; k < 4; ++k) sums[k] += a[i + k] * b[i + k];
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline void subtract(Lanes multiplier, const Lanes* source, Lanes* target, Index count) {
  for (Index k = 0; k < count; ++k) target[k] -= multiplier * source[k];
}

/// Applies one of Eigen's vectorised array functions.
template <class Function>
[[gnu::always_inline]] inline Lanes through_eigen(Lanes lanes, Function function) {
  Eigen::Array<double, lane_count, 1> array;
  store(array.data(), lanes);
  array = function(array);
  return load(array.data());
}

[[gnu::flatten]] inline Lanes log(Lanes x) {
  return through_eigen(x, [](const auto& array) { return array.log(); });
}

[[gnu::flatten]] inline Lanes sqrt(Lanes x) {
  return through_eigen(x, [](const auto& array) { return array.sqrt(); });
}

/// Gives zero in place of subnormal numbers, which are slow.
[[gnu::flatten]] inline Lanes exp(Lanes x) {
  const Lanes power = through_eigen(max(x, broadcast(-700)), [](const auto& array) { return array.exp(); });
  return x < -690 ? Lanes{} : power;
}

inline Lanes log1p(Lanes x) {
  const Lanes sum = 1 + x;
  return log(sum) + (x - (sum - 1)) / sum;
}

inline Lanes expm1(Lanes x) {
  Lanes series = broadcast(1);
  for (int k = 10; k >= 2; --k) series = 1 + series * (x * (1.0 / k));
  return abs(x) < 0.1 ? series * x : exp(x) - 1;
}

}  // namespace polyakit::detail
