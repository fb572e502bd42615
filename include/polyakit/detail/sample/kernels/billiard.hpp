// Straight flights that reflect off the bounds, for many tight inequalities.
//
// A factor x^(alpha - 1) acts as a force, as in Hamiltonian Monte Carlo, or as a wall: it is monotone, so
// the slice under its present value ends at one random place. Walls need no test, and suit any alpha near 1.
#pragma once

#include <polyakit/detail/sample/kernels/billiard_table.hpp>
#include <polyakit/detail/sample/kernels/hit_and_run.hpp>
#include <polyakit/detail/sample/kernels/leapfrog.hpp>

namespace polyakit::detail::sampling {

/// `Tuning::time` is the mean length of a flight, and `Tuning::step` the leapfrog step, or 0 for none.
/// `Tuning::moves` is the hit-and-run moves before each flight. A `Tuning::looseness` of 1 takes the scales
/// from matched moments, and not from the centre.
class Billiard : public Cloneable<Billiard> {
 public:
  static std::string why_too_large(const Target& target) {
    constexpr Index most_variables = 8000;  // The table takes memory that is quadratic in the size.
    if (target.form->size() <= most_variables) return "";
    return message("the billiard kernel takes at most ", most_variables,
                   " variables and inequalities, and this problem has ", target.form->size());
  }

  static std::vector<Candidate> candidates(const Target& target) {
    constexpr double greatest_wall_alpha = 3, least_force_alpha = 1.2, least_free_alpha = 0.9;
    // In standard deviations.
    constexpr double time_between_walls = 4.2, time_if_matched = 3, time_under_forces = 1.9, first_step = 0.6;
    const StandardForm& form = *target.form;
    const double size = double(form.size()), least = std::min(form.alpha.minCoeff(), 1.0);
    const double cost = (300 + size * (8 + 0.3 * double(form.dimension()))) / (least * least * least);
    std::vector<Candidate> list;
    Tuning tuning;
    // Near a pole the walls are so close that every flight is caught, and other moves must free the state.
    if (least < least_free_alpha) tuning.moves = form.dimension();
    if ((form.alpha.array() == 1).all()) {
      tuning.looseness = 1;
      tuning.time = time_if_matched;
      return {{tuning, cost}};
    }
    tuning.time = time_between_walls;
    if (form.alpha.maxCoeff() < greatest_wall_alpha) list.push_back({tuning, cost});
    tuning.time = time_under_forces;
    tuning.step = first_step;
    if (form.alpha.maxCoeff() > least_force_alpha) list.push_back({tuning, 2 * cost});
    return list;
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    if (!(tuning.step == 0 ? tuning.time > 0 : has_sound_steps(tuning))) return nullptr;
    return std::make_unique<Billiard>(tables, tuning);
  }

  /// Alphas above 1 act as forces, unless `step` is zero.
  Billiard(SharedTables& tables, const Tuning& tuning)
      : table_(tuning.looseness > 0 ? tables.get<MatchedBilliardTable>() : tables.get<BilliardTable>()),
        time_(tuning.time),
        step_(tuning.step),
        pull_(table_->power.cwiseMax(0) * (step_ > 0)),
        position_(Vector::Zero(table_->lower.size())),
        velocity_(position_),
        lower_(table_->lower),
        upper_(table_->upper),
        noise_(table_->hull.cols()),
        force_(table_->power.size()),
        workspace_(*tables.target.form) {
    if (tuning.moves > 0) companion_.emplace(tables, tuning.moves);
  }

  Review review(const Target&, const Tuning& tuning, const PilotCounts& pilot) const override {
    constexpr double least_acceptance = 0.62;
    return review_leapfrog(tuning, pilot, least_acceptance);
  }

  /// Each reflection adds the rounding error of a normal, and a flight has about one for each dimension.
  std::uint64_t sweeps_between_repairs() const override {
    constexpr Index reflections = 4096;
    return std::uint64_t(1 + reflections / table_->dimension);
  }

  /// Far out in the tails the force is too steep for any step. A start where there is no mass moves in.
  void enter(ChainState& state) override {
    const Vector& centre = table_->centre;
    const auto log_density_fall = [&] {
      const Eigen::ArrayXd ratio = state.x.head(pull_.size()).array() / centre.head(pull_.size()).array();
      return (pull_.array() * (ratio - 1 - ratio.max(tiny).log())).sum();
    };
    const double most_fall = 50 + 5 * double(pull_.size());  // A typical fall is half the dimension.
    while (log_density_fall() > most_fall) state.x = (state.x + centre) / 2;
  }

  void sweep(ChainState& state, Engine& rng) override {
    if (companion_) {
      companion_->sweep(state, rng);
      work += std::exchange(companion_->work, 0);
    }
    const Index size = state.x.size();
    position_.head(size) = state.x.cwiseQuotient(spread());
    draw_walls(rng);
    draw_velocity(size, rng);

    const double time = jittered(time_, rng);
    reflections_left_ = 1000 + 50 * size;
    const bool passes = step_ > 0 ? accept(rng, leapfrog(time, shortening(state, rng))) : fly(time);
    tests.count(passes);
    if (!passes) return;
    position_ = position_.cwiseMax(lower_).cwiseMin(upper_);
    state.x = position_.head(size).cwiseProduct(spread());
  }

