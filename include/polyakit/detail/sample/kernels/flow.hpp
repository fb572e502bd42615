// An independence sampler for bounded weights and for many small strata. It draws with the bounds and the
// strata in force, and then takes one step onto the other rows.
#pragma once

#include <polyakit/detail/sample/kernels/flow/step.hpp>
#include <polyakit/detail/sample/kernels/hit_and_run.hpp>
#include <polyakit/detail/sample/kernels/tilt/plan.hpp>

namespace polyakit::detail::sampling {

/// Inequalities looser than `Tuning::looseness` are checked, not solved for. So are the weights' bounds, if
/// `Tuning::step` is 1. `Tuning::moves` is the hit-and-run moves between two batches of proposals.
class Flow : public Cloneable<Flow> {
 public:
  using Companion = HitAndRun<Circuits>;

  static std::vector<Candidate> candidates(const Target& target) {
    constexpr double looseness = 2, most_rows = 64;
    constexpr Index many_bounds = 24, many_strata = 12;  // With fewer, the tilt does as well.
    const StandardForm& form = *target.form;
    const Index bounded =
        Index(indices_where(form.weights(), [&](Index i) { return form.is_bounded(i); }).size());
    const bool has_many_strata = form.strata() >= many_strata;
    if (bounded < many_bounds && !has_many_strata) return {};
    const double rows =
        double(form.equalities() + Index(tight_slacks(form, *target.centre, looseness).size()));
    if (rows > most_rows || rows * double(form.size()) > most_row_entries) return {};
    Tuning tuning;
    tuning.looseness = looseness;
    std::vector<Candidate> list{{tuning, double(form.size()) * (8 + 0.2 * rows + 0.02 * rows * rows)}};
    if (has_many_strata && bounded > 0) list.emplace_back(list.front()).tuning.step = 1;
    return list;
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    const StandardForm& form = *tables.target.form;
    const Indices tight = tight_slacks(form, *tables.target.centre, tuning.looseness);
    Indices source = indices_where(form.weights(), [](Index) { return true; });
    for (Index s : tight) source.push_back(form.weights() + s);
    StandardForm part = form.keeping(tight);
    part.interior = tables.target.centre->x(source);
    if (tuning.step == 1) {
      part.lower.head(form.weights()).setZero();
      part.upper.head(form.weights()).setConstant(infinity);
    }
    auto laws = std::make_shared<FlowLaws>(part, find_centre(part, 0, tables.interrupt), tables.interrupt);
    if (!laws->is_usable) return nullptr;
    Indices variable;
    for (Index i : laws->variable) variable.push_back(source[i]);
    auto kernel = std::make_unique<Flow>(tables.target.form, std::move(laws), std::move(variable));
    if (tuning.moves > 0) kernel->companion_.emplace(tables, tuning.moves);
    return kernel;
  }

  Flow(std::shared_ptr<const StandardForm> form, std::shared_ptr<const FlowLaws> laws, Indices variable)
      : form_(std::move(form)),
        step_(std::move(laws)),
        variable_(std::move(variable)),
        by_column_(variable_.size()),
        x_(form_->size()) {
    std::vector<bool> is_solved(form_->size());
    for (Index i : variable_) is_solved[i] = true;
    loose_ = indices_where(form_->slacks(), [&](Index s) { return !is_solved[form_->weights() + s]; });
  }

  Review review(const Target&, const Tuning& tuning, const PilotCounts& pilot) const override {
    constexpr double least_acceptance = 0.1;
    const double acceptance = pilot.acceptance();
    if (acceptance < least_acceptance) return Review::give_up();
    // Where a lever comes near a bound the weights have a long tail, and the flow alone sticks there.
    if (companion_ || !step_.laws().has_levers) return Review::go_on(1 + 2.5 * (1 / acceptance - 1));
    Tuning accompanied = tuning;
    accompanied.moves = form_->dimension();
    return Review::retune(accompanied);
  }

