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
      const double cost = least_cost(form, rows) * (list.empty() ? 1 : 10);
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
    return std::make_unique<Tilt>(target.form, std::move(plan), std::move(companion));
  }

  /// A `companion` moves x between batches, and so frees a chain that a large weight holds.
  Tilt(std::shared_ptr<const StandardForm> form, std::shared_ptr<const TiltPlan> plan,
       std::optional<Companion> companion)
      : form_(std::move(form)),
        plan_(std::move(plan)),
        companion_(std::move(companion)),
        solver_(plan_->system),
        variates_(form_->size()),
        totals_(plan_->system->has_pools() ? plan_->system->size() : 0),
        x_(form_->size()),
        held_(form_->size()) {}

  Review review(const Target& target, const Tuning& tuning, const PilotCounts& pilot) const override {
    constexpr double least_acceptance = 0.05, safe_acceptance = 0.9, least_steady_alpha = 0.5;
    const double acceptance = pilot.acceptance();
    constexpr double strong_leverage = 0.5;
    const bool rejects_often = pilot.accepted < safe_acceptance * pilot.tried;
    const bool has_strong_lever =
        !target.levers.empty() && target.centre->leverage[target.levers.front()] > strong_leverage;
    if (companion_) {
      if (acceptance < least_acceptance) return Review::give_up();  // The companion alone is doing the work.
      // A strong lever's lower tail holds the chain for a few sweeps, but too seldom for the probes to be
      // sure.
      constexpr double time_in_a_tail = 2.5;
      return Review::go_on(std::max(2 / acceptance - 1, has_strong_lever ? time_in_a_tail : 0));
    }
    // Where a rate or a lever comes near zero the weights have a long tail, and tilt alone sticks there.
    constexpr Index most_rejected_in_a_row = 4;
    const bool was_held = pilot.most_rejected_in_a_row > most_rejected_in_a_row;
    const bool sticks_at_a_rate = (rejects_often || was_held) && form_->alpha.minCoeff() < least_steady_alpha;
    const bool sticks_at_a_lever = was_held && has_strong_lever;
    if (pilot.failed > 0 || sticks_at_a_rate || sticks_at_a_lever) {
      Tuning accompanied = tuning;
      accompanied.moves = form_->dimension();
      return Review::retune(accompanied);
    }
    // Rejections come in runs. Where they are rare, the probes may be too brief to show how long.
    constexpr double high_acceptance = 0.7;
    return Review::go_on(1 + (acceptance > high_acceptance ? 2.5 : 2) * (1 / acceptance - 1));
  }

  /// The memory is theta, with the log of the weight in place of its first entry, which is always zero. A
  /// longer memory, as in files of format 1, belongs to other weights, and is drawn again.
  Index memory_size() const override { return Index(solver_.theta.size()); }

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
  /// The work of a proposal, times a guess at the proposals a draw takes, which grow with the leverages.
  static double least_cost(const StandardForm& form, double rows) {
    const double size = double(form.size()), terms = std::min(rows, 3 * form.density());
    const double work = size * (4 + 0.5 * terms + 0.012 * terms * terms) + rows * rows * rows / 100;
    return work * (1 + rows * rows * rows / (size * size));
  }

  /// Skipping a proposal that breaks a constraint is exact, since proposals do not depend on the state.
  void try_next(ChainState& state, Engine& rng, Companion* companion) {
    constexpr int most_skipped = 16;
    for (int skipped = 0; skipped < most_skipped; ++skipped) {
      if (state.batch_used >= lane_count || state.batch_seed != seed_) fetch_batch(state, rng, companion);
      work += work_a_proposal_;
      const int lane = static_cast<int>(state.batch_used++);
      if (!is_valid_[lane]) continue;
      const bool passes = accept(rng, log_weights_[lane] - log_weight(state));
      tests.count(passes);
      if (!passes) return;
      state.x = proposal(lane);
      for (std::size_t k = 1; k < solver_.theta.size(); ++k) state.memory[Index(k)] = solver_.theta[k][lane];
      log_weight(state) = log_weights_[lane];
      return;
    }
  }

  static double& log_weight(ChainState& state) { return state.memory[0]; }

  /// The variates are spent by then, so their memory holds the proposals.
  Eigen::Map<Vector> proposal(int lane) {
    return {reinterpret_cast<double*>(variates_.data()) + lane * form_->size(), form_->size()};
  }

  /// A batch's work is counted as its proposals are used, so that a few sweeps show what one costs.
  void fetch_batch(ChainState& state, Engine& rng, Companion* companion) {
    const double before = work;
    state.batch_used >= lane_count ? begin_batch(state, rng, companion) : propose(state.batch_seed, nullptr);
    work_a_proposal_ = (std::exchange(work, before) - before) / double(lane_count - state.batch_used);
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
    const TiltSystem& system = *plan_->system;
    if (system.has_pools()) add_up_pools();
    if (plan_->is_direct) {
      for (Index h = 0; h < system.size(); ++h) split_pool(h, plan_->share[h] / totals_[h]);
    } else {
      solve(system.has_pools() ? totals_ : variates_, current);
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

  void draw_variates(std::uint64_t seed) {
    LaneEngine engine(seed);
    const TiltSystem& system = *plan_->system;
    for (const Chunk& chunk : system.chunks) {
      const Index begin = system.first_member[chunk.begin], count = system.first_member[chunk.end] - begin;
      if (chunk.is_bounded)
        std::generate_n(&variates_[begin], count, [&] { return engine.uniform(); });
      else
        fill_gammas(engine, &system.member_shape[begin], count, plan_->is_direct, &variates_[begin]);
      work += double(count) * (system.member_shape[begin] == 1 ? 8 : 35);
    }
  }

  void add_up_pools() {
    const Indices& first = plan_->system->first_member;
    for (std::size_t c = 0; c < totals_.size(); ++c)
      totals_[c] = std::accumulate(variates_.data() + first[c], variates_.data() + first[c + 1], Lanes{});
    work += 1.5 * double(variates_.size());
  }

  /// The variates' shares of their total are independent of it, and are the Dirichlet that splits a pool.
  void split_pool(Index column, Lanes factor) {
    const TiltSystem& system = *plan_->system;
    for (Index k = system.first_member[column], end = system.first_member[column + 1]; k < end; ++k)
      x_[system.members[k]] = factor * variates_[k];
  }

  /// `by_column` has a variate for each column of the system.
  void solve(LaneVector& by_column, const ChainState* current) {
    const TiltSystem& system = *plan_->system;
    for (const Chunk& chunk : system.chunks)
      for (Index c = chunk.begin; c < chunk.end && !chunk.is_bounded; ++c)
        by_column[c] *= 1 / system.stiffness[c];
    if (current) {
      for (Index k = 0; k < memory_size(); ++k) solver_.theta[k] = broadcast(k > 0 ? current->memory[k] : 0);
      solver_.invert(current->x, plan_->source, by_column.data());
    }
    log_weights_ = solver_.solve(by_column.data(), x_.data());
    work += std::exchange(solver_.work, 0);
    for (Index c = 0; c < Index(totals_.size()); ++c) {
      if (system.first_member[c + 1] == system.first_member[c] + 1) continue;
      const Lanes factor = x_[system.variable[c]] / (totals_[c] * system.stiffness[c]);
      split_pool(c, totals_[c] > 0 ? factor : Lanes{});  // Tiny alphas can all underflow.
    }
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
  LaneVector variates_, totals_, x_;  ///< By member, by pool, and by variable.
  Vector held_;
  double work_a_proposal_ = 0;
  Lanes log_weights_{};
  LaneMask is_valid_{};
  std::optional<std::uint64_t> seed_;  ///< Of the batch in hand.
};

}  // namespace polyakit::detail::sampling
