// Random variates, one for each lane of a vector register.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/simd.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail {

/// Faster than `log`, and as accurate, but only for positive normal numbers.
inline Lanes log_of_positive(Lanes x) {
  constexpr std::uint64_t one = 0x3ff0000000000000, root_of_half = 0x3fe6a09e667f3bcd,
                          big = 0x4330000000000000;
  const LaneWords bits = reinterpret_cast<LaneWords>(x), biased = (bits + (one - root_of_half)) >> 52;
  // x is 2^exponent times a mantissa within a factor of root 2 of 1, whose log is 2 atanh(s).
  const Lanes exponent = reinterpret_cast<Lanes>(biased | big) - (0x1p52 + 1023);
  const Lanes mantissa = reinterpret_cast<Lanes>(bits + one - (biased << 52));
  const Lanes s = (mantissa - 1) / (mantissa + 1), square = s * s, fourth = square * square;
  Lanes series = 2.0 / 17 + square * (2.0 / 19);
#pragma GCC unroll 4
  for (int k = 13; k >= 1; k -= 4) series = series * fourth + (2.0 / k + square * (2.0 / (k + 2)));
  return exponent * 0.6931471805599453 + s * series;
}

/// Lane k has the stream (seed, k) to itself, however many lanes the processor has.
class LaneEngine {
 public:
  explicit LaneEngine(std::uint64_t seed) {
    for (int lane = 0; lane < lane_count; ++lane) {
      const Engine engine(seed, lane);
      for (int word = 0; word < 4; ++word) state_[word][lane] = engine.state()[word];
    }
  }

  /// On (0, 1), both ends left out.
  Lanes uniform() {
    const LaneWords word = xoshiro_step(state_[0], state_[1], state_[2], state_[3]);
    return reinterpret_cast<Lanes>((word >> 12) | 0x3ff0000000000000) - (1 - 0x1p-53);
  }

  Lanes exponential() { return -log_of_positive(uniform()); }

  /// Box and Muller's, with the sine from its series, which is exact to rounding on this range.
  Lanes normal() {
    const Lanes angle = (uniform() - 0.5) * 3.141592653589793, square = angle * angle;
    Lanes series = broadcast(1);
#pragma GCC unroll 10
    for (int k = 20; k >= 2; k -= 2) series = 1 - series * (square * (1.0 / (k * (k + 1))));
    return sqrt(2 * exponential()) * angle * series;
  }

  /// One try at Gamma(shape), shape > 1 (Marsaglia and Tsang, 2000). Under 5% fail, and give -1.
  Lanes try_gamma(double shape) {
    const double mode = shape - 1.0 / 3;
    const Lanes z = normal(), root = 1 + z * (1 / std::sqrt(9 * mode)), cube = root * root * root;
    const LaneMask accepted = exponential() + z * z / 2 + mode * (1 - cube + log_of_positive(cube)) > 0;
    return (accepted & (root > 0)) ? mode * cube : broadcast(-1);
  }

 private:
  LaneWords state_[4];
};

/// Fills `out` with Gamma(shape[i]) variates. With `any_scale` each lane may be multiplied by a common
/// factor, which keeps its largest entry from underflow at tiny shapes.
[[gnu::flatten]] inline void fill_gammas(LaneEngine& shared_engine, const double* shape, Index count,
                                         bool any_scale, Lanes* out) {
  LaneEngine engine = shared_engine;  // A local copy stays in registers.
  // Below shape 1, Gamma(a) is Gamma(a + 1) U^(1/a).
  Lanes largest = broadcast(-infinity);
  for (Index i = 0; i < count; ++i) {
    out[i] = shape[i] < 1 ? engine.exponential() * (-1 / shape[i]) : Lanes{};
    largest = max(largest, out[i]);
  }
  if (!any_scale) largest = Lanes{};
  for (Index i = 0; i < count; ++i) {
    if (shape[i] == 1)
      out[i] = engine.exponential();
    else if (shape[i] > 1)
      out[i] = engine.try_gamma(shape[i]);
    else
      out[i] = exp(out[i] - largest) * engine.try_gamma(shape[i] + 1);
  }
  // Failed tries are made again afterwards, so that the loop above has no branch that depends on chance.
  for (Index i = 0; i < count; ++i)
    while (shape[i] != 1 && any(out[i] < 0))
      out[i] = out[i] < 0 ? -out[i] * engine.try_gamma(shape[i] + (shape[i] < 1)) : out[i];
  shared_engine = engine;
}

}  // namespace polyakit::detail
