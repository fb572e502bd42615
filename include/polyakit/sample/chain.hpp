// One Markov chain: a kernel and its state.
#pragma once

#include <polyakit/sample/kernel.hpp>

namespace polyakit {

class Chain {
 public:
  /// Starts at the centre. Get chains from a Sampler.
  Chain(std::shared_ptr<const detail::Target> target, const detail::Kernel& kernel, Index thin)
      : target_(std::move(target)),
        kernel_(kernel.clone()),
        thin_(thin),
        point_(form().fixed),
        correction_(form().size()),
        workspace_(form()) {
    if (target_->is_point()) return;
    state_.x = target_->centre->x;
    kernel_->enter(state_);
  }

  /// Moves to the next draw and returns it. Allocates nothing.
  template <class Rng>
  const Vector& step(Rng& rng) {
    if constexpr (std::is_same_v<Rng, Engine>) {
      advance(rng, thin_);
    } else {
      Engine engine(detail::random_word(rng));
      advance(engine, thin_);
    }
    return point();
  }

  void advance(Engine& rng, Index sweeps, const Interrupt& interrupt = {}) {
    for (Index s = 0; s < sweeps; ++s) {
      kernel_->sweep(state_, rng);
      if (++state_.sweeps % 1024 == 0 && !target_->is_point()) repair();
      kernel_->work += 10;
      if (kernel_->work < next_poll_) continue;
      next_poll_ = kernel_->work + 1e6;
      detail::poll(interrupt);
    }
  }

  const Vector& point() {
    write_point(point_);
    return point_;
  }

  void write_point(Eigen::Ref<Vector> p) const {
    const Index weights = form().weights();
    if (weights == p.size()) {
      p = state_.x.head(weights);
      return;
    }
    p = form().fixed;
    for (Index i = 0; i < weights; ++i) p[form().origin[i]] = state_.x[i];
  }

  const ChainState& state() const { return state_; }

  /// Goes on from a state that a chain of the same problem and tuning had.
  void restore(const ChainState& state) {
    detail::require(state.x.size() == form().size() && state.x.allFinite() && !state.memory.hasNaN(),
                    "the chain's state does not belong to this problem");
    state_ = state;
    if (state_.memory.size() != kernel_->memory_size()) kernel_->enter(state_);
  }

  /// Jumps to `p`, which must lie in the set. From the boundary it moves a little way in.
  void move_to(const VectorView& p) {
    detail::require(p.size() == point_.size(), "start has ", p.size(), " entries, not ", point_.size());
    if (target_->is_point()) return;
    Vector start(form().size());
    start.head(form().weights()) = p(form().origin);
    form().set_slacks(start);
    for (double pull = 0;; pull = std::max(1e-9, 10 * pull)) {
      detail::require(pull < 0.01, "start lies outside the set");
      state_.x = start + pull * (target_->centre->x - start);
      state_.x += drift();
      if (form().is_inside(state_.x)) break;
    }
    kernel_->enter(state_);
  }

  const detail::Kernel& kernel() const { return *kernel_; }
  const detail::StandardForm& form() const { return *target_->form; }

 private:
  const Vector& drift() {
    const detail::Projector& projector = target_->centre->projector;
    projector.correction(form(), state_.x, correction_, workspace_);
    correction_.array() *= projector.spread.array();
    return correction_;
  }

  /// Undoes the rounding errors that moves gather, but leaves alone a variable that is close to a bound.
  void repair() {
    const Vector& change = drift();
    for (Index i = 0; i < change.size(); ++i) {
      const double room = std::min(state_.x[i] - form().lower[i], form().upper[i] - state_.x[i]);
      if (std::abs(change[i]) < 1e-3 * room) state_.x[i] += change[i];
    }
  }

  std::shared_ptr<const detail::Target> target_;
  std::unique_ptr<detail::Kernel> kernel_;
  Index thin_;
  ChainState state_;
  Vector point_, correction_;
  detail::Projector::Workspace workspace_;
  double next_poll_ = 0;
};

}  // namespace polyakit
