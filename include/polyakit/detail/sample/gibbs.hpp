// Moves whose alpha may change between any two sweeps. Nothing in them is tuned to one alpha.
#pragma once

#include <polyakit/detail/sample/kernels/axes.hpp>
#include <polyakit/detail/sample/kernels/pivot.hpp>
#include <polyakit/detail/sample/make_target.hpp>
#include <polyakit/detail/sample/markov_chain.hpp>
#include <polyakit/sample/mixing_error.hpp>

namespace polyakit::detail::sampling {

/// The kernel of one chain, since it changes its own copy of the form.
class Gibbs : public Kernel {
 public:
  explicit Gibbs(const Target& original)
      : form_(std::make_shared<StandardForm>(*original.form)),
        target_{original.alpha, form_, original.centre},
        added_by_factors_(form_->alpha.head(form_->weights()) - original.alpha(form_->origin)),
        least_checked_(Vector::Constant(form_->size(), infinity)) {
    constexpr double neither_flat_nor_sparse = 2;  // So that the pools assume nothing of alpha.
    const Vector alpha =
        std::exchange(form_->alpha, Vector::Constant(form_->size(), neither_flat_nor_sparse));
    SharedTables tables(target_, {});
    if (form_->factors.count() + form_->walls.count() > 0) {
      axes_.emplace(tables, form_->dimension());
    } else {
      pools_.emplace_back(form_, tables.get<Circuits>(), 2 * form_->dimension());
      pools_.emplace_back(form_, tables.get<TableauColumns>(), form_->dimension());
    }
    form_->alpha = alpha;
  }

  std::unique_ptr<Kernel> clone() const override {
    throw std::logic_error("polyakit: a Gibbs kernel serves one chain");
  }

  /// If it throws, the moves stay as they were.
  void set_alpha(const VectorView& alpha) {
    Vector next = form_->alpha;
    next.head(form_->weights()) = alpha(form_->origin) + added_by_factors_;
    require(next.minCoeff() > 0,
            "the density has infinite mass: a factor brings the power of a variable to -1 or less");
    if ((next.array() < least_checked_.array()).any()) check(next);
    form_->alpha = next;
    SharedTables tables(target_, {});
    pivot_ = needs_logs_ ? Pivot::make(tables, {}) : nullptr;
  }

  Index memory_size() const override { return pivot_ ? pivot_->memory_size() : 0; }

  void enter(ChainState& state) override {
    state.memory.resize(0);
    if (pivot_) pivot_->enter(state);
  }

  void draw_memory(ChainState& state, Engine& rng) override {
    if (pivot_) pivot_->draw_memory(state, rng);
  }

  void sweep(ChainState& state, Engine& rng) override {
    if (pivot_) return pivot_->sweep(state, rng);
    if (axes_) axes_->sweep(state, rng);
    for (PoolMoves& pool : pools_) {
      state.next_direction = rng();  // The pools differ in length.
      pool.sweep(state, rng);
    }
  }

 private:
  /// What holds for one alpha holds for every larger one. So it checks the least alphas so far, and in a
  /// Gibbs sampler those soon come down to the prior.
  void check(const Vector& alpha) {
    try {
      check_exactly(alpha.cwiseMin(least_checked_));
    } catch (const std::exception&) {
      check_exactly(alpha);
    }
  }

  void check_exactly(const Vector& alpha) {
    auto form = std::make_shared<StandardForm>(*form_);
    form->alpha = alpha;
    const bool is_safe = form->has_no_rows_or_bounds() || faces_are_safe(*form, {});
    const bool is_weak = !is_safe && needs_logs(*form, target_.centre->x, {});
    const std::string reason = axes_
                                   ? "with so many factors or inequalities, no kernel takes alphas this small"
                                   : Pivot::why_too_large(target_) + Pivot::why_untrusted(target_);
    if (is_weak && !reason.empty()) throw MixingError(reason);
    if (is_weak && !keeps_rows_in_logs(form))
      throw MixingError("with alphas this small, these rows or measurements are lost in rounding");
    needs_logs_ = is_weak;
    least_checked_ = alpha;
  }

  /// The trial that the warm-up would give the kernel.
  bool keeps_rows_in_logs(const std::shared_ptr<StandardForm>& form) const {
    constexpr Index sweeps = 256;
    const auto target = std::make_shared<Target>(Target{target_.alpha, form, target_.centre});
    SharedTables tables(*target, {});
    MarkovChain chain(target, *Pivot::make(tables, {}), {}, target->centre->x);
    Engine rng;
    chain.advance(rng, sweeps);
    return !chain.kernel().review(*target, {}, {chain.kernel().tests, sweeps}).retuned;
  }

  std::shared_ptr<StandardForm> form_;
  Target target_;
  Vector added_by_factors_;  ///< What factors of one variable add to its alpha.
  Vector least_checked_;
  bool needs_logs_ = false;
  std::vector<PoolMoves> pools_;
  std::optional<Axes> axes_;
  std::unique_ptr<Kernel> pivot_;
};

inline void set_alpha(MarkovChain& chain, const VectorView& alpha) {
  constexpr Index sweeps_a_step = 2;
  const Target& target = chain.target();
  require(!target.chart, "a uniform distribution has no alpha");
  require(alpha.size() == target.alpha.size(), "alpha has ", alpha.size(), " entries, not ",
          target.alpha.size());
  check_alpha(alpha);
  for (Index i = 0; i < alpha.size(); ++i)
    if ((alpha[i] == 0) != (target.alpha[i] == 0))
      refuse("alpha[", i, "] cannot change from ", target.alpha[i], " to ", alpha[i],
             ", since an alpha of 0 changes the set");
  if (target.is_point()) return;
  if (auto* gibbs = dynamic_cast<Gibbs*>(&chain.kernel())) {
    gibbs->set_alpha(alpha);
    if (chain.state().memory.size() != gibbs->memory_size()) chain.enter();
    return;
  }
  auto gibbs = std::make_unique<Gibbs>(target);
  gibbs->set_alpha(alpha);
  chain.replace_kernel(std::move(gibbs), sweeps_a_step);
}

}  // namespace polyakit::detail::sampling
