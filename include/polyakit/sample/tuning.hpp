// The warm-up's result as plain data, and the kernel that it stands for.
#pragma once

#include <polyakit/sample/billiard.hpp>
#include <polyakit/sample/isotropic.hpp>
#include <polyakit/sample/target.hpp>
#include <polyakit/sample/tilt.hpp>

namespace polyakit {

enum class KernelKind { point, tilt, circuits, tableau, pivot, billiard, isotropic };

struct Tuning {
  KernelKind kernel = KernelKind::point;
  Index thin = 1;        ///< Sweeps between draws.
  Index burn_in = 0;     ///< Sweeps before the first.
  Index moves = 0;       ///< Hit-and-run moves in a sweep or, for tilt, between batches.
  double looseness = 0;  ///< Tilt: inequalities looser than this are checked, not solved for.
  double time = 0;       ///< Billiard: the mean length of a flight.
  double step = 0;       ///< Billiard: the leapfrog step, or 0 for none.
};

namespace detail {

/// Builds kernels, and keeps the tables that several tunings share.
class KernelFactory {
 public:
  KernelFactory(const Target& target, const Interrupt& interrupt) : target_(target), interrupt_(interrupt) {}

  /// Null if this kernel cannot run on this problem.
  std::unique_ptr<Kernel> make(const Tuning& tuning) {
    if (target_.is_point()) return std::make_unique<Stay>();
    const StandardForm& form = *target_.form;
    switch (tuning.kernel) {
      case KernelKind::tilt:
        return tilt(tuning);
      case KernelKind::circuits:
        return std::make_unique<HitAndRun>(circuits(tuning.moves));
      case KernelKind::tableau:
        return std::make_unique<HitAndRun>(target_.form, shared(pools().tableau()), tuning.moves);
      case KernelKind::pivot:
        return target_.can_pivot ? std::make_unique<Pivot>(form) : nullptr;
      case KernelKind::billiard:
        if (form.size() > Billiard::most_variables) return nullptr;
        if (!table_) table_ = std::make_shared<BilliardTable>(form, *target_.centre, interrupt_);
        return std::make_unique<Billiard>(form, table_, tuning.time, tuning.step);
      case KernelKind::isotropic:
        return std::make_unique<Isotropic>(target_.form, interrupt_);
      default:
        return nullptr;
    }
  }

 private:
  struct Stay : Cloneable<Stay> {
    void sweep(ChainState&, Engine&) override { ++work; }
  };

  template <class T>
  static std::shared_ptr<const T> shared(T value) {
    return std::make_shared<T>(std::move(value));
  }

  PoolBuilder pools() const { return {*target_.form, target_.centre->projector.spread, interrupt_}; }

  HitAndRun circuits(Index moves) {
    if (!circuits_) circuits_ = shared(pools().circuits());
    return {target_.form, circuits_, moves};
  }

  std::unique_ptr<Kernel> tilt(const Tuning& tuning) {
    const auto plan = shared(TiltPlan(*target_.form, *target_.centre, tuning.looseness, interrupt_));
    if (!plan->is_usable()) return nullptr;
    std::optional<HitAndRun> companion;
    if (tuning.moves > 0 && !plan->is_direct) companion = circuits(tuning.moves);
    return std::make_unique<Tilt>(target_.form, plan, std::move(companion), interrupt_);
  }

  const Target& target_;
  Interrupt interrupt_;
  std::shared_ptr<const DirectionPool> circuits_;
  std::shared_ptr<const BilliardTable> table_;
};

}  // namespace detail
}  // namespace polyakit
