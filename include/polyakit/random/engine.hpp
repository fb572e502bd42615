// The library's own random engine. Every function also takes any standard engine.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

namespace polyakit {
namespace detail {

/// One step of xoshiro256++ (Blackman and Vigna, 2021), on single words or on vectors of them.
template <class Word>
Word xoshiro_step(Word& a, Word& b, Word& c, Word& d) {
  const Word sum = a + d, result = ((sum << 23) | (sum >> 41)) + a, shifted = b << 17;
  c ^= a;
  d ^= b;
  b ^= c;
  a ^= d;
  c ^= shifted;
  d = (d << 45) | (d >> 19);
  return result;
}

/// The bijection that ends a step of SplitMix64: near inputs give unrelated outputs.
constexpr std::uint64_t scramble(std::uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

}  // namespace detail

/// xoshiro256++, which Boost lacks before 1.88.
class Engine {
 public:
  using result_type = std::uint64_t;
  using State = std::array<std::uint64_t, 4>;

  /// Each pair (seed, stream) gives an unrelated sequence.
  explicit Engine(std::uint64_t seed = 0, std::uint64_t stream = 0) {
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    for (std::uint64_t& word : state_) {
      seed = detail::scramble(seed + golden);
      stream = detail::scramble(stream + seed);
      word = stream;
    }
  }
  explicit Engine(const State& state) : state_(state) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return detail::xoshiro_step(state_[0], state_[1], state_[2], state_[3]); }
  const State& state() const { return state_; }

 private:
  State state_;
};

}  // namespace polyakit
