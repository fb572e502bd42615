// Measures what an effective draw costs under one tuning.
#pragma once

#include <polyakit/detail/parallel.hpp>
#include <polyakit/detail/sample/kernels/table.hpp>
#include <polyakit/detail/sample/markov_chain.hpp>
#include <polyakit/detail/sample/warm_up/probes.hpp>
#include <polyakit/detail/sample/warm_up/starts.hpp>

namespace polyakit::detail::sampling {

/// The pilot runs of one candidate. Each call of `advance` narrows down the cost of an effective draw.
class Pilot {
 public:
  /// What the pilots of one warm-up share.
  struct Context {
    std::shared_ptr<const Target> target;
    RowMatrixView outmat;
    std::uint64_t seed;
    Index threads;
    Interrupt interrupt;
    SharedTables tables{*target, interrupt};
    Probes probes{*target, outmat};
    std::vector<Vector> starts = pilot_starts(tables, Engine(seed));
    double spent = 0;
    std::uint64_t streams = 0;
  };

  explicit Pilot(const Candidate& candidate)
      : tuning(candidate.tuning), cost(presumed_cost(candidate.least_cost)) {}

  void advance(Context& context) {
    const double time = !kernel ? begin(context) : watched_.empty() ? screen(context) : measure(context);
    if (!kernel) return;
    const Review review = kernel->review(*context.target, tuning, counts());
    least_time_ = review.least_time;
    if (review.retuned)
      restart(*review.retuned, review.cost_growth < infinity ? cost * review.cost_growth : infinity);
    else if (time > 0 && deserves_a_longer_run(time))
      lengthening_ = longer_run;
    else if (time > 0)
      finish(std::max(time, least_time_ / double(spacing_)));
  }

  /// The work that the next call of `advance` takes.
  double next_work() const {
    constexpr double guessed_sweeps = 64;
    return kernel ? double(chain_count() * next_draws() * spacing_) * sweep_work_ : guessed_sweeps * cost;
  }

  /// The kernel knows that it seldom repeats a state, so the probes need only show that nothing lags.
  bool is_nearly_independent() const {
    constexpr double longest_short_time = 2.1;
    return spacing_ == 1 && least_time_ > 0 && least_time_ < longest_short_time;
  }

  Tuning tuning;
  std::unique_ptr<Kernel> kernel;
  double cost;  ///< Of an effective draw; until `is_measured`, an optimistic guess.
  bool is_measured = false;
  double spent = 0;

 private:
  /// The share of the slowest probe's time that a guess at the cost counts on.
  static constexpr double optimism = 0.4;

  /// Above this work, a sweep is dear: to screen it takes a time that a user feels.
  static constexpr double dear_sweep_work = 2e5;
  static constexpr Index longer_run = 4;

  /// For each probe, a column a chain.
  using Readings = std::vector<Matrix>;

  Index chain_count() const { return Index(chains_.size()); }

  /// A cheap sweep is tried in the hope that it is an independent draw. A dear one must look good without
  /// that.
  static double presumed_cost(double sweep_work) {
    constexpr double usual_time = 3;
    return sweep_work * (sweep_work > dear_sweep_work ? usual_time : 1);
  }

  void restart(const Tuning& retuned, double guess) {
    Pilot fresh({retuned, 0});
    fresh.cost = guess;
    fresh.spent = spent;
    *this = std::move(fresh);
  }

  // Each stage returns the autocorrelation time in draws, or 0 if that is not yet known.

  double begin(Context& context) {
    constexpr Index first_sweeps = 16;
    constexpr double heavy_sweep_work = 1e6;
    kernel = make_kernel(context.tables, tuning);
    if (!kernel) {
      cost = infinity;
      return 0;
    }
    for (const Vector& start : context.starts) {
      chains_.emplace_back(context.target, *kernel, tuning, start);
      engines_.emplace_back(context.seed, ++context.streams);
    }
    has_levers_ = !context.target->levers.empty() || context.target->has_modes;
    has_small_alphas_ = context.target->form->alpha.minCoeff() < 1;
    run(context, first_sweeps / 4, {});
    // Where there are modes, the screening must see how long the pilots take to leave theirs.
    if (sweep_work_ < heavy_sweep_work && !context.target->has_modes)
      run(context, first_sweeps - first_sweeps / 4, {});
    cost = std::max(cost, presumed_cost(sweep_work_));
    tuning.burn_in = 2 * first_sweeps;
    return 0;
  }

