// The options of the sampler.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include <polyakit/common.hpp>

namespace polyakit {

/// A family of kernels for the warm-up to choose from.
enum class Method { automatic, tilt, hit_and_run, billiard, isotropic };
inline constexpr std::string_view method_names[] = {"auto", "tilt", "hit_and_run", "billiard", "isotropic"};

struct WarmUpOptions {
  Method method = Method::automatic;
  Index thin = 0;  ///< Sweeps between draws; 0 leaves it to the warm-up.
  Index threads = 1;
  Interrupt interrupt{};
};

struct StartOptions {
  Index first_chain = 0;  ///< The number of the first, if others run elsewhere.
  RowMatrix starts{};     ///< A row for each chain, or none to start at the centre.
  std::optional<Index>
      burn_in{};  ///< Sweeps; by default the tuning's. From `starts`, any but 0 is as long as it takes.
  Index threads = 1;
  Interrupt interrupt{};
};

struct RunOptions {
  Index batch_length = 1;  ///< Each draw returned is the mean of this many.
  Interrupt interrupt{};
  std::atomic<Index>* progress = nullptr;  ///< Counts the draws made, before batching.
  Index threads = 1;                       ///< For several chains.
};

/// The arguments of Python's `sample`.
struct ChainsOptions : WarmUpOptions {
  Index chains = 4;
  RowMatrix outmat{};  ///< If it has rows, outmat * p is recorded in place of p.
  Index batch_length = 1;
  RowMatrix starts{};  ///< As in `StartOptions`. With `thin` set too, there is no burn-in.
};

}  // namespace polyakit
