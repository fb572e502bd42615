// The textbook walk: a direction uniform on the sphere, a point uniform on its chord, a Metropolis test.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/kernels/kernel.hpp>
#include <polyakit/detail/sample/projection/projector.hpp>

namespace polyakit::detail::sampling {

class Isotropic : public Cloneable<Isotropic> {
 public:
  static std::vector<Candidate> candidates(const Target&) { return {{{}, 0}}; }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning&) {
    return std::make_unique<Isotropic>(tables.target.form, tables.interrupt);
  }

  Isotropic(std::shared_ptr<const StandardForm> form, const Interrupt& interrupt)
      : form_(std::move(form)),
        last_{Vector(form_->size()), Vector(form_->size())},
        workspace_(form_->keeping({})),
        hull_(std::make_shared<Projector>(form_->keeping({}), Vector::Ones(form_->weights()), interrupt)) {}

  void sweep(ChainState& state, Engine& rng) override {
    const StandardForm& form = *form_;
    auto& [direction, proposal, low, high, position, test, log_ratio, is_accepted] = last_;
    auto of_weights = direction.head(form.weights());
    for (double& entry : of_weights) entry = normal(rng);
    hull_->project(of_weights, workspace_);
    of_weights.normalize();
    direction.tail(form.slacks()).setZero();
    direction.tail(form.slacks()).noalias() -= form.A_ub * of_weights;

    low = -infinity;
    high = infinity;
    for (Index i = 0; i < form.size(); ++i) {
      if (direction[i] == 0) continue;
      const double to_lower = (form.lower[i] - state.x[i]) / direction[i];
      const double to_upper = (form.upper[i] - state.x[i]) / direction[i];
      low = std::max(low, std::min(to_lower, to_upper));
      high = std::min(high, std::max(to_lower, to_upper));
    }
    position = uniform(rng);
    test = uniform(rng);
    proposal = state.x + (low + position * (high - low)) * direction;
    log_ratio = ((form.alpha.array() - 1) * (proposal.array() / state.x.array()).log()).sum();
    is_accepted = form.is_inside(proposal) && std::log(test) < log_ratio;
    if (is_accepted) state.x = proposal;
    work += 60 + double(form.size()) * (8 + 0.2 * double(form.constraints()));
  }

  const ChordStep* last_step() const override { return &last_; }

 private:
  std::shared_ptr<const StandardForm> form_;
  ChordStep last_;
  Projector::Workspace workspace_;
  std::shared_ptr<const Projector> hull_;
};

}  // namespace polyakit::detail::sampling