  /// The memory is the log of the weight.
  Index memory_size() const override { return 1; }

  void enter(ChainState& state) override {
    state.memory = Vector::Constant(1, -infinity);
    state.batch_used = lane_count;
  }

  void draw_memory(ChainState& state, Engine& rng) override {
    // A start that outweighs a typical state this much has next to no mass, and must not hold the chain.
    constexpr double most_log_excess = 6;
    double typical = -infinity;
    for (int batch = 0; batch < most_batches && typical == -infinity; ++batch) {
      propose(rng());
      for (int lane = 0; lane < lane_count; ++lane) typical = std::fmax(typical, log_weights_[lane]);
    }
    state.memory[0] = std::min(weigh(state.x, rng), typical + most_log_excess);
  }

  /// Skipping a proposal that breaks a constraint is exact, since proposals do not depend on the state.
  void sweep(ChainState& state, Engine& rng) override {
    constexpr int most_skipped = 16;
    for (int skipped = 0; skipped < most_skipped; ++skipped) {
      if (state.batch_used >= lane_count) begin_batch(state, rng);
      if (state.batch_seed != seed_) propose(state.batch_seed);
      const int lane = static_cast<int>(state.batch_used++);
      if (std::isnan(log_weights_[lane])) continue;
      const bool passes = accept(rng, log_weights_[lane] - state.memory[0]);
      tests.count(passes);
      if (!passes) return;
      for (Index i = 0; i < state.x.size(); ++i) state.x[i] = x_[i][lane];
      state.memory[0] = log_weights_[lane];
      return;
    }
  }

 private:
  static constexpr int most_batches = 16;

  void begin_batch(ChainState& state, Engine& rng) {
    state.batch_seed = rng();
    state.batch_used = 0;
    if (!companion_) return;
    companion_->sweep(state, rng);
    work += std::exchange(companion_->work, 0);
    state.memory[0] = weigh(state.x, rng);
  }

  /// Draws theta, which under the target is independent of x, and returns the log weight of the pair. It is
  /// infinite if x could not have been proposed, as such a state must not be left.
  double weigh(const Vector& x, Engine& rng) {
    for (Index c = 0; c < by_column_.size(); ++c) by_column_[c] = x[variable_[c]];
    LaneEngine engine(rng());
    for (int batch = 0; batch < most_batches; ++batch) {
      step_.draw_behind(by_column_, engine);
      const Lanes log_weights = step_.take();
      for (int lane = 0; lane < lane_count; ++lane)
        if (!std::isnan(log_weights[lane])) return log_weights[lane];
    }
    return infinity;
  }

  void propose(std::uint64_t seed) {
    const StandardForm& form = *form_;
    seed_ = seed;
    LaneEngine engine(seed);
    LaneMask is_valid = step_.draw(engine);
    log_weights_ = step_.take();
    for (std::size_t c = 0; c < variable_.size(); ++c) x_[variable_[c]] = step_.points[c];
    for (Index s : loose_) {
      x_[form.weights() + s] = form.rhs[form.equalities() + s] - dot(form.A_ub, s, x_.data());
      work += 0.4 * double(term_count(form.A_ub, s));
    }
    for (Index i = 0; i < form.size(); ++i) is_valid &= (x_[i] >= form.lower[i]) & (x_[i] <= form.upper[i]);
    log_weights_ = is_valid ? log_weights_ : broadcast(NAN);
    work += 150 + 8 * double(form.size()) + std::exchange(step_.work, 0);
  }

  std::shared_ptr<const StandardForm> form_;
  FlowStep step_;
  std::optional<Companion> companion_;
  Indices variable_;  ///< Of each column, in the whole form.
  Indices loose_;     ///< The slacks left out.
  Vector by_column_;
  LaneVector x_;
  Lanes log_weights_{};                ///< NaN where there is no proposal.
  std::optional<std::uint64_t> seed_;  ///< Of the batch in hand.
};

}  // namespace polyakit::detail::sampling
