// The kernels that walk along a fixed pool of directions. `Tuning::moves` is the moves in a sweep.
#pragma once

#include <polyakit/detail/sample/kernels/kernel.hpp>
#include <polyakit/detail/sample/moves/jump_moves.hpp>
#include <polyakit/detail/sample/moves/pool_moves.hpp>

namespace polyakit::detail::sampling {

struct Circuits : DirectionPool {
  Circuits(const Target& target, const Interrupt& interrupt)
      : DirectionPool(PoolBuilder(*target.form, target.centre->projector.spread, interrupt).circuits()) {}

  static double slowdown(const StandardForm&) { return 1; }
  static Index table_rows(const StandardForm& form) { return form.equalities(); }
};

struct TableauColumns : DirectionPool {
  TableauColumns(const Target& target, const Interrupt& interrupt)
      : DirectionPool(PoolBuilder(*target.form, target.centre->projector.spread, interrupt).tableau()) {}

  static Index table_rows(const StandardForm& form) { return form.constraints(); }

  /// Every move leans on the same few basic variables.
  static double slowdown(const StandardForm& form) {
    return std::max(1.0, double(form.dimension()) / double(20 * (form.codimension())));
  }
};

template <class Pool>
class HitAndRun : public Cloneable<HitAndRun<Pool>> {
 public:
  static std::string why_too_large(const Target& target) {
    const StandardForm& form = *target.form;
    if (double(Pool::table_rows(form)) * double(form.size()) <= most_row_entries) return "";
    return message("hit-and-run takes at most ", most_row_entries, " rows times variables");
  }

  static std::string why_untrusted(const Target& target) {
    return target.needs_logs ? Kernel::why_doubles_fail(target) : JumpMoves::why_untrusted(target);
  }

  static std::vector<Candidate> candidates(const Target& target) {
    const StandardForm& form = *target.form;
    const double density = form.density(), slice_cost = (form.alpha.array() == 1).all() ? 1 : 6;
    const double cost = double(form.dimension()) * (1 + density / 2) * (10 + density) * slice_cost;
    Tuning tuning;
    tuning.moves = (form.dimension() + 1) / 2;
    const double jumps = JumpMoves::are_needed(target) ? 8 * JumpMoves::move_work(form) : 0;
    return {{tuning, (cost + jumps) * Pool::slowdown(form)}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    return tuning.moves > 0 ? std::make_unique<HitAndRun>(tables, tuning.moves) : nullptr;
  }

  HitAndRun(SharedTables& tables, Index moves) : pool_moves_(tables.target.form, tables.get<Pool>(), moves) {
    if (JumpMoves::are_needed(tables.target))
      jumps_.emplace(tables.get<JumpTable>(), JumpMoves::Movers::poles_and_levers);
  }

  void sweep(ChainState& state, Engine& rng) override {
    pool_moves_.sweep(state, rng);
    this->work += std::exchange(pool_moves_.work, 0);
    if (!jumps_) return;
    jumps_->sweep(state.x, rng);
    this->work += std::exchange(jumps_->work, 0);
  }

 private:
  PoolMoves pool_moves_;
  std::optional<JumpMoves> jumps_;
};

}  // namespace polyakit::detail::sampling
