// Gamma variates for a batch of draws, in single precision, which is several times as fast.
#pragma once

#include <cstdint>

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/survey/batch.hpp>
#include <polyakit/detail/survey/tolerances.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::survey {

/// Draw d takes one word of the stream (seed, d) for each variate, and a rejected try is made again from a
/// stream of its own. So a draw can be made again on any processor: rounding cannot shift its later variates.
class BatchGammas {
 public:
  /// Variates of each draw that are made at once, which hides the latency of the logs.
  static constexpr int width = 8;
  using Block = Eigen::Array<float, batch_size, width>;

  BatchGammas(std::uint64_t seed, Index batch) : retries_(scramble(seed + scramble(batch + 1))) {
    for (int lane = 0; lane < batch_size; ++lane) {
      const Engine engine(seed, batch * batch_size + lane);
      for (int word = 0; word < 4; ++word) state_[word][lane] = engine.state()[word];
    }
  }

  /// A column for each of `width` shapes, which must be above 0.2 or the variates may underflow.
  ///
  /// Each is Marsaglia and Tsang's (2000) Gamma(shape + 1), times exp(-E / shape) for an exponential E. The
  /// margin by which their test is passed is such an E, since the exponential law has no memory.
  [[gnu::flatten]] Block operator()(const double* shapes) {
    Block uniforms, tests, modes, spreads, powers;
    fill(uniforms, tests);
    for (int j = 0; j < width; ++j) {
      const float mode = static_cast<float>(shapes[j] + 2.0 / 3);
      modes.col(j) = mode;
      spreads.col(j) = 1 / std::sqrt(9 * mode);
      powers.col(j) = static_cast<float>(1 / shapes[j]);
    }
    const Block z = normals(uniforms), cubes = (1 + z * spreads).cube();
    // A cube that is not positive makes this NaN or minus infinity, and so fails.
    const Block margins = 0.5f * z.square() + modes * (1 - cubes + cubes.log()) - tests.log();
    Block gammas = modes * cubes * (-margins * powers).exp();
    for (int j = 0; j < width; ++j, ++made_) {
      unsigned failed = 0;
      for (int lane = 0; lane < batch_size; ++lane) failed |= unsigned{!(margins(lane, j) > 0)} << lane;
      if (shapes[j] > tolerance::largest_float_shape) failed = (1u << batch_size) - 1;
      for (; failed != 0; failed &= failed - 1) {
        const int lane = __builtin_ctz(failed);
        Engine engine(retries_, made_ * batch_size + lane);
        gammas(lane, j) = static_cast<float>(std::exp(log_gamma_variate(engine, shapes[j])));
      }
    }
    return gammas;
  }

 private:
  using Half = Eigen::Array<float, batch_size, width / 2>;

  /// Uniforms on (0, 1), from the two ends of each word.
  void fill(Block& first, Block& second) {
    const auto uniform = [](std::uint64_t bits) {
      return (static_cast<float>(static_cast<std::int32_t>(bits & 0x7fffff)) + 0.5f) * 0x1p-23f;
    };
    for (int j = 0; j < width; ++j)
      for (int lane = 0; lane < batch_size; ++lane) {
        const std::uint64_t word =
            xoshiro_step(state_[0][lane], state_[1][lane], state_[2][lane], state_[3][lane]);
        first(lane, j) = uniform(word >> 41);
        second(lane, j) = uniform(word);
      }
  }

  /// Box and Muller's pairs, from the sine and cosine of half the angle.
  static Block normals(const Block& uniforms) {
    constexpr float pi = 3.14159265f;
    const auto sine = [](const Half& x) -> Half {  // Exact to rounding within a quarter turn of 0.
      Half series = Half::Ones();
      for (int k = 12; k >= 2; k -= 2)
        series = 1 - series * x.square() * (1.0f / static_cast<float>(k * (k + 1)));
      return x * series;
    };
    const Half radius = (-2 * uniforms.leftCols<width / 2>().log()).sqrt();
    const Half angle = (uniforms.rightCols<width / 2>() - 0.5f) * pi;
    const Half sin = sine(angle), cos = sine(pi / 2 - angle.abs());
    Block result;
    result.leftCols<width / 2>() = 2 * radius * sin * cos;
    result.rightCols<width / 2>() = radius * (cos.square() - sin.square());
    return result;
  }

  std::uint64_t state_[4][batch_size];
  std::uint64_t retries_, made_ = 0;
};

}  // namespace polyakit::detail::survey
