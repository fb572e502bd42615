// Draws from a Dirichlet distribution under linear constraints, or uniformly from a polytope.
#pragma once

#include <polyakit/polytope.hpp>
#include <polyakit/random/seed.hpp>
#include <polyakit/sample/chain.hpp>
#include <polyakit/sample/likelihood.hpp>
#include <polyakit/sample/mixing_error.hpp>
#include <polyakit/sample/names.hpp>

namespace polyakit {
namespace detail::sampling {
struct Target;
class Kernel;
}  // namespace detail::sampling
namespace detail::mass {
struct Rung;
}

class Constraints;

/// A tuned kernel. It never changes, so threads may share it. Get one from a Distribution.
class Sampler {
 public:
  const Tuning& tuning() const { return tuning_; }
  Sampler thinned(Index thin) const;

  /// A chain at the centre, to be restored, moved or burnt in.
  Chain cold_chain() const;

  /// A chain that has forgotten its start.
  template <class Rng>
  Chain chain(Rng& rng, const Interrupt& interrupt = {}) const {
    return chain_from(detail::random_word(rng), interrupt);
  }

  /// Runs a chain that was moved until it has forgotten its start. Throws MixingError if it cannot leave it.
  void burn_in(Chain& chain, Engine& rng, const Interrupt& interrupt = {}) const;

  /// Fills each row of `out` with the mean of p, or of outmat * p if `outmat` has rows, over one batch.
  void run(Chain& chain, Engine& rng, const RowMatrixView& outmat, Eigen::Ref<RowMatrix> out,
           const RunOptions& options = {}) const;

  /// Burns in `count` chains on threads. Chain number c has the stream Engine(seed, c), wherever it runs.
  std::vector<Snapshot> start_chains(std::uint64_t seed, Index count, const StartOptions& options = {}) const;

  /// As `run`, on threads. `out` has the same number of rows for each chain, one chain after another. Of
  /// those, it fills `begin` to `end`.
  void run_chains(std::vector<Snapshot>& chains, const RowMatrixView& outmat, Eigen::Ref<RowMatrix> out,
                  Index begin, Index end, const RunOptions& options = {}) const;

  /// Checks a snapshot from a file. If its parts do not agree with each other, as after a change of build,
  /// the chain starts anew at its point. Throws std::invalid_argument if that lies outside the set.
  Snapshot adopt(const Snapshot& stored) const;

  /// Replays single steps of the isotropic kernel. A row holds p, the direction and the proposal; and then
  /// the chord's two ends, the two uniforms, the log of the Metropolis ratio, and whether it passed.
  RowMatrix trace(const Snapshot& from, Index steps, const Interrupt& interrupt = {}) const;

 private:
  friend class Distribution;
  Sampler(std::shared_ptr<const detail::sampling::Target> target,
          std::shared_ptr<const detail::sampling::Kernel> kernel, Tuning tuning)
      : target_(std::move(target)), kernel_(std::move(kernel)), tuning_(tuning) {}

  Chain chain_from(std::uint64_t seed, const Interrupt& interrupt) const;
  Chain restored(const Snapshot& snapshot) const;
  bool fits(const Snapshot& stored) const;
  void require_own(const Chain& chain) const;

  std::shared_ptr<const detail::sampling::Target> target_;
  std::shared_ptr<const detail::sampling::Kernel> kernel_;
  Tuning tuning_;
};

/// The draws of several chains, and what `Sampler::run_chains` needs to make the next ones.
struct Run {
  RowMatrix draws;  ///< A row each, one chain after another, as `summarize` takes them.
  Sampler sampler;
  std::vector<Snapshot> chains;
};

/// What can be sampled: a `ConstrainedDirichlet` or a `Uniform`. It never changes, so threads may share it.
class Distribution {
 public:
  Index size() const;

  /// Whether the constraints fix each entry of p or, if `outmat` has rows, of outmat * p.
  std::vector<bool> fixed_outputs(const RowMatrixView& outmat = RowMatrix()) const;

