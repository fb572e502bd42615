// The independent simulations whose results add up to a log mass, and their errors.
#pragma once

#include <cmath>

#include <polyakit/detail/sample/mass/tolerances.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::mass {

/// Draws are made and weighed this many at a time.
inline constexpr Index block_length = 32;

/// Means over some draws, of terms that lie between 0 and 1.
struct Terms {
  static constexpr Index count = 3;
  double numerator = 1, denominator = 1;
  double doubt = 0;  ///< The most by which rounding may have moved the numerator.
};

/// It adds `sign` times log(E numerator / E denominator) to the log mass. The terms are bounded, so their
/// variance can be estimated however heavy the tails of the ratio of densities behind them.
struct Stage {
  using Source = std::function<Terms()>;  ///< Each call gives the next block.

  std::function<Source(Engine&, const Interrupt&)> begin;
  double work;  ///< Of a block, in counted operations. Time would make the result depend on the machine.
  Index least_blocks = 1;  ///< That a batch needs to be independent of the next.
  double unseen_draws = unseen_in_a_bridge;
  double sign = 1;

  Index blocks_a_batch() const {
    constexpr double least_work = 3e4;
    return std::max(least_blocks, Index(std::ceil(least_work / work)));
  }
  double task_work() const { return work * double(blocks_a_batch() * batches_a_task); }
};

/// The terms of each batch in turn.
inline Vector run_task(const Stage& stage, Engine rng, const Interrupt& interrupt) {
  const Stage::Source next = stage.begin(rng, interrupt);
  Matrix sums = Matrix::Zero(Terms::count, batches_a_task);
  for (auto batch : sums.colwise())
    for (Index block = 0; block < stage.blocks_a_batch(); ++block) {
      poll(interrupt);
      const Terms terms = next();
      batch += Eigen::Vector3d(terms.numerator, terms.denominator, terms.doubt);
    }
  return sums.reshaped() / double(stage.blocks_a_batch());
}

struct Estimate {
  double value = 0, variance = 0, doubt = 0;
};

/// By batch means and the delta method. `results` holds what `run_task` gave, one task after another.
inline Estimate estimate_of(const Stage& stage, const std::vector<double>& results) {
  const Index count = Index(results.size()) / Terms::count, groups = std::min(count, most_batch_groups);
  const Eigen::Map<const Matrix> batches(results.data(), Terms::count, count);
  const Vector means = batches.rowwise().mean();
  const double numerator = means[0], denominator = means[1];
  Vector deviations = Vector::Zero(groups);
  for (Index b = 0; b < count; ++b)
    deviations[b * groups / count] +=
        (batches(0, b) / numerator - batches(1, b) / denominator) / double(count);
  const double draws = double(count * stage.blocks_a_batch() * block_length);
  const double unseen = stage.unseen_draws / draws * std::max(1.0, 1 / std::min(numerator, denominator) - 1);
  const double variance = deviations.squaredNorm() * double(groups) / double(groups - 1);
  return {stage.sign * std::log(numerator / denominator), std::max(variance, unseen * unseen),
          means[2] / numerator};
}

/// How many tasks each stage should have had after the next round, for a total variance of `se` squared at
/// the least work. That is more than `done` for some stage, unless the variance has been reached.
inline Indices allocate(const std::vector<Stage>& stages, const std::vector<Estimate>& estimates,
                        const Indices& done, double se) {
  // Aiming past the goal saves rounds, and keeps a run from stopping just where its variance looks small.
  constexpr double overshoot = 1.1, most_growth = 16;
  double variance = 0, total = 0;
  std::vector<double> spreads;  // Of a single task.
  for (std::size_t s = 0; s < stages.size(); ++s) {
    variance += estimates[s].variance;
    spreads.push_back(std::sqrt(estimates[s].variance * double(done[s])));
    total += spreads[s] * std::sqrt(stages[s].task_work());
  }
  Indices wanted = done;
  for (std::size_t s = 0; s < stages.size() && variance > se * se; ++s) {
    const double best = overshoot * total * spreads[s] / std::sqrt(stages[s].task_work()) / (se * se);
    require(best <= most_tasks, "an se of ", se,
            " is too small for this problem: it would take too long to reach");
    wanted[s] = Index(std::ceil(std::clamp(best, double(done[s]), most_growth * double(done[s]))));
  }
  return wanted;
}

}  // namespace polyakit::detail::mass
