// The kernel that works in logs, for alphas so small that doubles underflow.
#pragma once

#include <polyakit/detail/sample/kernels/kernel.hpp>
#include <polyakit/detail/sample/moves/jump_moves.hpp>
#include <polyakit/detail/sample/moves/pivot_moves.hpp>

namespace polyakit::detail::sampling {

/// Where there are modes, jump moves follow each sweep: of every variable if `Tuning::moves` is 1.
class Pivot : public Cloneable<Pivot> {
 public:
  static std::string why_too_large(const Target& target) {
    if (PivotMoves::can_hold(*target.form)) return "";
    return message("this problem has too many rows and variables for the kernel that works in logs, ",
                   "which takes ", PivotMoves::most_entries, " rows times variables");
  }

  static std::string why_untrusted(const Target& target) {
    constexpr double rounding = 1e-15;  // Of a right-hand side that is meant to be zero.
    const StandardForm& form = *target.form;
    const auto has_tiny = [&](const Vector& values, double zero) {
      return (values.array().abs() > zero && values.array().abs() < least_resolved_bound).any();
    };
    if (has_tiny(form.lower, 0) || has_tiny(form.upper, 0) || has_tiny(form.rhs, rounding))
      return message("with alphas this small, a bound or right-hand side must be 0, or at least ",
                     least_resolved_bound);
    return JumpMoves::why_untrusted(target);
  }

  static std::vector<Candidate> candidates(const Target& target) {
    constexpr double greatest_useful_alpha = 0.6, slowdown_by_modes = 4;
    const StandardForm& form = *target.form;
    if (!target.needs_logs && form.alpha.minCoeff() >= greatest_useful_alpha) return {};
    const double cost = 2 * double(form.dimension()) * (400 + double(form.size()) + 100 * form.density());
    if (!target.has_modes) return {{{}, cost}};
    Tuning moves_all;
    moves_all.moves = 1;
    const double of_jumps = 2 * double(form.size()) * JumpMoves::move_work(form);
    const Candidate plain{{}, slowdown_by_modes * cost};
    if (!target.needs_logs) return {plain};
    return {plain, {moves_all, 2 * cost + of_jumps}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    return std::make_unique<Pivot>(
        tables, tuning.moves > 0 ? JumpMoves::Movers::all : JumpMoves::Movers::poles_and_levers);
  }

  Pivot(SharedTables& tables, JumpMoves::Movers movers)
      : moves_(*tables.target.form), values_(moves_.tableau.size()) {
    if (tables.target.has_modes && JumpMoves::are_needed(tables.target))
      jumps_.emplace(tables.get<JumpTable>(), movers);
  }

  /// Rows are lost only after a nearly singular basis, and that must be rare.
  Review review(const Target&, const Tuning&, const PilotCounts& pilot) const override {
    constexpr double most_lost_share = 1e-3;
    return pilot.tried - pilot.accepted > 1 + most_lost_share * pilot.tried ? Review::give_up()
                                                                            : Review::go_on();
  }

  Index memory_size() const override { return moves_.tableau.size(); }
  bool keeps_logs() const override { return true; }
  void enter(ChainState& state) override { state.memory = moves_.tableau.plain().logs_of(state.x); }

  /// A start's zeros stand for any values that underflow.
  void draw_memory(ChainState& state, Engine& rng) override {
    constexpr int sweeps = 32;
    if (state.memory.minCoeff() > least_log) return;
    moves_.tableau.logs = state.memory;
    for (int sweep = 0; sweep < sweeps; ++sweep) moves_.sweep_hidden(rng);
    state.memory = moves_.tableau.logs;
  }

  void sweep(ChainState& state, Engine& rng) override {
    LogTableau& tableau = moves_.tableau;
    tableau.logs = state.memory;
    bool keeps_rows = moves_.sweep(values_, rng);
    if (keeps_rows && jumps_) {
      jumps_->sweep(tableau, values_, rng);
      keeps_rows = moves_.keeps_rows(values_);
    }
    work += std::exchange(tableau.work, 0) + (jumps_ ? std::exchange(jumps_->work, 0) : 0);
    tests.count(keeps_rows);
    if (!keeps_rows) return;
    state.memory = tableau.logs;
    state.x = values_.head(state.x.size());
  }

 private:
  PivotMoves moves_;
  std::optional<JumpMoves> jumps_;
  Vector values_;
};

}  // namespace polyakit::detail::sampling
