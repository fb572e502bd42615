// The kernels that walk along a fixed pool of directions. `Tuning::moves` is the moves in a sweep.
#pragma once

#include <polyakit/sample/kernel.hpp>
#include <polyakit/sample/pool_moves.hpp>

namespace polyakit::detail {

struct Circuits : DirectionPool {
  Circuits(const Target& target, const Interrupt& interrupt)
      : DirectionPool(PoolBuilder(*target.form, target.centre->projector.spread, interrupt).circuits()) {}

  static double slowdown(const StandardForm&) { return 1; }
};

struct TableauColumns : DirectionPool {
  TableauColumns(const Target& target, const Interrupt& interrupt)
      : DirectionPool(PoolBuilder(*target.form, target.centre->projector.spread, interrupt).tableau()) {}

  /// Every move leans on the same few basic variables.
  static double slowdown(const StandardForm& form) {
    return std::max(1.0, double(form.dimension()) / double(20 * (form.size() - form.dimension())));
  }
};

template <class Pool>
class HitAndRun : public Cloneable<HitAndRun<Pool>> {
 public:
  static bool is_trusted(const Target& target) { return !target.needs_logs && !target.leans_on_poles; }

  static std::vector<Candidate> candidates(const Target& target) {
    const StandardForm& form = *target.form;
    const double density = form.density(), slice_cost = (form.alpha.array() == 1).all() ? 1 : 6;
    const double cost = double(form.dimension()) * (1 + density / 2) * (10 + density) * slice_cost;
    Tuning tuning;
    tuning.moves = (form.dimension() + 1) / 2;
    return {{tuning, cost * Pool::slowdown(form)}};
  }

  static std::unique_ptr<Kernel> make(Workshop& workshop, const Tuning& tuning) {
    return tuning.moves > 0 ? std::make_unique<HitAndRun>(workshop, tuning.moves) : nullptr;
  }

  HitAndRun(Workshop& workshop, Index moves)
      : pool_moves_(workshop.target.form, workshop.shared<Pool>(), moves) {}

  void sweep(ChainState& state, Engine& rng) override {
    pool_moves_.sweep(state, rng);
    this->work += std::exchange(pool_moves_.work, 0);
  }

 private:
  PoolMoves pool_moves_;
};

}  // namespace polyakit::detail
