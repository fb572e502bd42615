// Adaptive importance sampling of the product, whose weights tell whether it worked.
#pragma once

#include <polyakit/detail/combine/chart.hpp>
#include <polyakit/detail/combine/proposal.hpp>

namespace polyakit::detail::combining {

/// Hill's (1975) estimate of the Pareto shape k of the largest weights.
inline double pareto_shape(Array log_weights) {
  const auto count = static_cast<Index>(3 * std::sqrt(log_weights.size()));
  assert(count < log_weights.size());
  std::nth_element(log_weights.begin(), log_weights.begin() + count, log_weights.end(), std::greater());
  return log_weights[count] > -infinity ? log_weights.head(count).mean() - log_weights[count] : infinity;
}

struct WeightedSample {
  Matrix points;
  Array weights;   ///< They sum to 1.
  double ess = 0;  ///< The least effective sample size of a column's mean.
  double pareto_k = infinity;
  bool is_verified = false;

  /// Of each column's weighted mean, in standard deviations.
  Array standard_errors() const {
    const Matrix offsets = shifted(points, -points.row(0));
    const Matrix squares = shifted(offsets, -cross(Vector(weights), offsets)).cwiseAbs2();
    const Array variances = cross(squares, Vector(weights));
    return (cross(squares, Vector(weights.square())).array() / variances.max(tiny)).sqrt();
  }

  /// Systematic resampling, which rounds the weights to multiples of 1 / count. Copies stay side by side, so
  /// that any estimate of the effective sample size sees them.
  Matrix resample(Index count, Engine& rng) {
    assert(weights.size() == points.rows());
    const Permutation order(weights.size(), rng());
    Indices picks;
    double ahead = uniform(rng);
    for (Index t = 0; t < weights.size(); ++t) {
      ahead -= static_cast<double>(count) * weights[order(t)];
      for (; ahead < 0; ++ahead) picks.push_back(order(t));
    }
    picks.resize(count, Index{picks.back()});
    weights.setZero();
    for (const Index t : picks) weights[t] += 1 / static_cast<double>(count);
    return rows_at(points, picks);
  }
};

/// At each point, the log density `product` less the extra copies of a prior that every shard used whole.
/// Neither is asked about points outside `support`.
inline Vector log_posterior(const Shards& shards, const LogDensity& product, const Support& support,
                            const Matrix& x) {
  Vector log_densities = Vector::Constant(x.rows(), -infinity);
  const Indices places = places_of(within(support, x));
  if (places.empty()) return log_densities;
  const Matrix inside = rows_at(x, places);
  Vector found = product(inside);
  if (const LogDensity& log_prior = shards.options().log_prior) {
    const Vector prior = log_prior(inside);
    require(prior.size() == inside.rows(), "log_prior gave ", prior.size(), " values for ", inside.rows(),
            " points");
    found -= static_cast<double>(shards.size() - 1) * prior;
  }
  for (Index t = 0; t < found.size(); ++t)
    if (std::isfinite(found[t])) log_densities[places[t]] = found[t];
  return log_densities;
}

/// The proposal is a mixture of Student t laws with equal weights. One starts at the Gaussians' product and,
/// if the draws have several `modes`, one starts at each.
class ImportanceSampler {
 public:
  ImportanceSampler(const Problem& problem, const std::vector<Matrix>& modes, LogDensity target)
      : interrupt_(problem.shards.options().interrupt),
        chart_(chart_of(problem)),
        target_(std::move(target)) {
    const Gaussian& product = problem.gaussians.product;
    const Gaussian start =
        denoised(chart_.law(problem.hull.x(product.mean), product.root),
                 problem.shards.size() * (problem.shards.shortest() - problem.hull.rank()));
    components_.push_back({start, {chart_.y(problem.hull.centre), start.root, start.whiten}});
    for (std::size_t k = 0; k < modes.size() && modes.size() > 1; ++k) {
      const Matrix y = chart_.y(modes[k]),
                   deviations = centred(y) / std::sqrt(y.rows() * problem.shards.size());
      Gaussian law{y.colwise().mean(), start.root, start.whiten};
      constexpr Index draws_per_dimension = 10;  // With fewer, a covariance is too noisy to start from.
      if (y.rows() > draws_per_dimension * y.cols())
        law = Gaussian::from_covariance(law.mean, cross(deviations, deviations)).value_or(law);
      components_.push_back({law, law});
    }
  }

