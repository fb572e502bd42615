// One Markov chain.
#pragma once

#include <memory>

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/sample/tuning.hpp>

namespace polyakit {
namespace detail::sampling {
class MarkovChain;
}
namespace detail::mass {
class Walker;
}

/// A state, with the scratch space to move it. Get chains from a Sampler, one for each thread.
class Chain {
 public:
  Chain(Chain&&) noexcept;
  Chain& operator=(Chain&&) noexcept;
  ~Chain();

  /// Moves to the next draw and returns it. Allocates nothing.
  const Vector& step(Engine& rng);
  template <class Rng>
  const Vector& step(Rng& rng) {
    Engine engine(detail::random_word(rng));
    return step(engine);
  }

  /// For Gibbs samplers: each step from now on keeps the target under this alpha, whatever the tuning. It is
  /// then a few moves, and not an independent draw. Alphas that were 0 must stay so, and no other may be.
  /// Throws std::invalid_argument if the mass would be infinite, and leaves the chain as it was.
  void set_alpha(const VectorView& alpha);

  const Vector& point();
  const ChainState& state() const;

  /// Goes on from a state that a chain of the same problem and tuning had.
  void restore(const ChainState& state);

  /// Jumps to `p`, which must lie in the set. If p is a draw of the target, so is the next step.
  /// From the boundary it moves a little way in.
  void move_to(const VectorView& p);

 private:
  friend class Sampler;
  friend class detail::mass::Walker;
  explicit Chain(std::unique_ptr<detail::sampling::MarkovChain> chain);

  std::unique_ptr<detail::sampling::MarkovChain> chain_;
};

/// A chain between two calls, with its engine. It is plain data, from which any process can go on.
struct Snapshot {
  ChainState state;
  Engine engine;
  Vector point;  ///< p, which is all that a build with another standard form can use.
};

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/sample/chain.ipp>
#endif