  /// Chooses a kernel that mixes, on outmat * p too. Throws MixingError if there is none and `thin` is 0.
  template <class Rng>
  Sampler warm_up(Rng& rng, const WarmUpOptions& options = {},
                  const RowMatrixView& outmat = RowMatrix()) const {
    return warm_up_from(detail::random_word(rng), options, outmat);
  }

  /// The same from the stream of `seed` that no chain of `Sampler::start_chains` uses.
  Sampler warm_up_chains(std::uint64_t seed, const WarmUpOptions& options = {},
                         const RowMatrixView& outmat = RowMatrix()) const;

  /// The sampler that an earlier warm-up of this problem chose.
  Sampler sampler(const Tuning& tuning, const Interrupt& interrupt = {}) const;

  /// Nearly independent draws, one a row, from one chain.
  template <class Rng>
  RowMatrix sample(Index draws, Rng& rng, const WarmUpOptions& options = {}) const {
    detail::require(draws >= 0, "draws must be at least 0, not ", draws);
    const Sampler tuned = warm_up(rng, options);
    Chain chain = tuned.chain(rng, options.interrupt);
    Engine engine(detail::random_word(rng));
    RowMatrix out(draws, size());
    tuned.run(chain, engine, RowMatrix(), out, {1, options.interrupt});
    return out;
  }

  /// `draws` from each of several chains: those of Python's `sample(draws, rng=seed)`, on any number of
  /// threads.
  Run sample_chains(Index draws, std::uint64_t seed, const ChainsOptions& options = {}) const;

 protected:
  explicit Distribution(detail::sampling::Target target);

 private:
  friend class MassEstimator;
  friend struct detail::mass::Rung;

  Sampler warm_up_from(std::uint64_t seed, const WarmUpOptions& options, const RowMatrixView& outmat) const;

  std::shared_ptr<const detail::sampling::Target> target_;
};

/// Throws std::invalid_argument unless each alpha is 0 or from 1e-8 to 1e12, and not all are 0.
void check_alpha(const VectorView& alpha);

/// The density prod p^(alpha - 1) on a polytope in a simplex.
class ConstrainedDirichlet : public Distribution {
 public:
  /// Throws std::invalid_argument on a bad alpha, or infinite mass. Where an alpha is 0, `region` must
  /// force the variable to zero.
  ConstrainedDirichlet(const VectorView& alpha, const Polytope& region, const Interrupt& interrupt = {})
      : ConstrainedDirichlet(alpha, region, Likelihood(), interrupt) {}

  /// The same density times a likelihood. It also throws if the likelihood is zero on the whole set.
  ConstrainedDirichlet(const VectorView& alpha, const Polytope& region, const Likelihood& likelihood,
                       const Interrupt& interrupt = {});

  /// Forces those variables to zero, and reduces the constraints. It needs exact/reduce.hpp, and is a
  /// template so that nothing else here needs GMP.
  template <class Given, std::enable_if_t<std::is_same_v<Given, Constraints>, int> = 0>
  ConstrainedDirichlet(const VectorView& alpha, Given constraints, const Likelihood& likelihood = {},
                       const Interrupt& interrupt = {})
      : ConstrainedDirichlet(alpha, reduce(std::move(constraints.force_zeros(alpha)), interrupt).polytope,
                             likelihood, interrupt) {}
};

/// The uniform distribution on any bounded polytope. Its draws are points x in place of p.
class Uniform : public Distribution {
 public:
  /// `region` comes from `Constraints::in_space`.
  explicit Uniform(const Polytope& region, const Interrupt& interrupt = {});

  /// Reduces the constraints first. It needs exact/reduce.hpp.
  template <class Given, std::enable_if_t<std::is_same_v<Given, Constraints>, int> = 0>
  explicit Uniform(Given constraints, const Interrupt& interrupt = {})
      : Uniform(reduce(std::move(constraints), interrupt).polytope, interrupt) {}
};

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/sample/distribution.ipp>
#include <polyakit/detail/sample/sampler.ipp>
#endif
