// The target as a density of the facets, each free to be any positive number.
//
// Each stratum is freed from its sum: it is scaled to a total with a gamma law, whose shape is its size. Then
// a flat target makes the facets independent and exponential.
#pragma once

#include <memory>

#include <polyakit/detail/sample/kernels/facets/map.hpp>

namespace polyakit::detail::sampling {

/// Its copies share the problem, and each has a point of its own.
class FacetDensity {
 public:
  explicit FacetDensity(const std::shared_ptr<const StandardForm>& form)
      : problem_(std::make_shared<Problem>(Problem{form, find_facets(*form), all_factors(*form),
                                                   find_stretches(*form),
                                                   form->alpha.head(form->weights()).array() - 1})),
        weights_(form->weights()),
        gradient_(form->weights()),
        values_(std::min(problem_->factors.count(), block_size)),
        totals_(form->strata()),
        scales_(form->strata()),
        means_(form->strata()) {}

  const FacetMap& map() const { return problem_->map; }

  static double gradient_work(const FacetMap& map, Index factors) {
    const double weights = double(map.slope.size());
    return 80 + 1.2 * weights + 2 * map.to_weights.work() + double(factors) * (0.7 + 0.2 * weights);
  }
  double gradient_work() const { return gradient_work(map(), problem_->factors.count()); }

  void move_to(const Vector& facets) {
    weights_ = facets.cwiseProduct(map().slope);
    map().to_weights.apply(weights_.data());
    totals_.setZero();
    for (const auto [first, count, h] : problem_->stretches)
      totals_[h] += weights_.segment(first, count).sum();
    scales_ = problem_->form->share.cwiseQuotient(totals_);
    for (const auto [first, count, h] : problem_->stretches) weights_.segment(first, count) *= scales_[h];
  }

  /// It is NaN outside the set, or else `write_point` fails there.
  double log_density() {
    double sum = (problem_->powers.array() * weights_.array().log()).sum() - totals_.sum();
    for_each_block([&](const auto&, const auto& powers, auto values) {
      sum += (powers.array() * values.array().log()).sum();
    });
    return sum;
  }

  Vector& gradient() {
    gradient_ = problem_->powers.cwiseQuotient(weights_);
    for_each_block([&](const auto& rows, const auto& powers, auto values) {
      values = powers.cwiseQuotient(values);
      gradient_.noalias() += rows.transpose() * values;
    });
    means_.setZero();
    for (const auto [first, count, h] : problem_->stretches)
      means_[h] += gradient_.segment(first, count).dot(weights_.segment(first, count));
    for (const auto [first, count, h] : problem_->stretches) {
      auto part = gradient_.segment(first, count).array();
      part = scales_[h] * part - (means_[h] / totals_[h] + 1);
    }
    map().transposed.apply(gradient_.data());
    gradient_.array() *= map().slope.array();
    return gradient_;
  }

  /// Returns whether the point is inside. A facet keeps its own value, which a difference could round away.
  bool write_point(const Vector& facets, Vector& x) const {
    const StandardForm& form = *problem_->form;
    x.head(form.weights()) = weights_;
    for (Index i : map().given) x[map().facet[i]] = facets[i] * scales_[form.stratum[i]];
    for (Index s : map().other_slacks)
      x[form.weights() + s] = form.rhs[s] - form.A_ub.row(s).dot(weights_.transpose());
    return totals_.minCoeff() > 0 && (x - form.lower).cwiseMin(form.upper - x).minCoeff() > 0;
  }

 private:
  struct Problem {
    std::shared_ptr<const StandardForm> form;
    FacetMap map;
    Factors factors;  ///< Those that have slacks too.
    std::vector<Stretch> stretches;
    Vector powers;
  };

  /// Factors are taken this many at a time, so that their rows are still in the cache for the gradient.
  static constexpr Index block_size = 384;

  static Factors all_factors(const StandardForm& form) {
    const Indices slacks =
        indices_where(form.slacks(), [&](Index s) { return form.alpha[form.weights() + s] != 1; });
    const Index count = Index(slacks.size());
    Factors all{Matrix(count + form.factors.count(), form.weights()),
                stacked(Vector(form.rhs(slacks)), form.factors.offset),
                stacked(Vector(form.alpha.tail(form.slacks())(slacks).array() - 1), form.factors.powers)};
    all.M.topRows(count) = -chosen_rows(form.A_ub, slacks);
    if (form.factors.count() > 0) all.M.bottomRows(form.factors.count()) = form.factors.M;
    return all;
  }

  /// Calls `use(rows, powers, values)` on each block of factors.
  template <class Use>
  void for_each_block(Use use) {
    const Factors& factors = problem_->factors;
    for (Index first = 0; first < factors.count(); first += block_size) {
      const Index count = std::min(block_size, factors.count() - first);
      auto values = values_.head(count);
      values = factors.offset.segment(first, count);
      values.noalias() += factors.M.middleRows(first, count) * weights_;
      use(factors.M.middleRows(first, count), factors.powers.segment(first, count), values);
    }
  }

  std::shared_ptr<const Problem> problem_;
  Vector weights_, gradient_, values_, totals_, scales_, means_;
};

}  // namespace polyakit::detail::sampling