  /// Picks the slowest probes. The largest of many noisy times is too large, so a fresh run measures them.
  double screen(Context& context) {
    constexpr Index most_watched = 12;
    const Probes& probes = context.probes;
    Indices all(probes.size());
    std::iota(all.begin(), all.end(), 0);
    const Readings readings = run(context, next_draws(), all);
    const std::vector<double> times = times_of(probes, all, readings);
    std::stable_sort(all.begin(), all.end(), [&](Index a, Index b) { return times[a] > times[b]; });
    // A kernel that knows its own time repeats whole states, and some probe always meets a long repeat at a
    // rare value. Where longer runs are dear, the next stage judges whether they are needed.
    constexpr double inflation_by_repeats = 3.5;
    const bool is_inflated = least_time_ > 0 && sweep_work_ > dear_sweep_work && !context.target->has_modes;
    const double worst = times[all[0]] / (is_inflated ? inflation_by_repeats : 1);
    if (too_slow(worst)) return 0;
    for (Index rank = 0; rank < probes.size(); ++rank) {
      if (rank >= most_watched && !probes.is_vital(all[rank])) continue;
      watched_.push_back(all[rank]);
      last_readings_.push_back(readings[all[rank]]);
    }
    cost = std::max(1.0, is_nearly_independent() ? 0 : optimism * worst) * double(spacing_) * sweep_work_;
    return 0;
  }

  double measure(Context& context) {
    constexpr double allowance = 1.5, weight_of_worst = 0.85;  // The worst of a dozen estimates is too large.
    if (lengthening_ == 1)
      tuning.burn_in =
          Index(chains_[0].state().sweeps) * (context.target->has_modes ? burn_in_margin_for_modes : 1);
    const Readings readings = run(context, next_draws(), watched_);
    const Readings before = std::exchange(last_readings_, readings);
    const std::vector<double> times = times_of(context.probes, watched_, readings);
    const double worst = *std::max_element(times.begin(), times.end());
    if (too_slow(worst / allowance)) return 0;
    for (std::size_t k = 0; k < watched_.size(); ++k)
      if (context.probes.is_sum(watched_[k]) &&
          has_drifted(before[k], readings[k], times[k], context.probes.noise(watched_[k]))) {
        lengthening_ = 1;
        return 0;
      }
    // It is so by more the shorter the run.
    if (is_nearly_independent()) return worst * std::exp(-10 / std::sqrt(double(readings[0].size())));
    return std::max(std::accumulate(times.begin(), times.end(), 0.0) / double(times.size()),
                    weight_of_worst * worst);
  }

  /// The probes ask for a thinning that the kernel thinks needless. That doubles the cost, and may be noise.
  bool deserves_a_longer_run(double time) const {
    constexpr double longest_unthinned_time = (1 + wanted_correlation) / (1 - wanted_correlation);
    constexpr double most_work = 2e8;
    return is_nearly_independent() && lengthening_ == 1 && least_time_ < longest_unthinned_time &&
           time > longest_unthinned_time && longer_run * next_work() < most_work;
  }

  static bool has_drifted(const Matrix& before, const Matrix& now, double time, double noise) {
    const auto variance_of_mean = [&](const Matrix& values) {
      return (values.array() - values.mean()).square().mean() * std::max(time, 1.0) / double(values.size());
    };
    return std::abs(now.mean() - before.mean()) >
           noise + drift_errors * std::sqrt(variance_of_mean(before) + variance_of_mean(now));
  }

