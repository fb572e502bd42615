// The BFGS corrections to a stale Hessian, from the steps since it was computed; one set in each lane.
#pragma once

#include <polyakit/detail/simd.hpp>

namespace polyakit::detail::sampling {

class Secants {
 public:
  static constexpr Index most = 40;

  /// It has room for `room` steps, which is at most `most`.
  Secants(Index size, Index room)
      : size_(size), steps_(room * size), falls_(room * size), last_residual_(size) {}

  void forget() { count_ = 0; }
  Index count() const { return count_; }

  /// Notes that `step` led to `residual`, in the lanes that are `good`. With `learns` false, only the
  /// residual.
  void note(const LaneVector& step, const LaneVector& residual, LaneMask good, bool learns) {
    constexpr double least_curvature = 1e-18;
    if (learns) {
      assert(count_ * size_ < Index(steps_.size()));
      Lanes *s = &steps_[count_ * size_], *y = &falls_[count_ * size_];
      for (Index k = 0; k < size_; ++k) {
        s[k] = good ? step[k] : Lanes{};
        y[k] = good ? last_residual_[k] - residual[k] : Lanes{};
      }
      const Lanes curvature = dot(s, y, size_);
      inverse_curvature_[count_++] = curvature > least_curvature ? 1 / curvature : Lanes{};
    }
    for (Index k = 0; k < size_; ++k) last_residual_[k] = good ? residual[k] : last_residual_[k];
  }

  /// Nocedal's two loops, around `solve`, which applies the stale Hessian's inverse in place.
  template <class Solve>
  void apply(Lanes* vector, Solve solve) const {
    Lanes amounts[most];
    for (Index j = count_ - 1; j >= 0; --j) {
      amounts[j] = inverse_curvature_[j] * dot(&steps_[j * size_], vector, size_);
      subtract(amounts[j], &falls_[j * size_], vector, size_);
    }
    solve();
    for (Index j = 0; j < count_; ++j) {
      const Lanes excess = inverse_curvature_[j] * dot(&falls_[j * size_], vector, size_) - amounts[j];
      subtract(excess, &steps_[j * size_], vector, size_);
    }
  }

 private:
  Index size_, count_ = 0;
  LaneVector steps_, falls_, last_residual_;
  Lanes inverse_curvature_[most] = {};
};

}  // namespace polyakit::detail::sampling
