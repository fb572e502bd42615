// An independence sampler that renews every coordinate at once: it draws unconstrained gamma variates, and
// tilts them until the rows hold.
#pragma once

#include <optional>

#include <polyakit/detail/random/lane_variates.hpp>
#include <polyakit/detail/sample/kernels/hit_and_run.hpp>
#include <polyakit/detail/sample/kernels/tilt/plan.hpp>
#include <polyakit/detail/sample/kernels/tilt/solver.hpp>

namespace polyakit::detail::sampling {

/// Inequalities looser than `Tuning::looseness` are checked, not solved for. `Tuning::moves` is the
/// hit-and-run moves between two batches of proposals.
class Tilt : public Cloneable<Tilt> {
 public:
  using Companion = HitAndRun<Circuits>;

  static std::string why_untrusted(const Target& target) {
    return target.has_only_strata ? "" : Companion::why_untrusted(target);
  }

  static std::vector<Candidate> candidates(const Target& target) {
    const StandardForm& form = *target.form;
    std::vector<Candidate> list;
    std::vector<std::size_t> counts;
    for (double looseness : {2.0, 8.0, 0.0}) {
      const std::size_t tight = tight_slacks(form, *target.centre, looseness).size();
      const double rows = double(form.equalities()) + double(tight);
      if (std::count(counts.begin(), counts.end(), tight) || rows * double(form.size()) > most_row_entries ||
          rows > StandardForm::most_dense_rows)
        continue;
      const double cost =
          double(form.size()) * (4 + 0.5 * rows + 0.06 * rows * rows) * (list.empty() ? 1 : 10);
      Tuning tuning;
      tuning.looseness = looseness;
      list.push_back({tuning, cost, target.has_only_strata});
      counts.push_back(tight);
    }
    return list;
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    const Target& target = tables.target;
    auto plan = std::make_shared<TiltPlan>(*target.form, *target.centre, tuning.looseness, tables.interrupt);
    if (!plan->is_usable()) return nullptr;
    std::optional<Companion> companion;
    const Index moves = tuning.moves == 0 && target.has_modes ? target.form->dimension() : tuning.moves;
    if (moves > 0 && !plan->is_direct) companion.emplace(tables, moves);
    return std::make_unique<Tilt>(target.form, std::move(plan), std::move(companion), tables.interrupt);
  }

  /// A `companion` moves x between batches, and so frees a chain that a large weight holds.
  Tilt(std::shared_ptr<const StandardForm> form, std::shared_ptr<const TiltPlan> plan,
       std::optional<Companion> companion, const Interrupt& interrupt)
      : form_(std::move(form)),
        plan_(std::move(plan)),
        companion_(std::move(companion)),
        solver_(plan_->system),
        variates_(form_->size()),
        x_(form_->size()),
        held_(form_->size()) {
    if (!plan_->is_direct) choose_period(interrupt);
  }

  Review review(const Target& target, const Tuning& tuning, const PilotCounts& pilot) const override {
    constexpr double least_acceptance = 0.05, safe_acceptance = 0.9, least_steady_alpha = 0.5;
    const double acceptance = pilot.acceptance();
    if (companion_)  // Below the least acceptance, the companion alone is doing the work.
      return acceptance < least_acceptance ? Review::give_up() : Review::go_on(2 / acceptance - 1);
    // Where a rate or a lever comes near zero the weights have a long tail, and tilt alone sticks there.
    constexpr Index most_rejected_in_a_row = 4;
    constexpr double strong_leverage = 0.5;
    const bool rejects_often = pilot.accepted < safe_acceptance * pilot.tried;
    const bool was_held = pilot.most_rejected_in_a_row > most_rejected_in_a_row;
    const bool sticks_at_a_rate = (rejects_often || was_held) && form_->alpha.minCoeff() < least_steady_alpha;
    const bool sticks_at_a_lever = was_held && !target.levers.empty() &&
                                   target.centre->leverage[target.levers.front()] > strong_leverage;
    if (pilot.failed > 0 || sticks_at_a_rate || sticks_at_a_lever) {
      Tuning accompanied = tuning;
      accompanied.moves = form_->dimension();
      return Review::retune(accompanied);
    }
    // Rejections come in runs. Where they are rare, the probes may be too brief to show how long.
    constexpr double high_acceptance = 0.7;
    return Review::go_on(1 + (acceptance > high_acceptance ? 2.5 : 2) * (1 / acceptance - 1));
  }

