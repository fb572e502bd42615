// What a chain needs to go on in a later job. Users store both structs byte for byte, so keep their layout.
#pragma once

#include <cstdint>

#include <polyakit/common.hpp>

namespace polyakit {

/// A kernel's number, which no release changes. `kernel_name` and `kernel_named` translate it.
enum class KernelKind : int {};

/// The warm-up's result. Each kernel says what the last four mean to it.
struct Tuning {
  KernelKind kernel{};
  Index thin = 1;     ///< Sweeps between draws.
  Index burn_in = 0;  ///< Sweeps before the first.
  Index moves = 0;
  double looseness = 0;
  double time = 0;
  double step = 0;
};

/// All that a chain carries from one sweep to the next, but for its engine.
struct ChainState {
  Vector x;       ///< The variables of the standard form.
  Vector memory;  ///< The kernel's own, such as the logs of x.
  std::uint64_t sweeps = 0;
  std::uint64_t next_direction = 0;
  std::uint64_t batch_seed = 0;  ///< Proposals may come in batches, each a function of its seed.
  std::uint64_t batch_used = 64;
};

}  // namespace polyakit