  /// For each chain. These lengths trade the warm-up's time against the noise of its thinning.
  Index next_draws() const {
    constexpr double stage_work = 1e7, heavy_draw_work = 3e6, reading_work = 2e3;
    constexpr Index screening_draws = 64, usual_chains = 4;
    // Small alphas and levers give rare events, which take longer to see.
    const bool is_long = has_levers_ || (has_small_alphas_ && !is_nearly_independent());
    const double draw_work = double(spacing_) * sweep_work_;
    const Index affordable = Index((is_long ? 2 : 1) * stage_work / (draw_work + reading_work));
    const auto [least, most] =
        is_nearly_independent()
            ? std::pair<Index, Index>(has_levers_ ? 128 : 8, is_long ? 2048 : 256)
            : std::pair<Index, Index>(draw_work > heavy_draw_work ? 128 : 192, is_long ? 1024 : 512);
    if (watched_.empty()) return std::clamp(affordable, std::min(least, screening_draws), screening_draws);
    return lengthening_ * std::max(std::clamp(affordable, least, most) * usual_chains / chain_count(),
                                   std::min(least, screening_draws));
  }

  Readings run(Context& context, Index draws, const Indices& probes) {
    constexpr double least_threaded_work = 1e6;
    Readings readings(probes.size(), Matrix(draws, chain_count()));
    const double before = work(), sweeps = double(chain_count() * draws * spacing_);
    const Index threads =
        sweeps * std::max(sweep_work_, cost / 8) > least_threaded_work ? context.threads : 1;
    parallel_for(chain_count(), threads, context.interrupt, [&](Index c, const Interrupt& check) {
      for (Index d = 0; d < draws; ++d) {
        chains_[c].advance(engines_[c], spacing_, check);
        for (std::size_t k = 0; k < probes.size(); ++k)
          readings[k](d, c) = context.probes.read(probes[k], chains_[c].state(), kernel->keeps_logs());
      }
    });
    context.spent += work() - before;
    spent += work() - before;
    sweep_work_ = (work() - before) / sweeps;
    return readings;
  }

  static std::vector<double> times_of(const Probes& probes, const Indices& chosen, const Readings& readings) {
    std::vector<double> times;
    for (std::size_t k = 0; k < chosen.size(); ++k)
      times.push_back(probes.autocorrelation_time(chosen[k], readings[k]));
    return times;
  }

  double work() const {
    double sum = 0;
    for (const MarkovChain& chain : chains_) sum += chain.kernel().work;
    return sum;
  }

  PilotCounts counts() const {
    PilotCounts sum;
    for (const MarkovChain& chain : chains_) {
      const Tests& tests = chain.kernel().tests;
      sum.tried += tests.tried;
      sum.accepted += tests.accepted;
      sum.failed += tests.failed;
      sum.most_rejected_in_a_row = std::max(sum.most_rejected_in_a_row, tests.most_rejected_in_a_row);
      sum.sweeps += double(chain.state().sweeps);
    }
    return sum;
  }

  bool too_slow(double time) {
    if (time <= longest_judged_time) return false;
    cost = optimism * time * double(spacing_) * sweep_work_;
    spacing_ *= std::clamp<Index>(Index(time / 4), 2, 8);
    tuning.burn_in = 32 * spacing_;
    lengthening_ = 1;
    watched_.clear();
    last_readings_.clear();
    return true;
  }

  /// Thins as if the draws were a first-order autoregression with this time.
  void finish(double time) {
    constexpr double least_excess = 1e-3;  // Keeps the log finite.
    assert(time > 0 && kernel);
    const double correlation = std::max(time - 1, least_excess) / (time + 1);
    tuning.thin = Index(std::ceil(double(spacing_) * std::log(wanted_correlation) / std::log(correlation)));
    if (spacing_ > 1) tuning.thin = std::max(tuning.thin, spacing_);
    tuning.burn_in = std::max(tuning.burn_in, least_burn_in_draws * tuning.thin);
    const double left = std::pow(correlation, double(tuning.thin) / double(spacing_));
    cost = double(tuning.thin) * sweep_work_ * (1 + left) / (1 - left);
    is_measured = true;
    chains_.clear();
  }

  std::vector<MarkovChain> chains_;
  std::vector<Engine> engines_;
  Indices watched_;
  Readings last_readings_;  ///< Of the watched probes.
  Index spacing_ = 1, lengthening_ = 1;
  double sweep_work_ = 0, least_time_ = 0;
  bool has_levers_ = false, has_small_alphas_ = false;
};

}  // namespace polyakit::detail::sampling
