// Hit-and-run under many factors and any constraints. A move is linear in the factors.
//
// The axes of the curvature at the centre follow the factors' correlations. A variable near zero blocks them
// all, so sparse directions take turns with them.
#pragma once

#include <polyakit/detail/sample/kernels/hit_and_run.hpp>
#include <polyakit/detail/sample/problem/factor_centre.hpp>

namespace polyakit::detail::sampling {

struct AxisTable {
  AxisTable(const Target& target, const Interrupt&)
      : bounds(list_bounds(*target.form)),
        slopes(slopes_of_terms(*target.form, bounds, target.centre->axes)) {}

  std::vector<Bound> bounds;
  Matrix slopes;  ///< Of the plain form's variables and the factors, along each axis.
};

/// `Tuning::moves` is the moves along sparse directions in a sweep. It reads the form's alpha in each sweep.
class Axes : public Cloneable<Axes> {
 public:
  static constexpr bool takes_factors = true;

  static std::vector<Candidate> candidates(const Target& target) {
    const StandardForm& form = *target.form;
    if (form.factors.count() == 0) return {};
    Tuning tuning;
    if (form.alpha.minCoeff() < 1) tuning.moves = std::min(form.dimension(), form.weights());
    return {{tuning, 15 * double((form.dimension() + tuning.moves) * (form.size() + form.factors.count()))}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    return tables.target.form->factors.count() > 0 ? std::make_unique<Axes>(tables, tuning.moves) : nullptr;
  }

  Axes(SharedTables& tables, Index moves)
      : form_(tables.target.form),
        table_(tables.get<AxisTable>()),
        pool_(tables.get<Circuits>()),
        moves_(moves),
        chord_(table_->slopes.rows()),
        direction_(Vector::Zero(table_->slopes.rows())),
        terms_{direction_, Vector::Zero(direction_.size()), Vector::Zero(direction_.size())} {
    terms_.power.tail(form_->factors.count()) = form_->factors.powers;
  }

  void sweep(ChainState& state, Engine& rng) override {
    const StandardForm& form = *form_;
    terms_.power.head(form.size()) = form.alpha.array() - 1;
    write_terms(form, table_->bounds, state.x, terms_.x);
    for (const auto& slopes : table_->slopes.colwise()) {
      direction_ = slopes;
      move(rng);
    }
    for (Index m = 0; m < moves_; ++m) {
      aim_along(pool_->directions[state.next_direction++ % pool_->directions.size()]);
      move(rng);
    }
    state.x = terms_.x.head(form.size()).cwiseMax(form.lower).cwiseMin(form.upper);
    work += std::exchange(chord_.work, 0) + 0.2 * double(form.factors.M.size());
  }

 private:
  void aim_along(const DirectionPool::Direction& sparse) {
    const Factors& factors = form_->factors;
    direction_.setZero();
    for (Index k = sparse.begin; k < sparse.end; ++k) {
      const auto [i, slope, inverse] = pool_->entries[k];
      direction_[i] = slope;
      if (i < form_->weights()) direction_.tail(factors.count()) += slope * factors.M.col(i);
    }
    Index slack = form_->size();
    for (const Bound& bound : table_->bounds) direction_[slack++] = -bound.sign * direction_[bound.variable];
  }

  void move(Engine& rng) {
    if (accept(rng, propose_on_chord(chord_, terms_, direction_, rng))) chord_.commit(terms_);
  }

  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const AxisTable> table_;
  std::shared_ptr<const DirectionPool> pool_;
  Index moves_;
  Chord chord_;
  Vector direction_;
  ConditionalTarget terms_;
};

}  // namespace polyakit::detail::sampling