  /// Proposes and adapts until the weights are worth `wanted` draws, or too many points are spent.
  WeightedSample run(Index wanted, Engine& rng) {
    // These size the rounds, and affect only the speed.
    constexpr double first_points_per_draw = 2.4, margin = 1.3, most_growth = 3, most_in_round = 100000;
    constexpr Index fewest_points = 300, points_per_dimension = 8;
    const Index r = components_[0].law.mean.size();
    const auto goal = static_cast<double>(wanted);
    double count = first_points_per_draw * goal, spent = 0, last_efficiency = 0;
    for (int round = 1;; ++round) {
      const Index parts = static_cast<Index>(components_.size());
      const Index each =
          std::max(static_cast<Index>(count) / parts, fewest_points + points_per_dimension * r);
      Matrix y(each * parts, r);
      for (Index k = 0; k < parts; ++k)
        y.middleRows(k * each, each) = components_[k].law.draw_t(each, components_[k].dof(), rng);
      WeightedSample found{chart_.x(y), {}};
      const Array log_weights = target_(found.points).array() + chart_.log_jacobian(y) - log_density(y);
      if (log_weights.maxCoeff() > -infinity) {
        found.weights = normalised(log_weights);
        found.ess = std::min(effective_size(found.weights), std::pow(found.standard_errors().maxCoeff(), -2));
        found.pareto_k = pareto_shape(log_weights);
      }
      bool is_climbing = false;
      for (Index k = 0; k < parts; ++k) {
        components_[k].assess(log_weights.segment(k * each, each));
        is_climbing |= components_[k].is_climbing;
      }
      const bool is_resolved = std::abs(log_weights.maxCoeff()) < tolerance::most_log_weight;
      found.is_verified =
          found.ess >= goal && found.pareto_k < tolerance::most_pareto_k && is_resolved && !is_climbing;
      spent += static_cast<double>(y.rows());
      if (found.is_verified || round == tolerance::most_sampling_rounds ||
          spent > tolerance::most_sampled_points)
        return found;

      for (Index k = 0; k < parts; ++k)
        components_[k].adapt(y.middleRows(k * each, each), log_weights.segment(k * each, each), interrupt_);
      const double efficiency = found.ess / static_cast<double>(y.rows());
      if (!is_climbing && efficiency < 2 * last_efficiency)  // Adapting has stalled.
        count = std::max(count, std::min({margin * goal / efficiency, most_growth * count, most_in_round}));
      last_efficiency = efficiency;
      prune();
    }
  }

 private:
  /// A precision matrix estimated from `draws` draws has noise in every entry. Shrinks the entries that are
  /// too small to be told from noise, by the share of their sum of squares that noise accounts for.
  static Gaussian denoised(const Gaussian& law, Index draws) {
    constexpr double weak = 16;  // Four standard errors, squared.
    const Matrix precision = law.precision();
    const Vector scales = precision.diagonal().cwiseSqrt() / std::pow(draws, 0.25);
    const Eigen::ArrayXXd scores = precision.cwiseQuotient(times(scales, transposed(scales))).cwiseAbs2();
    const Eigen::ArrayXXd is_weak = (scores < weak).cast<double>();
    const double noise = std::min(is_weak.sum() / (scores * is_weak).sum(), 1.0);
    const Matrix shrunk = (is_weak > 0).select((1 - noise) * precision, precision);
    return Gaussian::from_precision(times(law.mean, shrunk), shrunk).value_or(law);
  }

  Array log_density(const Matrix& y) const {
    Array total = Array::Constant(y.rows(), -infinity);
    for (const Component& part : components_) {
      poll(interrupt_);
      const Array own = part.law.log_density_t(y, part.dof());
      total = total.max(own) + (-(total - own).abs()).exp().log1p();
    }
    return total;
  }

  /// Drops the components that have stopped where the target has next to no mass.
  void prune() {
    double most = -infinity;
    for (const Component& part : components_) most = std::max(most, part.log_mass);
    const auto is_idle = [&](const Component& part) {
      return !part.is_climbing && part.log_mass < most - tolerance::negligible_log_mass;
    };
    components_.erase(std::remove_if(components_.begin(), components_.end(), is_idle), components_.end());
    assert(!components_.empty());
  }

  Interrupt interrupt_;
  Chart chart_;
  LogDensity target_;
  std::vector<Component> components_;
};

}  // namespace polyakit::detail::combining
