// What every Markov kernel offers.
#pragma once

#include <cstdint>
#include <memory>

#include <polyakit/common.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit {

/// All that a chain carries from one sweep to the next, but for its engine. Plain data: store it as you like.
struct ChainState {
  Vector x;       ///< The variables of the standard form.
  Vector memory;  ///< The kernel's own: the tilt and its weight, or the logs of x.
  std::uint64_t sweeps = 0;
  std::uint64_t next_direction = 0;
  std::uint64_t batch_seed = 0;  ///< Tilt proposals come in batches, each a function of its seed.
  std::uint64_t batch_used = 64;
};

namespace detail {

/// A kernel shares its tables with its clones, and owns its scratch space: each chain has a clone.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual std::unique_ptr<Kernel> clone() const = 0;

  /// Readies a state whose x was set from outside.
  virtual void enter(ChainState&) {}
  virtual Index memory_size() const { return 0; }

  /// Leaves the target invariant, allocates nothing, and depends only on its arguments.
  virtual void sweep(ChainState& state, Engine& rng) = 0;

  /// Counted operations, each about a nanosecond. The warm-up goes by these, so a seed fixes its choice.
  double work = 0;
  /// Metropolis tests: those made, those passed, and proposals that could not be computed.
  double tried = 0, accepted = 0, failed = 0;
};

template <class Derived>
class Cloneable : public Kernel {
 public:
  std::unique_ptr<Kernel> clone() const override {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }
};

}  // namespace detail
}  // namespace polyakit