  /// The memory is theta, then the log of the weight.
  Index memory_size() const override { return Index(solver_.theta.size()) + 1; }

  void enter(ChainState& state) override {
    state.memory = Vector::Zero(memory_size());
    log_weight(state) = -infinity;
    state.batch_used = lane_count;
  }

  /// Under the target, theta is independent of x. So it burns in alone, and the pair is then weighed.
  void draw_memory(ChainState& state, Engine& rng) override {
    constexpr int proposals = 64;
    // A start that outweighs a typical state this much has next to no mass, and must not hold the chain.
    constexpr double most_log_excess = 6;
    if (plan_->is_direct) return;
    held_ = state.x;
    for (int k = 0; k < proposals; ++k) try_next(state, rng, nullptr);
    state.x = held_;
    propose(rng(), &state);
    log_weight(state) = std::fmin(log_weights_[0], log_weight(state) + most_log_excess);
    state.batch_used = lane_count;
  }

  void sweep(ChainState& state, Engine& rng) override {
    try_next(state, rng, companion_ ? &*companion_ : nullptr);
  }

 private:
  /// Skipping a proposal that breaks a constraint is exact, since proposals do not depend on the state.
  void try_next(ChainState& state, Engine& rng, Companion* companion) {
    constexpr int most_skipped = 16;
    for (int skipped = 0; skipped < most_skipped; ++skipped) {
      if (state.batch_used >= lane_count)
        begin_batch(state, rng, companion);
      else if (state.batch_seed != seed_)
        propose(state.batch_seed, nullptr);
      const int lane = static_cast<int>(state.batch_used++);
      if (!is_valid_[lane]) continue;
      const bool passes = accept(rng, log_weights_[lane] - log_weight(state));
      tests.count(passes);
      if (!passes) return;
      state.x = proposal(lane);
      for (std::size_t k = 0; k < solver_.theta.size(); ++k) state.memory[Index(k)] = solver_.theta[k][lane];
      log_weight(state) = log_weights_[lane];
      return;
    }
  }

  static double& log_weight(ChainState& state) { return state.memory[state.memory.size() - 1]; }

  /// The variates are spent by then, so their memory holds the proposals.
  Eigen::Map<Vector> proposal(int lane) {
    return {reinterpret_cast<double*>(variates_.data()) + lane * form_->size(), form_->size()};
  }

  void choose_period(const Interrupt& interrupt) {
    constexpr std::uint64_t most_batches = 8;
    constexpr double most_work = 3e6, clear_loss = 1.3;
    double least = infinity;
    int best = 1;
    for (int period : {1, 2, 3, 4, 6, 8, 12}) {
      solver_.period = period;
      work = 0;
      for (std::uint64_t seed = 0; seed < most_batches && work < most_work; ++seed) propose(seed, nullptr);
      poll(interrupt);
      const double cost = work / double(*seed_ + 1);
      if (cost > clear_loss * least) break;
      if (cost < least) best = period;
      least = std::min(least, cost);
    }
    solver_.period = best;
    work = tests.failed = 0;
    seed_.reset();
  }

