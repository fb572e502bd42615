// Straight flights that reflect off the bounds, for many tight inequalities.
//
// Each factor x^(alpha - 1) is split in two. The smooth (x + softening)^(alpha - 1) acts as a force, as in
// Hamiltonian Monte Carlo. The rest is monotone, so a slice variable turns it into a random wall.
#pragma once

#include <polyakit/lanes.hpp>
#include <polyakit/random/lane_variates.hpp>
#include <polyakit/sample/centre.hpp>
#include <polyakit/sample/kernel.hpp>

namespace polyakit::detail {

/// The billiard's constants, in coordinates x / spread, padded to whole vector registers.
struct BilliardTable {
  BilliardTable(const StandardForm& form, const Centre& middle)
      : spread(middle.projector.spread),
        centre(middle.x),
        power(form.alpha.head(form.weights()).array() - 1) {
    const Index size = form.size(), padded = (size + lane_count - 1) / lane_count * lane_count;
    Engine rng;
    Matrix basis = Matrix::NullaryExpr(size, form.dimension(), [&] { return normal(rng); }),
           unused(0, basis.cols());
    Projector::Workspace work(form);
    const auto project = [&] {
      for (Index j = 0; j < basis.cols(); ++j) middle.projector.project(basis.col(j), work);
    };
    for (int pass = 0; pass < 2; ++pass) orthonormalise(basis, unused, project);
    hull = Matrix::Zero(padded, basis.cols());
    hull.topRows(size) = basis;
    normals = hull * basis.transpose();
    lower = Vector::Constant(padded, -infinity);
    upper = Vector::Constant(padded, infinity);
    lower.head(size) = form.lower.cwiseQuotient(spread);
    upper.head(size) = form.upper.cwiseQuotient(spread);
  }

  Vector spread, centre, power, lower, upper;
  Matrix hull;     ///< An orthonormal basis of the moves that keep every row.
  Matrix normals;  ///< hull * hull': column i is how the velocity changes on a push along variable i.
};

class Billiard : public Cloneable<Billiard> {
 public:
  /// The table takes memory that is quadratic in the size.
  static constexpr Index most_variables = 4000;

  /// With a `step` of zero there is no force, and the walls carry the whole density.
  Billiard(std::shared_ptr<const BilliardTable> table, double time, double step)
      : table_(std::move(table)),
        time_(time),
        step_(step),
        softening_(step > 0 ? 0.5 : 1e30),
        position_(Vector::Zero(table_->lower.size())),
        velocity_(position_),
        lower_(table_->lower),
        upper_(table_->upper),
        noise_(table_->hull.cols()),
        force_(table_->power.size()) {}

  /// Far out in the tails the force is too steep for the step, so a start there moves in.
  void enter(ChainState& state) override {
    const auto distance = [&] {
      return (state.x - table_->centre).cwiseQuotient(table_->spread).squaredNorm();
    };
    while (step_ > 0 && distance() > 10 * double(state.x.size())) state.x = (state.x + table_->centre) / 2;
  }

  void sweep(ChainState& state, Engine& rng) override {
    const BilliardTable& table = *table_;
    const Index size = state.x.size();
    position_.head(size) = state.x.cwiseQuotient(table.spread);
    draw_walls(rng);
    for (double& entry : noise_) entry = normal(rng);
    velocity_.noalias() = table.hull * noise_;
    work += 60 + 3 * double(noise_.size()) + 0.04 * double(table.hull.size());

    const double time = time_ * (0.7 + 0.6 * uniform(rng));
    reflections_left_ = 1000 + 50 * size;
    const bool passes = step_ > 0 ? accept(rng, leapfrog(time)) : fly(time);
    ++tried;
    if (!passes) return;
    ++accepted;
    position_ = position_.cwiseMax(lower_).cwiseMin(upper_);
    state.x = position_.head(size).cwiseProduct(table.spread);
  }

 private:
  /// The slice of (x / (x + softening))^power under its present value ends at one wall.
  void draw_walls(Engine& rng) {
    const BilliardTable& table = *table_;
    for (Index i = 0; i < table.power.size(); ++i) {
      if (table.power[i] == 0) continue;
      const double growth = std::expm1(exponential(rng) / table.power[i]);
      const double divisor = 1 + growth * (1 + position_[i] / softening_);
      const double wall = divisor > 0 ? position_[i] / divisor : infinity;
      if (table.power[i] > 0) lower_[i] = std::max(table.lower[i], wall);
      if (table.power[i] < 0) upper_[i] = std::min(table.upper[i], wall);
      work += 12;
    }
  }

  /// Returns the log of the Metropolis ratio.
  double leapfrog(double time) {
    const int steps = static_cast<int>(std::ceil(time / step_));
    const double step = time / steps;
    double log_ratio = -log_density();
    for (int s = 0; s < steps; ++s) {
      log_ratio -= kick(s == 0 ? step / 2 : step);
      if (!fly(step)) return -infinity;
    }
    return log_ratio - kick(step / 2) + log_density();
  }

  auto softened() const { return position_.head(force_.size()).array() + softening_; }
  double log_density() const { return (table_->power.array() * softened().log()).sum(); }

  /// Returns the gain in kinetic energy.
  double kick(double step) {
    const Index count = force_.size();
    force_ = step * table_->power.array() / softened();
    const double before = force_.dot(velocity_.head(count));
    velocity_.noalias() += table_->normals.leftCols(count) * force_;
    work += 40 + 0.04 * double(count * velocity_.size());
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
    work += 20 + 0.2 * double(size);
    return std::max(soonest[best], 0.0);
  }

  std::shared_ptr<const BilliardTable> table_;
  double time_, step_, softening_;
  Vector position_, velocity_, lower_, upper_, noise_, force_;
  Index reflections_left_ = 0;
};

}  // namespace polyakit::detail