 private:
  const Vector& spread() const { return table_->projector.spread; }

  void draw_velocity(Index size, Engine& rng) {
    const BilliardTable& table = *table_;
    if (noise_.size() > 0) {
      for (double& entry : noise_) entry = normal(rng);
      velocity_.setZero();
      accelerate(table.hull, noise_);
      work += 60 + 3 * double(noise_.size());
    } else {
      for (double& entry : velocity_.head(size)) entry = normal(rng);
      table.projector.project(velocity_.head(size), workspace_);
      work += 100 + 3 * double(size) + table.projector.work();
    }
  }

  void accelerate(const Eigen::Ref<const Matrix>& directions, const Vector& amounts) {
    const SparseRows& following = table_->following;
    auto leading = velocity_.head(table_->leading);
    leading.noalias() += directions * amounts;
    if (following.rows() > 0)
      velocity_.segment(leading.size(), following.rows()).noalias() = following * leading;
    work += 40 + 0.065 * double(directions.size()) + double(following.nonZeros());
  }

  void draw_walls(Engine& rng) {
    const BilliardTable& table = *table_;
    for (Index i = 0; i < table.power.size(); ++i) {
      if (table.power[i] == pull_[i]) continue;
      const double wall = position_[i] * std::exp(-exponential(rng) / table.power[i]);
      if (table.power[i] > 0) lower_[i] = std::max(table.lower[i], wall);
      if (table.power[i] < 0) upper_[i] = std::min(table.upper[i], wall);
      work += 12;
    }
  }

  /// Returns the log of the Metropolis ratio.
  double leapfrog(double time, double shortening) {
    const int steps = static_cast<int>(std::ceil(time / step_));
    const double step = shortening * time / steps;
    work += 60 + 6 * double(pull_.size());  // For the two densities.
    double log_ratio = -log_density();
    for (int s = 0; s < steps; ++s) {
      if (!fly(s == 0 ? step / 2 : step)) return -infinity;
      log_ratio -= kick(step);
    }
    return fly(step / 2) ? log_ratio + log_density() : -infinity;
  }

  auto weights() const { return position_.head(pull_.size()).array(); }
  double log_density() const { return (pull_.array() * weights().max(tiny).log()).sum(); }

  /// Returns the gain in kinetic energy.
  double kick(double step) {
    const Index count = force_.size();
    force_ = step * pull_.array() / weights().max(step_);  // Any force is exact; a bounded one is stable.
    force_ -= step * table_->idle_force;
    const double before = force_.dot(velocity_.head(count));
    accelerate(table_->normals.topLeftCorner(table_->leading, count), force_);
    return (before + force_.dot(velocity_.head(count))) / 2;
  }

  /// Returns false if the path is caught in a corner; so is the path back.
  bool fly(double time) {
    Index wall = 0;
    double elapsed = 0, push = 0;
    for (; reflections_left_ > 0; --reflections_left_) {
      elapsed = advance(elapsed, push, wall);
      if (elapsed >= time) {
        position_ += time * velocity_;
        return true;
      }
      time -= elapsed;
      push = -2 * velocity_[wall] / table_->normals(wall, wall);
    }
    return false;
  }

  /// In one pass: flies for `time`, takes a push from `wall`, and finds the next wall and the time to it.
  double advance(double time, double push, Index& wall) {
    const double *normal = &table_->normals(0, wall), *lower = lower_.data(), *upper = upper_.data();
    double *position = position_.data(), *velocity = velocity_.data();
    const Index size = position_.size();
    Lanes soonest = broadcast(infinity), block{}, first{};
    for (Index i = 0; i < size; i += lane_count, first += lane_count) {
      const Lanes x = load(position + i) + time * load(velocity + i),
                  v = load(velocity + i) + push * load(normal + i);
      store(position + i, x);
      store(velocity + i, v);
      const Lanes until = (v < 0 ? x - load(lower + i) : load(upper + i) - x) / abs(v);
      block = until < soonest ? first : block;
      soonest = min(until, soonest);
    }
    int best = 0;
    for (int lane = 1; lane < lane_count; ++lane) best = soonest[lane] < soonest[best] ? lane : best;
    wall = static_cast<Index>(block[best]) + best;
    work += 20 + (size < 2000 ? 0.2 : 0.45) * double(size);  // A large table outgrows the cache.
    return std::max(soonest[best], 0.0);
  }

  std::shared_ptr<const BilliardTable> table_;
  std::optional<HitAndRun<Circuits>> companion_;
  double time_, step_;
  Vector pull_;  ///< The powers that act as forces.

  Vector position_, velocity_, lower_, upper_, noise_, force_;
  Projector::Workspace workspace_;
  Index reflections_left_ = 0;
};

}  // namespace polyakit::detail::sampling