  void begin_batch(ChainState& state, Engine& rng, Companion* companion) {
    state.batch_seed = rng();
    state.batch_used = 0;
    if (!companion) return propose(state.batch_seed, nullptr);
    companion->sweep(state, rng);
    work += std::exchange(companion->work, 0);
    // x has moved, so lane 0 weighs it anew. A state that could not have been proposed must not be left.
    propose(state.batch_seed, &state);
    log_weight(state) = std::isnan(log_weights_[0]) ? infinity : log_weights_[0];
    state.batch_used = 1;
  }

  void propose(std::uint64_t seed, const ChainState* current) {
    seed_ = seed;
    draw_variates(seed);
    if (plan_->is_direct) {
      scale_strata();
    } else {
      if (current) solver_.invert(current->x, plan_->source, current->memory.data(), variates_.data());
      log_weights_ = solver_.solve(variates_.data(), x_.data());
      work += std::exchange(solver_.work, 0);
    }
    is_valid_ = log_weights_ == log_weights_;
    for (int lane = 0; lane < lane_count; ++lane) tests.failed += solver_.has_failed[lane] != 0;
    check_the_rest();
    const Index size = form_->size();
    double* proposals = proposal(0).data();
    for (Index i = 0; i < size; ++i)
      for (int lane = 0; lane < lane_count; ++lane) proposals[lane * size + i] = x_[i][lane];
    work += 150 + 6 * double(size);
  }

  /// Calls `action(begin, end, chunk)` on each run of columns of one stratum and kind.
  template <class Action>
  void for_each_group(Action action) const {
    const auto& chunks = plan_->system->chunks;
    for (auto first = chunks.begin(), last = first; first != chunks.end(); first = last) {
      while (last != chunks.end() && last->stratum == first->stratum && last->is_bounded == first->is_bounded)
        ++last;
      action(first->begin, last[-1].end, *first);
    }
  }

  void draw_variates(std::uint64_t seed) {
    LaneEngine engine(seed);
    const Vector& shape = plan_->system->shape;
    for_each_group([&](Index begin, Index end, const TiltSystem::Chunk& chunk) {
      if (chunk.is_bounded)
        std::generate(variates_.data() + begin, variates_.data() + end, [&] { return engine.uniform(); });
      else
        fill_gammas(engine, &shape[begin], end - begin, plan_->is_direct, &variates_[begin]);
      work += double(end - begin) * (shape[begin] == 1 ? 6 : 25);
    });
    if (plan_->is_direct) return;
    for (Index c = 0; c < shape.size(); ++c) variates_[c] *= 1 / (1 + plan_->system->excess_rate[c]);
  }

  void scale_strata() {
    for_each_group([&](Index begin, Index end, const TiltSystem::Chunk& chunk) {
      const Lanes sum = std::accumulate(variates_.data() + begin, variates_.data() + end, Lanes{});
      const Lanes factor = plan_->share[chunk.stratum] / sum;
      for (Index c = begin; c < end; ++c) x_[plan_->system->variable[c]] = factor * variates_[c];
    });
  }

  /// Puts the slacks in their places, and tests the constraints that were left out.
  void check_the_rest() {
    const StandardForm& form = *form_;
    for (Index i = Index(plan_->source.size()) - 1; i >= form.weights(); --i) x_[plan_->source[i]] = x_[i];
    for (Index i : plan_->loose) {
      const Index s = i - form.weights();
      x_[i] = form.rhs[form.equalities() + s] - dot(form.A_ub, s, x_.data());
      work += 0.4 * double(term_count(form.A_ub, s));
    }
    for (const Indices* list : {&plan_->loose, &plan_->bounded})
      for (Index i : *list) is_valid_ &= (x_[i] >= form.lower[i]) & (x_[i] <= form.upper[i]);
  }

  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const TiltPlan> plan_;
  std::optional<Companion> companion_;
  TiltSolver solver_;
  LaneVector variates_, x_;
  Vector held_;
  Lanes log_weights_{};
  LaneMask is_valid_{};
  std::optional<std::uint64_t> seed_;  ///< Of the batch in hand.
};

}  // namespace polyakit::detail::sampling
