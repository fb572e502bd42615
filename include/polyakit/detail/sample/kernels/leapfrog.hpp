// What the kernels of Hamiltonian Monte Carlo share. `Tuning::time` is the mean length of a path, and
// `Tuning::step` the longest leapfrog step.
#pragma once

#include <polyakit/detail/sample/kernels/kernel.hpp>

namespace polyakit::detail::sampling {

inline bool has_sound_steps(const Tuning& tuning) {
  constexpr double most_steps = 1e6;
  return tuning.time > 0 && tuning.step > 0 && tuning.time / tuning.step < most_steps;
}

/// A fixed length could bring some direction back to where it began.
inline double jittered(double time, Engine& rng) { return time * (0.7 + 0.6 * uniform(rng)); }

/// Now and then the steps are far shorter, so that a state where the force is steep does not hold the
/// chain.
inline double shortening(const ChainState& state, Engine& rng) {
  constexpr std::uint64_t period = 32;
  return state.sweeps % period == period - 1 ? std::pow(0.25, 1 + 2 * uniform(rng)) : 1;
}

/// Shortens the steps until enough paths are accepted.
inline Review review_leapfrog(const Tuning& tuning, const PilotCounts& pilot, double least_acceptance) {
  constexpr double step_shrinkage = 0.75, shortest_step = 0.003, cost_growth = 1.15;
  if (tuning.step == 0 || pilot.acceptance() >= least_acceptance) return Review::go_on();
  Tuning shorter = tuning;
  shorter.step *= step_shrinkage;
  return shorter.step > shortest_step ? Review::retune(shorter, cost_growth) : Review::give_up();
}

}  // namespace polyakit::detail::sampling
