// The kernel that works in logs, for alphas so small that doubles underflow.
#pragma once

#include <polyakit/sample/kernel.hpp>
#include <polyakit/sample/pivot_moves.hpp>

namespace polyakit::detail {

class Pivot : public Cloneable<Pivot> {
 public:
  static std::string obstacle(const Target& target) {
    if (PivotMoves::can_hold(*target.form)) return "";
    return message("this problem has too many rows and variables for the kernel that works in logs, ",
                   "which takes ", PivotMoves::most_entries, " rows times variables");
  }

  static std::vector<Candidate> candidates(const Target& target) {
    constexpr double greatest_useful_alpha = 0.6;
    const StandardForm& form = *target.form;
    if (!target.needs_logs && form.alpha.minCoeff() >= greatest_useful_alpha) return {};
    return {{{}, 2 * double(form.dimension()) * (400 + double(form.size()) + 100 * form.density())}};
  }

  static std::unique_ptr<Kernel> make(Workshop& workshop, const Tuning&) {
    return std::make_unique<Pivot>(*workshop.target.form);
  }

  explicit Pivot(const StandardForm& form) : moves_(form), values_(moves_.tableau.size()) {}

  /// Rows are lost only after a nearly singular basis, and that must be rare.
  Review review(const Tuning&, const PilotCounts& pilot) const override {
    constexpr double most_lost_share = 1e-3;
    return pilot.failed > 1 + most_lost_share * pilot.tried ? Review::give_up() : Review::go_on();
  }

  Index memory_size() const override { return moves_.tableau.size(); }
  bool keeps_logs() const override { return true; }
  void enter(ChainState& state) override { state.memory = moves_.tableau.plain().logs_of(state.x); }

  void sweep(ChainState& state, Engine& rng) override {
    LogTableau& tableau = moves_.tableau;
    tableau.logs = state.memory;
    const bool keeps_rows = moves_.sweep(values_, rng);
    work += std::exchange(tableau.work, 0);
    ++tests.tried;
    if (!keeps_rows) {
      ++tests.failed;
      return;
    }
    state.memory = tableau.logs;
    state.x = values_.head(state.x.size());
  }

 private:
  PivotMoves moves_;
  Vector values_;
};

}  // namespace polyakit::detail
