// A kernel with its state: the inside of a `Chain`.
#pragma once

#include <tuple>

#include <polyakit/detail/sample/kernels/kernel.hpp>

namespace polyakit::detail::sampling {

class MarkovChain {
 public:
  MarkovChain(std::shared_ptr<const Target> target, const Kernel& kernel, const Tuning& tuning,
              const Vector& start)
      : target_(std::move(target)),
        kernel_(kernel.clone()),
        tuning_(tuning),
        state_{start, {}},
        point_(target_->size()),
        correction_(form().size()),
        workspace_(form()),
        repair_period_(kernel_->sweeps_between_repairs()) {
    if (!target_->is_point()) kernel_->enter(state_);
  }

  /// A chain that is watched only inside the walls keeps the target there. So it repeats until it is inside.
  void advance(Engine& rng, Index sweeps, const Interrupt& interrupt = {}) {
    do {
      for (Index s = 0; s < sweeps; ++s) sweep(rng, interrupt);
    } while (sweeps > 0 && !form().walls.hold(state_.x, kernel_->work));
  }

  const Vector& step(Engine& rng) {
    advance(rng, tuning_.thin);
    return point();
  }

  const Vector& point() {
    write_point(point_);
    return point_;
  }

  void write_point(Eigen::Ref<Vector> p) const {
    const Index weights = form().weights();
    if (const auto& chart = target_->chart) {
      p = chart->to_user.offset;
      p.noalias() += chart->to_user.M * state_.x.head(weights);
      return;
    }
    if (weights == p.size()) {
      p = state_.x.head(weights);
      return;
    }
    p = form().fixed;
    for (Index i = 0; i < weights; ++i) p[form().origin[i]] = state_.x[i];
  }

  const ChainState& state() const { return state_; }

  void restore(const ChainState& state) {
    require(state.x.size() == form().size() && state.x.allFinite() && !state.memory.hasNaN(),
            "the chain's state does not belong to this problem");
    state_ = state;
    if (state_.memory.size() != kernel_->memory_size()) enter();
  }

  void move_to(const VectorView& p) {
    require(p.size() == point_.size(), "start has ", p.size(), " entries, not ", point_.size());
    if (target_->is_point()) return;
    Vector start(form().size());
    start.head(form().weights()) = target_->chart ? target_->chart->from_user(p) : Vector(p(form().origin));
    form().set_slacks(start);
    const Vector before = state_.x;
    const bool is_inside =
        (form().is_within_factors_and_walls(start) && keep_start(start)) || pull_inside(start);
    if (!is_inside) state_.x = before;
    require(is_inside, "start lies outside the set");
    enter();
  }

  /// Whether this chain runs that kernel on that problem. The thinning may differ.
  bool runs(const Target& target, const Tuning& tuning) const {
    const auto kernel_of = [](const Tuning& t) {
      return std::tie(t.kernel, t.moves, t.looseness, t.time, t.step);
    };
    return &target == target_.get() && kernel_of(tuning) == kernel_of(tuning_);
  }

  /// For when x came from outside, or the kernel wants another memory.
  void enter() {
    kernel_->enter(state_);
    state_.batch_used = lacks_memory;
  }

  /// No sampler runs the chain after this.
  void replace_kernel(std::unique_ptr<Kernel> kernel, Index thin) {
    kernel_ = std::move(kernel);
    repair_period_ = kernel_->sweeps_between_repairs();
    tuning_ = {KernelKind{-1}, thin};
    enter();
  }

  const Target& target() const { return *target_; }
  Kernel& kernel() { return *kernel_; }
  const Kernel& kernel() const { return *kernel_; }
  const StandardForm& form() const { return *target_->form; }

 private:
  /// In place of `batch_used`: x came from outside, and the kernel has yet to draw the rest.
  static constexpr std::uint64_t lacks_memory = UINT64_MAX;

  void sweep(Engine& rng, const Interrupt& interrupt) {
    constexpr double work_between_polls = 1e6;
    if (state_.batch_used == lacks_memory) {
      state_.batch_used = ChainState().batch_used;
      kernel_->draw_memory(state_, rng);
    }
    kernel_->sweep(state_, rng);
    assert(state_.x.allFinite() && state_.memory.size() == kernel_->memory_size());
    if (++state_.sweeps % repair_period_ == 0 && !target_->is_point()) repair();
    kernel_->work += 10;
    if (kernel_->work < next_poll_) return;
    next_poll_ = kernel_->work + work_between_polls;
    poll(interrupt);
  }

  /// Keeps a start that could be a draw, with its tiny values. Its zeros must be ones that underflow gives.
  bool keep_start(const Vector& start) {
    constexpr double rounding = 1e-12;
    const Index weights = form().weights();
    Vector noise = rounding * start;
    noise.tail(form().slacks()) = rounding * (form().A_ub.cwiseAbs() * start.head(weights));
    for (Index i = 0; i < start.size(); ++i) {
      const bool may_underflow = i < weights ? form().alpha[i] < least_ordinary_alpha : noise[i] == 0;
      if (start[i] == 0 && may_underflow && form().lower[i] == 0) continue;
      if (!(std::min(start[i] - form().lower[i], form().upper[i] - start[i]) > noise[i])) return false;
    }
    state_.x = start + underflowed * target_->centre->x;
    repair();
    return drift().cwiseAbs().maxCoeff() < most_start_drift;
  }

  bool pull_inside(const Vector& start) {
    constexpr double least_pull = 1e-9, most_pull = 0.01;
    for (double pull = least_pull; pull < most_pull; pull *= 10) {
      state_.x = start + pull * (target_->centre->x - start);
      state_.x += drift();
      if (form().is_inside(state_.x)) return true;
    }
    return false;
  }

  const Vector& drift() {
    const Projector& projector = target_->centre->projector;
    projector.correction(form(), state_.x, correction_, workspace_);
    correction_.array() *= projector.spread.array();
    return correction_;
  }

  /// Undoes the rounding errors that moves gather, but leaves alone a variable that is close to a bound.
  void repair() {
    // A slack's own error is no reason to move the weights. A measurement's would move them far.
    correction_ = state_.x;
    form().set_slacks(correction_);
    correction_ -= state_.x;
    mend(correction_);
    mend(drift());
  }

  void mend(const Vector& change) {
    for (Index i = 0; i < change.size(); ++i) {
      const double room = std::min(state_.x[i] - form().lower[i], form().upper[i] - state_.x[i]);
      if (std::abs(change[i]) < most_repair * room) state_.x[i] += change[i];
    }
  }

  std::shared_ptr<const Target> target_;
  std::unique_ptr<Kernel> kernel_;
  Tuning tuning_;
  ChainState state_;
  Vector point_, correction_;
  Projector::Workspace workspace_;
  std::uint64_t repair_period_;
  double next_poll_ = 0;
};

}  // namespace polyakit::detail::sampling
