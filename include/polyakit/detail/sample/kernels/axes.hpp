// Hit-and-run under many factors or walls, and any constraints. A move is linear in their number.
//
// The axes of the curvature at the centre follow the factors' correlations. A variable near zero blocks them
// all, so sparse directions take turns with them.
#pragma once

#include <polyakit/detail/sample/kernels/hit_and_run.hpp>
#include <polyakit/detail/sample/problem/factor_centre.hpp>

namespace polyakit::detail::sampling {

struct AxisTable {
  AxisTable(const Target& target, const Interrupt& interrupt)
      : bounds(list_bounds(*target.form)), walls(target.form->walls.A) {
    const Centre& centre = *target.centre;
    const Matrix axes = centre.axes.size() > 0 ? centre.axes
                                               : Matrix(centre.projector.spread.asDiagonal() *
                                                        centre.projector.move_basis(*target.form, interrupt));
    slopes = slopes_of_terms(*target.form, bounds, axes);
    wall_slopes = walls * axes.topRows(walls.cols());
  }

  std::vector<Bound> bounds;
  SparseColumns walls;
  Matrix slopes;  ///< Of the plain form's variables and the factors, along each axis.
  Matrix wall_slopes;
};

/// `Tuning::moves` is the moves along sparse directions in a sweep. It reads the form's alpha in each sweep.
class Axes : public Cloneable<Axes> {
 public:
  static constexpr bool takes_factors = true, takes_walls = true;

  static std::string why_too_large(const Target& target) {
    if (double(target.form->walls.count()) * double(target.form->dimension()) <= most_row_entries) return "";
    return message("where most of very many inequalities are near the mass, the sampler takes at most ",
                   most_row_entries, " of them times dimensions");
  }

  static std::vector<Candidate> candidates(const Target& target) {
    const StandardForm& form = *target.form;
    if (form.factors.count() + form.walls.count() == 0) return {};
    Tuning tuning;
    if (form.alpha.minCoeff() < 1) tuning.moves = std::min(form.dimension(), form.weights());
    const double move_work =
        15 * double(form.size() + form.factors.count()) + wall_work * double(form.walls.count());
    return {{tuning, double(form.dimension() + tuning.moves) * move_work}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    return candidates(tables.target).empty() ? nullptr : std::make_unique<Axes>(tables, tuning.moves);
  }

  Axes(SharedTables& tables, Index moves)
      : form_(tables.target.form),
        table_(tables.get<AxisTable>()),
        pool_(moves > 0 ? tables.get<Circuits>() : nullptr),
        moves_(moves),
        count_(table_->slopes.rows()),
        chord_(count_ + 2),
        direction_(Vector::Zero(count_ + 2)),
        terms_{direction_, direction_, direction_},
        room_(form_->walls.count()),
        wall_slopes_(room_.size()) {
    terms_.power.head(count_).tail(form_->factors.count()) = form_->factors.powers;
  }

  void sweep(ChainState& state, Engine& rng) override {
    const StandardForm& form = *form_;
    terms_.power.head(form.size()) = form.alpha.array() - 1;
    write_terms(form, table_->bounds, state.x, terms_.x.head(count_));
    room_ = form.walls.rhs;
    room_.noalias() -= table_->walls * state.x.head(table_->walls.cols());
    for (Index axis = 0; axis < table_->slopes.cols(); ++axis) {
      direction_.head(count_) = table_->slopes.col(axis);
      move(table_->wall_slopes.col(axis), rng);
    }
    for (Index m = 0; m < moves_; ++m) {
      aim_along(pool_->directions[state.next_direction++ % pool_->directions.size()]);
      move(wall_slopes_, rng);
    }
    state.x = terms_.x.head(form.size()).cwiseMax(form.lower).cwiseMin(form.upper);
    work += std::exchange(chord_.work, 0) + 0.2 * double(form.factors.M.size()) +
            0.6 * double(table_->walls.nonZeros());
  }

 private:
  static constexpr double wall_work = 0.6;

  void aim_along(const DirectionPool::Direction& sparse) {
    const Factors& factors = form_->factors;
    direction_.setZero();
    wall_slopes_.setZero();
    for (Index k = sparse.begin; k < sparse.end; ++k) {
      const auto [i, slope, inverse] = pool_->entries[k];
      direction_[i] = slope;
      if (i < factors.M.cols()) direction_.head(count_).tail(factors.count()) += slope * factors.M.col(i);
      if (i < table_->walls.cols()) wall_slopes_ += slope * table_->walls.col(i);
    }
    Index slack = form_->size();
    for (const Bound& bound : table_->bounds) direction_[slack++] = -bound.sign * direction_[bound.variable];
  }

  /// The chord's last two terms stand for the nearest wall each way, as shares of their present room.
  void move(const VectorView& wall_slopes, Engine& rng) {
    const auto [behind, ahead] = fastest_approach(wall_slopes);
    terms_.x.tail(2).setOnes();
    direction_.tail(2) << behind, -ahead;
    if (!accept(rng, propose_on_chord(chord_, terms_, direction_, rng))) return;
    chord_.commit(terms_);
    const Index nearer = behind > ahead ? count_ : count_ + 1;
    if (direction_[nearer] != 0) room_ -= (terms_.x[nearer] - 1) / direction_[nearer] * wall_slopes;
  }

  /// One over the distance to the nearest wall, backwards and forwards.
  std::pair<double, double> fastest_approach(const VectorView& slopes) {
    Lanes least{}, most{};
    Index r = 0;
    for (; r + lane_count <= room_.size(); r += lane_count) {
      const Lanes speed = load(slopes.data() + r) / max(load(&room_[r]), broadcast(least_testable));
      least = min(least, speed);
      most = max(most, speed);
    }
    double behind = 0, ahead = 0;
    for (int lane = 0; lane < lane_count; ++lane, ++r) {
      const double speed = r < room_.size() ? slopes[r] / std::max(room_[r], least_testable) : 0;
      behind = std::max({behind, -least[lane], -speed});
      ahead = std::max({ahead, most[lane], speed});
    }
    work += wall_work * double(room_.size());
    return {behind, ahead};
  }

  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const AxisTable> table_;
  std::shared_ptr<const DirectionPool> pool_;
  Index moves_, count_;  ///< The second counts the terms, walls aside.
  Chord chord_;
  Vector direction_;
  ConditionalTarget terms_;
  Vector room_, wall_slopes_;
};

}  // namespace polyakit::detail::sampling
