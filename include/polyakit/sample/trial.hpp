// Measures what an effective draw costs under one tuning.
#pragma once

#include <polyakit/parallel.hpp>
#include <polyakit/sample/kernels.hpp>
#include <polyakit/sample/probes.hpp>

namespace polyakit::detail {

/// The pilot runs of one candidate. Each call of `advance` narrows down the cost of an effective draw.
class Trial {
 public:
  /// What the trials of one warm-up share.
  struct Context {
    std::shared_ptr<const Target> target;
    Eigen::Ref<const RowMatrix> outmat;
    std::uint64_t seed;
    Index threads;
    Interrupt interrupt;
    Workshop workshop{*target, interrupt};
    std::optional<Probes> probes{};
    double spent = 0;
    std::uint64_t streams = 0;
  };

  explicit Trial(const Candidate& candidate) : tuning(candidate.tuning), cost(candidate.least_cost) {}

  void advance(Context& context) {
    if (kernel && !context.probes) context.probes.emplace(*context.target, context.outmat);
    const double time = !kernel ? begin(context) : watched_.empty() ? screen(context) : measure(context);
    if (!kernel) return;
    const Review review = kernel->review(tuning, counts());
    if (review.retuned)
      *this = Trial({*review.retuned, review.cost_growth < infinity ? cost * review.cost_growth : infinity});
    else if (time > 0)
      finish(std::max(time, review.least_time / double(spacing_)));
  }

  /// The work that the next call of `advance` takes.
  double next_work() const { return double(chain_count * next_draws() * spacing_) * sweep_work_; }

  Tuning tuning;
  std::unique_ptr<Kernel> kernel;
  double cost;  ///< Of an effective draw; until `is_measured`, an optimistic guess.
  bool is_measured = false;

 private:
  static constexpr Index chain_count = 4, screening_draws = 64, most_watched = 12;
  /// Draws this correlated are too few to judge by.
  static constexpr double longest_time = 10;

  // Each stage returns the autocorrelation time in draws, or 0 if that is not yet known.

  double begin(Context& context) {
    kernel = make_kernel(context.workshop, tuning);
    if (!kernel) {
      cost = infinity;
      return 0;
    }
    for (Index c = 0; c < chain_count; ++c) {
      chains_.emplace_back(context.target, *kernel, 1);
      engines_.emplace_back(context.seed, ++context.streams);
    }
    run(context, 16, {});
    cost = std::max(cost, sweep_work_);
    tuning.burn_in = 32;
    return 0;
  }

  double work() const {
    double sum = 0;
    for (const Chain& chain : chains_) sum += chain.kernel().work;
    return sum;
  }

  PilotCounts counts() const {
    PilotCounts sum;
    for (const Chain& chain : chains_) {
      const auto& [tried, accepted, failed] = chain.kernel().tests;
      sum.tried += tried, sum.accepted += accepted, sum.failed += failed;
      sum.sweeps += double(chain.state().sweeps);
    }
    return sum;
  }

  Index next_draws() const {
    if (watched_.empty()) return screening_draws;
    const double draw_work = double(spacing_) * sweep_work_;
    return draw_work > 3e6 ? 128 : std::clamp<Index>(Index(1e7 / (draw_work + 2e4)), 192, 512);
  }

  /// Runs the chains on, and returns the probes' autocorrelation times, in draws.
  std::vector<double> run(Context& context, Index draws, const Indices& probes) {
    std::vector<Matrix> values(probes.size(), Matrix(draws, chain_count));
    const double before = work(), sweeps = double(chain_count * draws * spacing_);
    const Index threads = sweeps * std::max(sweep_work_, cost / 8) > 1e6 ? context.threads : 1;
    parallel_for(chain_count, threads, context.interrupt, [&](Index c, const Interrupt& check) {
      for (Index d = 0; d < draws; ++d) {
        chains_[c].advance(engines_[c], spacing_, check);
        for (std::size_t k = 0; k < probes.size(); ++k)
          values[k](d, c) = context.probes->read(probes[k], chains_[c].state(), kernel->keeps_logs());
      }
    });
    context.spent += work() - before;
    sweep_work_ = (work() - before) / sweeps;
    std::vector<double> times;
    for (std::size_t k = 0; k < probes.size(); ++k)
      times.push_back(context.probes->autocorrelation_time(probes[k], values[k]));
    return times;
  }

  /// Picks the slowest probes. The largest of many noisy times is too large, so a fresh run measures them.
  double screen(Context& context) {
    Indices probes(context.probes->size());
    std::iota(probes.begin(), probes.end(), 0);
    const std::vector<double> times = run(context, screening_draws, probes);
    std::stable_sort(probes.begin(), probes.end(), [&](Index a, Index b) { return times[a] > times[b]; });
    if (too_slow(times[probes[0]])) return 0;
    for (Index probe : probes)
      if (context.probes->is_output(probe) || Index(watched_.size()) < most_watched)
        watched_.push_back(probe);
    cost = std::max(1.0, 0.4 * times[probes[0]]) * double(spacing_) * sweep_work_;
    return 0;
  }

  double measure(Context& context) {
    const std::vector<double> times = run(context, next_draws(), watched_);
    const double worst = *std::max_element(times.begin(), times.end());
    const double mean = std::accumulate(times.begin(), times.end(), 0.0) / double(times.size());
    return too_slow(worst / 1.5) ? 0 : std::max(mean, 0.85 * worst);
  }

  bool too_slow(double time) {
    if (time <= longest_time) return false;
    cost = 0.4 * time * double(spacing_) * sweep_work_;
    spacing_ *= std::clamp<Index>(Index(time / 4), 2, 8);
    tuning.burn_in = 32 * spacing_;
    watched_.clear();
    return true;
  }

  /// Thins until a first-order autoregression with this time has correlation 0.17: 0.7 effective draws each.
  void finish(double time) {
    const double correlation = std::max(time - 1, 1e-3) / (time + 1);
    tuning.thin = Index(std::ceil(double(spacing_) * std::log(0.17) / std::log(correlation)));
    if (spacing_ > 1) tuning.thin = std::max(tuning.thin, spacing_);
    tuning.burn_in = 16 * tuning.thin;
    const double left = std::pow(correlation, double(tuning.thin) / double(spacing_));
    cost = double(tuning.thin) * sweep_work_ * (1 + left) / (1 - left);
    is_measured = true;
    chains_.clear();
  }

  std::vector<Chain> chains_;
  std::vector<Engine> engines_;
  Indices watched_;
  Index spacing_ = 1;
  double sweep_work_ = 0;
};

}  // namespace polyakit::detail
