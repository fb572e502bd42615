// The mass of the set under a Dirichlet distribution, and Bayes factors.
#pragma once

#include <polyakit/sample/sampler.hpp>

namespace polyakit {
namespace detail::mass {
struct Plan;
}

/// A natural log, with its standard error. Of a closed form, that is the rounding error.
struct LogMass {
  double value, se;
};

struct MassOptions {
  double se = 0.01;  ///< The standard error to reach.
  Index threads = 1;
  Interrupt interrupt{};
};

/// A log mass as a sum of closed forms and of stages to simulate. Use it only to run the simulation's tasks
/// in other processes; `log_mass` and `log_bayes_factor` do the rest. It never changes.
class MassEstimator {
 public:
  /// A stage, and a number within it. A task's result depends on nothing else but the estimator.
  using Task = std::pair<Index, Index>;
  /// Returns what `run` would.
  using Runner = std::function<RowMatrix(const std::vector<Task>&)>;

  /// For the log mass of `posterior`, less that of `prior` unless it is null.
  static MassEstimator plan(const Distribution& posterior, const Distribution* prior, std::uint64_t seed,
                            const MassOptions& options = {});

  /// Two processes that plan with the same arguments may share tasks if this agrees. It may not where their
  /// processors differ.
  double fingerprint() const;

  /// A row for each task.
  RowMatrix run(const std::vector<Task>& tasks, Index threads = 1, const Interrupt& interrupt = {}) const;

  /// Asks for rounds of tasks until the standard error is reached.
  LogMass estimate(const Runner& runner) const;
  LogMass estimate(Index threads = 1, const Interrupt& interrupt = {}) const;

 private:
  explicit MassEstimator(std::shared_ptr<const detail::mass::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const detail::mass::Plan> plan_;
};

/// The log of the probability of the inequalities, under the Dirichlet with no constraints, times the density
/// of the equalities' left sides at their right sides. Factors and Gaussian errors weigh it.
/// Throws std::invalid_argument if inequalities imply an equality, and MixingError rather than understate the
/// error. The result does not depend on the threads.
template <class Rng>
LogMass log_mass(const ConstrainedDirichlet& model, Rng& rng, const MassOptions& options = {}) {
  return MassEstimator::plan(model, nullptr, detail::random_word(rng), options)
      .estimate(options.threads, options.interrupt);
}

/// The log Bayes factor of the constrained model against the unconstrained one. `posterior` and `prior` have
/// the same constraints, and their alphas differ by the counts.
template <class Rng>
LogMass log_bayes_factor(const ConstrainedDirichlet& posterior, const ConstrainedDirichlet& prior, Rng& rng,
                         const MassOptions& options = {}) {
  return MassEstimator::plan(posterior, &prior, detail::random_word(rng), options)
      .estimate(options.threads, options.interrupt);
}

/// The log of the polytope's volume, within its affine hull. A single point's is 0.
template <class Rng>
LogMass log_volume(const Uniform& region, Rng& rng, const MassOptions& options = {}) {
  return MassEstimator::plan(region, nullptr, detail::random_word(rng), options)
      .estimate(options.threads, options.interrupt);
}

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/sample/mass/mass.ipp>
#endif
