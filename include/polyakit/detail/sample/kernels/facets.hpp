// Hamiltonian Monte Carlo on the logs of the facets, where a path meets no wall. A gradient is linear in the
// factors, and in the entries of the rows.
//
// Each stratum is freed from its sum: it is scaled to a total with a gamma law, whose shape is its size. Then
// a flat target makes the facets independent. Constraints that are no facets are checked at the end of a
// path.
#pragma once

#include <polyakit/detail/sample/kernels/facet_table.hpp>
#include <polyakit/detail/sample/kernels/leapfrog.hpp>

namespace polyakit::detail::sampling {

class Facets : public Cloneable<Facets> {
 public:
  static constexpr bool takes_factors = true;

  static std::vector<Candidate> candidates(const Target& target) {
    constexpr Index most_weights = 4000, most_walls = 4;
    constexpr double time = 1.6, step_of_one_weight = 1.1, longest_step = 0.5, least_sweeps = 1.5;
    const StandardForm& form = *target.form;
    const auto of_slacks = form.alpha.tail(form.slacks()).array();
    if (form.equalities() > 0 || form.weights() > most_weights || (of_slacks < 1).any()) return {};
    const Index rules = Index(find_facets(form).rules.size()),
                factors = form.factors.count() + (of_slacks > 1).count();
    if (rules + factors == 0 || (of_slacks == 1).count() - rules > most_walls) return {};
    Tuning tuning;
    tuning.time = time;
    tuning.step = std::min(step_of_one_weight / std::pow(form.weights(), 0.25), longest_step);
    return {{tuning, least_sweeps * (1 + time / tuning.step) * gradient_work(form.weights(), factors)}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    const bool suits = tables.target.form->equalities() == 0 && has_sound_steps(tuning);
    return suits ? std::make_unique<Facets>(tables, tuning) : nullptr;
  }

  Facets(SharedTables& tables, const Tuning& tuning)
      : form_(tables.target.form), table_(tables.get<FacetTable>()), time_(tuning.time), step_(tuning.step) {
    for (Vector* vector : {&logs_, &facets_, &gradient_, &momentum_}) vector->resize(form_->weights());
    for (Vector* vector : {&totals_, &scales_, &means_}) vector->resize(form_->strata());
    values_.resize(std::min(table_->factors.count(), block_size));
    x_.resize(form_->size());
  }

  Review review(const Target&, const Tuning& tuning, const PilotCounts& pilot) const override {
    return review_leapfrog(tuning, pilot);
  }

  void sweep(ChainState& state, Engine& rng) override {
    const StandardForm& form = *form_;
    for (Index h = 0; h < form.strata(); ++h)
      scales_[h] = gamma_above_one(rng, table_->sizes[h]) / form.share[h];
    for (Index i = 0; i < form.weights(); ++i)
      logs_[i] = std::max(state.x[table_->map.facet[i]], tiny) * scales_[form.stratum[i]];
    logs_ = logs_.array().log();
    for (double& entry : momentum_) entry = normal(rng);

    const double time = jittered(time_, rng);
    const int steps = static_cast<int>(std::ceil(time / step_));
    const double step = shortening(state, rng) * time / steps;
    find_point();
    double log_ratio = momentum_.squaredNorm() / 2 - log_density();
    for (int s = 0; s < steps; ++s) {
      drift(s == 0 ? step / 2 : step);
      kick(step);
    }
    drift(step / 2);
    log_ratio += log_density() - momentum_.squaredNorm() / 2;
    work += (steps + 1) * (gradient_work(form.weights(), table_->factors.count()) +
                           0.15 * double(table_->axes.size())) +
            10 * double(form.weights()) + 3 * double(table_->factors.count());

    const bool passes = accept(rng, log_ratio) && find_slacks();
    tests.count(passes);
    if (passes) state.x = x_;
  }

 private:
  /// Factors are taken this many at a time, so that their rows are still in the cache for the gradient.
  static constexpr Index block_size = 384;

  static double gradient_work(Index weights, Index factors) {
    return 60 + 9 * double(weights) + double(factors) * (0.7 + 0.2 * double(weights));
  }

  auto weights() { return x_.head(form_->weights()); }

  void drift(double time) {
    if (table_->axes.size() > 0)
      logs_.noalias() += time * table_->axes * momentum_;
    else
      logs_ += time * table_->spread.cwiseProduct(momentum_);
    find_point();
  }

  /// From `logs_`, the weights.
  void find_point() {
    const StandardForm& form = *form_;
    weights() = facets_ = logs_.array().exp();
    table_->map.to_weights(weights());
    totals_.setZero();
    for (Index i = 0; i < form.weights(); ++i) totals_[form.stratum[i]] += x_[i];
    scales_ = form.share.cwiseQuotient(totals_);
    for (Index i = 0; i < form.weights(); ++i) x_[i] *= scales_[form.stratum[i]];
  }

  /// Calls `use(rows, powers, values)` on each block of factors.
  template <class Use>
  void for_each_block(Use use) {
    const Factors& factors = table_->factors;
    for (Index first = 0; first < factors.count(); first += block_size) {
      const Index count = std::min(block_size, factors.count() - first);
      auto values = values_.head(count);
      values = factors.offset.segment(first, count);
      values.noalias() += factors.M.middleRows(first, count) * weights();
      use(factors.M.middleRows(first, count), factors.powers.segment(first, count), values);
    }
  }

  /// It is NaN outside the set, or else `find_slacks` fails there.
  double log_density() {
    const auto powers = form_->alpha.head(form_->weights()).array() - 1;
    double sum = logs_.sum() - totals_.sum() + (powers * weights().array().log()).sum();
    for_each_block([&](const auto&, const auto& exponents, auto values) {
      sum += (exponents.array() * values.array().log()).sum();
    });
    return sum;
  }

  void kick(double time) {
    const StandardForm& form = *form_;
    gradient_ = (form.alpha.head(form.weights()).array() - 1) / weights().array();
    for_each_block([&](const auto& rows, const auto& powers, auto values) {
      values = powers.cwiseQuotient(values);
      gradient_.noalias() += rows.transpose() * values;
    });
    means_.setZero();
    for (Index i = 0; i < form.weights(); ++i) means_[form.stratum[i]] += gradient_[i] * x_[i];
    means_.array() /= form.share.array();
    for (Index i = 0; i < form.weights(); ++i)
      gradient_[i] = scales_[form.stratum[i]] * (gradient_[i] - means_[form.stratum[i]]) - 1;
    table_->map.to_facets(gradient_);
    gradient_ = 1 + gradient_.array() * facets_.array();
    if (table_->axes.size() > 0)
      momentum_.noalias() += time * table_->axes.transpose() * gradient_;
    else
      momentum_ += time * table_->spread.cwiseProduct(gradient_);
  }

  /// Returns whether the point is inside. A facet keeps its own value, which a difference could round away.
  bool find_slacks() {
    const StandardForm& form = *form_;
    x_.tail(form.slacks()) = form.rhs;
    x_.tail(form.slacks()).noalias() -= table_->map.inequalities * weights();
    for (const FacetMap::Rule& rule : table_->map.rules)
      x_[form.weights() + rule.row] = facets_[rule.weight] * scales_[form.stratum[rule.weight]];
    return totals_.minCoeff() > 0 && form.is_within_bounds(x_);
  }

  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const FacetTable> table_;
  double time_, step_;
  Vector logs_, facets_, gradient_, momentum_, totals_, scales_, means_, values_, x_;
};

}  // namespace polyakit::detail::sampling
