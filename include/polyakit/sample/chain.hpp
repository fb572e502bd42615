// One Markov chain: a kernel and its state.
#pragma once

#include <tuple>

#include <polyakit/sample/kernel.hpp>

namespace polyakit {

class Chain {
 public:
  /// Get chains from a Sampler.
  Chain(std::shared_ptr<const detail::Target> target, const detail::Kernel& kernel, const Tuning& tuning,
        const Vector& start)
      : target_(std::move(target)),
        kernel_(kernel.clone()),
        tuning_(tuning),
        state_{start, {}},
        point_(form().fixed),
        correction_(form().size()),
        workspace_(form()) {
    if (!target_->is_point()) kernel_->enter(state_);
  }

  /// Moves to the next draw and returns it. Allocates nothing.
  template <class Rng>
  const Vector& step(Rng& rng) {
    if constexpr (std::is_same_v<Rng, Engine>) {
      advance(rng, tuning_.thin);
    } else {
      Engine engine(detail::random_word(rng));
      advance(engine, tuning_.thin);
    }
    return point();
  }

  void advance(Engine& rng, Index sweeps, const Interrupt& interrupt = {}) {
    for (Index s = 0; s < sweeps; ++s) {
      if (state_.batch_used == lacks_memory) {
        state_.batch_used = ChainState().batch_used;
        kernel_->draw_memory(state_, rng);
      }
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
    if (state_.memory.size() != kernel_->memory_size()) enter();
  }

  /// Jumps to `p`, which must lie in the set. If p is a draw of the target, so is the next step.
  /// From the boundary it moves a little way in.
  void move_to(const VectorView& p) {
    detail::require(p.size() == point_.size(), "start has ", p.size(), " entries, not ", point_.size());
    if (target_->is_point()) return;
    Vector start(form().size());
    start.head(form().weights()) = p(form().origin);
    form().set_slacks(start);
    const Vector before = state_.x;
    const bool is_inside = take_as_it_is(start) || pull_inside(start);
    if (!is_inside) state_.x = before;
    detail::require(is_inside, "start lies outside the set");
    enter();
  }

  /// Whether this chain runs that kernel on that problem. The thinning may differ.
  bool runs(const detail::Target& target, const Tuning& tuning) const {
    const auto kernel_of = [](const Tuning& t) {
      return std::tie(t.kernel, t.moves, t.looseness, t.time, t.step);
    };
    return &target == target_.get() && kernel_of(tuning) == kernel_of(tuning_);
  }

  const detail::Kernel& kernel() const { return *kernel_; }
  const detail::StandardForm& form() const { return *target_->form; }

 private:
  /// In place of `batch_used`: x came from outside, and the kernel has yet to draw the rest.
  static constexpr std::uint64_t lacks_memory = UINT64_MAX;

  void enter() {
    kernel_->enter(state_);
    state_.batch_used = lacks_memory;
  }

  /// Keeps a start that could be a draw, with its tiny values. Its zeros must be ones that underflow gives.
  bool take_as_it_is(const Vector& start) {
    constexpr double rounding = 1e-12, most_drift = 1e-11, underflow = 1e-305;
    const Index weights = form().weights();
    Vector noise = rounding * start;
    noise.tail(form().slacks()) = rounding * (form().inequalities().cwiseAbs() * start.head(weights));
    for (Index i = 0; i < start.size(); ++i) {
      const bool may_underflow = i < weights ? form().alpha[i] < detail::least_ordinary_alpha : noise[i] == 0;
      if (start[i] == 0 && may_underflow && form().lower[i] == 0) continue;
      if (!(std::min(start[i] - form().lower[i], form().upper[i] - start[i]) > noise[i])) return false;
    }
    state_.x = start + underflow * target_->centre->x;
    repair();
    return drift().cwiseAbs().maxCoeff() < most_drift;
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
  Tuning tuning_;
  ChainState state_;
  Vector point_, correction_;
  detail::Projector::Workspace workspace_;
  double next_poll_ = 0;
};

}  // namespace polyakit
