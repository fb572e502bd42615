// The kernel of jump moves alone: each variable moves in turn, while all the others follow.
#pragma once

#include <polyakit/detail/sample/kernels/kernel.hpp>
#include <polyakit/detail/sample/moves/jump_moves.hpp>

namespace polyakit::detail::sampling {

class Jump : public Cloneable<Jump> {
 public:
  static std::string why_too_large(const Target& target) {
    return JumpTable::can_hold(*target.form) ? ""
                                             : "this problem has too many rows and variables for jump moves";
  }

  static std::string why_untrusted(const Target& target) { return why_doubles_fail(target); }

  static std::vector<Candidate> candidates(const Target& target) {
    if (target.form->alpha.minCoeff() >= 1 && target.levers.empty()) return {};
    return {{{}, 2 * double(target.form->size()) * JumpMoves::move_work(*target.form)}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning&) {
    return std::make_unique<Jump>(tables.get<JumpTable>());
  }

  explicit Jump(std::shared_ptr<const JumpTable> table) : moves_(std::move(table), JumpMoves::Movers::all) {}

  void sweep(ChainState& state, Engine& rng) override {
    moves_.sweep(state.x, rng);
    work += std::exchange(moves_.work, 0);
  }

 private:
  JumpMoves moves_;
};

}  // namespace polyakit::detail::sampling
