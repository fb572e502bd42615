// Hamiltonian Monte Carlo on the facets, where a path meets no wall. A gradient is linear in the factors, and
// in the entries of the rows.
//
// Under the table's normal law a path is a rotation, which needs no small steps. Only the difference from the
// target acts as a force, so the steps need not shrink as the facets grow in number. Constraints that are no
// facets are checked at the end of a path.
#pragma once

#include <polyakit/detail/random/lane_variates.hpp>
#include <polyakit/detail/sample/kernels/facets/table.hpp>
#include <polyakit/detail/sample/kernels/leapfrog.hpp>

namespace polyakit::detail::sampling {

class Facets : public Cloneable<Facets> {
 public:
  static constexpr bool takes_factors = true;

  static std::vector<Candidate> candidates(const Target& target) {
    constexpr Index most_checked = 4;
    constexpr double time = 1.5, first_step = 0.65;
    const StandardForm& form = *target.form;
    const auto of_slacks = form.alpha.tail(form.slacks()).array();
    if (form.equalities() > 0 || (of_slacks < 1).any()) return {};
    const FacetMap map = find_facets(form);
    const Index given = Index(map.given.size()), factors = form.factors.count() + (of_slacks > 1).count();
    if (given + factors == 0 || (of_slacks == 1).count() - given > most_checked ||
        double(factors) * double(form.weights()) > most_row_entries)
      return {};
    Tuning tuning;
    tuning.time = time;
    tuning.step = first_step;
    return {{tuning, (1 + time / first_step) * FacetDensity::gradient_work(map, factors)}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    const bool suits = tables.target.form->equalities() == 0 && has_sound_steps(tuning);
    return suits ? std::make_unique<Facets>(tables, tuning) : nullptr;
  }

  Facets(SharedTables& tables, const Tuning& tuning)
      : form_(tables.target.form),
        table_(tables.get<FacetTable>()),
        density_(table_->density),
        time_(tuning.time),
        step_(tuning.step),
        planar_(block().size() < form_->weights() ? form_->weights() : 0),
        position_(2 * planar_ + block().size()),
        momentum_(position_.size() + lane_count),
        facets_(form_->weights()),
        force_(block().size()),
        scratch_(block().size()),
        scales_(form_->strata()),
        x_(form_->size()) {}

  Review review(const Target&, const Tuning& tuning, const PilotCounts& pilot) const override {
    constexpr double least_acceptance = 0.78;  // Shorter steps gain quickly, as few directions are stiff.
    return review_leapfrog(tuning, pilot, least_acceptance);
  }

  void sweep(ChainState& state, Engine& rng) override {
    leave(state.x, rng);
    const double time = jittered(time_, rng);
    const int steps = static_cast<int>(std::ceil(time / step_));
    const double step = shortening(state, rng) * time / steps;
    const double cosine = std::cos(step), sine = std::sin(step);
    double log_ratio = energy();
    // With a kick first and last, the error in the energy favours a path that comes in from far away.
    for (int s = 0; s < steps; ++s) {
      kick(s == 0 ? step / 2 : step);
      rotate(cosine, sine);
    }
    kick(step / 2);
    log_ratio -= energy();
    work += (steps + 1.5) * (density_.gradient_work() + block().work()) + 150 + 6 * double(form_->weights());

    const bool passes = accept(rng, log_ratio) && density_.write_point(facets_, x_);
    tests.count(passes);
    if (passes) state.x = x_;
  }

 private:
  const FacetBlock& block() const { return table_->block; }

  // Positions and momenta hold the two coordinates in each facet's plane, and then those of the block. The
  // planes of the block's members stay at zero.
  Eigen::Map<Eigen::ArrayXd> plane(Vector& whole, Index axis) const {
    return {whole.data() + axis * planar_, planar_};
  }
  Eigen::Map<Vector> of_block(Vector& whole) const { return {whole.data() + 2 * planar_, block().size()}; }

  /// Draws what x does not fix: each stratum's total, and the momenta. No angle in a plane is special.
  void leave(const Vector& x, Engine& rng) {
    const StandardForm& form = *form_;
    const Indices& facet = density_.map().facet;
    for (Index h = 0; h < form.strata(); ++h)
      scales_[h] = gamma_above_one(rng, table_->sizes[h]) / form.share[h];
    for (Index i = 0; i < form.weights(); ++i)
      facets_[i] = std::max(x[facet[i]], tiny) * scales_[form.stratum[i]];
    density_.move_to(facets_);
    LaneEngine engine(rng());
    for (Index k = 0; k < position_.size(); k += lane_count) store(&momentum_[k], engine.normal());
    plane(position_, 0) =
        (2 * facets_.head(planar_).cwiseQuotient(table_->typical.head(planar_))).cwiseSqrt();
    plane(position_, 1).setZero();
    if (planar_ > 0)
      for (Index i : block().members) position_[i] = momentum_[i] = momentum_[planar_ + i] = 0;
    log_jacobian_ = block().to_normals(facets_, of_block(position_), scratch_);
  }

  double energy() {
    return momentum_.head(position_.size()).squaredNorm() / 2 - log_jacobian_ - density_.log_density();
  }

  void rotate(double cosine, double sine) {
    double* __restrict position = position_.data(), * __restrict momentum = momentum_.data();
    for (Index k = 0, count = position_.size(); k < count; ++k) {
      const double before = position[k];
      position[k] = cosine * before + sine * momentum[k];
      momentum[k] = cosine * momentum[k] - sine * before;
    }
    facets_.head(planar_) = table_->typical.head(planar_).array() * 0.5 *
                            (plane(position_, 0).square() + plane(position_, 1).square());
    log_jacobian_ = block().to_facets(of_block(position_), facets_, scratch_);
    density_.move_to(facets_);
  }

  /// The rotation has the pull of the normal law, so that is taken out.
  void kick(double time) {
    Vector& gradient = density_.gradient();
    block().to_force(gradient, facets_, force_, scratch_);
    of_block(momentum_) += time * (force_ + of_block(position_));
    auto pull = gradient.head(planar_).array();
    pull = time * (1 + pull * table_->typical.head(planar_).array());
    for (Index axis : {0, 1}) plane(momentum_, axis) += pull * plane(position_, axis);
  }

  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const FacetTable> table_;
  FacetDensity density_;
  double time_, step_, log_jacobian_ = 0;
  Index planar_;
  Vector position_, momentum_, facets_, force_, scratch_, scales_, x_;
};

}  // namespace polyakit::detail::sampling
