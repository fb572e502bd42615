// Fits log densities to draws alone, with the features for which the shards together give evidence.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include <polyakit/combine/contrast.hpp>
#include <polyakit/combine/evidence.hpp>
#include <polyakit/combine/features.hpp>
#include <polyakit/combine/problem.hpp>
#include <polyakit/combine/surrogates.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

inline constexpr Index most_dimensions_from_draws = 20;

/// Stepwise regression: features enter by score tests and leave by Wald tests, in all shards at once.
class Selection {
 public:
  Selection(const Problem& problem, std::uint64_t seed)
      : problem_(problem),
        candidates_(problem.gaussians.hull, problem.support),
        contrasts_(problem.draws.size()),
        active_(candidates_.quadratics()) {
    for (Index degree = 3; degree <= 6; ++degree) candidates_.add_degree(degree, 140);
    std::iota(active_.begin(), active_.end(), 0);
    for (Index b = 0; b < candidates_.logs(); ++b)
      if (problem.support.bounds[b].is_near) active_.push_back(candidates_.quadratics() + b);
    forced_ = active_.size();
    coefficients_.resize(candidates_.size(), problem.shards.size());
    problem.shards.for_each(Problem::heavy, [&](Index m, const Interrupt&) {
      Engine rng(seed, static_cast<std::uint64_t>(m));
      contrasts_[m] = Contrast(problem, m, 4, rng);
      coefficients_.col(m) = candidates_.coefficients_of(problem.gaussians.parts[m]);
    });
  }

  /// Nothing if the shards pass for Gaussian.
  std::optional<Surrogates> run() {
    refit();
    for (int round = 0; round < 7 && add_features(); ++round) refit();
    while (drop_features()) refit();
    if (static_cast<Index>(active_.size()) == candidates_.quadratics()) return {};
    return Surrogates(problem_, candidates_.subset(active_), rows_at(coefficients_, active_), false);
  }

 private:
  /// A vector and a symmetric matrix: a score and its variance, or an estimate and its covariance.
  struct Estimate {
    Vector value;
    Matrix variance;
    Vector first_variances;

    /// Conditions the rest on entry k being zero.
    void sweep(Index k) {
      const Vector column = variance.col(k),
                   slope = column / (column[k] + 1e-12 * first_variances[k] + 1e-300);
      value -= slope * double{value[k]};
      variance.noalias() -= slope * column.transpose();
    }
  };

  double score(const std::vector<Estimate>& estimates, Index k) const {
    Array t(problem_.shards.size());
    for (Index m = 0; m < t.size(); ++m) {
      const Estimate& estimate = estimates[m];
      if (!(estimate.variance(k, k) > 1e-8 * estimate.first_variances[k])) return -infinity;
      t[m] = estimate.value[k] / std::sqrt(estimate.variance(k, k) * problem_.autocorrelation_times[m]);
    }
    return joint_score(t);
  }

  bool is_significant(double score) const {
    return normal_tail(score) < 0.01 / static_cast<double>(candidates_.size() - candidates_.quadratics());
  }

  void set_coefficients(Index m, const Vector& of_active) {
    coefficients_.col(m).setZero();
    for (Index k = 0; k < of_active.size(); ++k) coefficients_(active_[k], m) = of_active[k];
  }

  void refit() {
    const Features features = candidates_.subset(active_);
    informations_.resize(contrasts_.size());
    problem_.shards.for_each(Problem::heavy, [&](Index m, const Interrupt& check) {
      Vector fitted = rows_at(coefficients_.col(m), active_);
      informations_[m] = contrasts_[m].fit(features, fitted, check);
      set_coefficients(m, fitted);
    });
  }

  /// Adds the strongest features, logs first, at most doubling those beyond the quadratics.
  bool add_features() {
    std::vector<Estimate> scores(contrasts_.size());
    problem_.shards.for_each(Problem::heavy, [&](Index m, const Interrupt& check) {
      const Derivatives found = contrasts_[m].derivatives(candidates_, coefficients_.col(m), true, check);
      scores[m] = {found.gradient, found.information.selfadjointView<Eigen::Lower>(),
                   found.information.diagonal()};
      for (const Index k : active_) scores[m].sweep(k);
    });
    const Index quadratics = candidates_.quadratics(), before = static_cast<Index>(active_.size());
    for (Index room = std::max({Index{2}, before - quadratics, candidates_.logs()}); room > 0; --room) {
      Index best = 0;
      double best_score = -infinity;
      for (Index k = quadratics; k < candidates_.size(); ++k) {
        if (k == quadratics + candidates_.logs() && is_significant(best_score)) break;
        if (const double found = score(scores, k); found > best_score)
          std::tie(best, best_score) = std::pair(k, found);
      }
      if (!is_significant(best_score)) break;
      for (Estimate& estimate : scores) estimate.sweep(best);
      active_.push_back(best);
    }
    return static_cast<Index>(active_.size()) > before;
  }

  /// Drops the weakest features until all that were not forced in are significant.
  bool drop_features() {
    std::vector<Estimate> estimates;
    for (Index m = 0; m < problem_.shards.size(); ++m) {
      const Matrix half = GramSolver(informations_[m], 1e-9).half_inverse();
      estimates.push_back(
          {rows_at(coefficients_.col(m), active_), half.transpose() * half, Vector::Zero(half.rows())});
    }
    Indices places(active_.size());
    std::iota(places.begin(), places.end(), 0);
    while (places.size() > forced_) {
      const auto weaker = [&](Index a, Index b) { return score(estimates, a) < score(estimates, b); };
      const auto weakest =
          std::min_element(places.begin() + static_cast<Index>(forced_), places.end(), weaker);
      if (is_significant(score(estimates, *weakest))) break;
      for (Estimate& estimate : estimates) estimate.sweep(*weakest);
      places.erase(weakest);
    }
    if (places.size() == active_.size()) return false;
    for (Index m = 0; m < problem_.shards.size(); ++m) set_coefficients(m, estimates[m].value);
    for (Index& place : places) place = active_[place];
    active_ = places;
    return true;
  }

  const Problem& problem_;
  Features candidates_;
  std::vector<Contrast> contrasts_;
  Indices active_;  ///< Places in `candidates_`; the first `forced_` never leave.
  std::size_t forced_;
  Matrix coefficients_;  ///< Of all candidates, a column for each shard.
  std::vector<Matrix> informations_;
};

/// Nothing if the shards pass for Gaussian, or have too many dimensions or too few draws to show otherwise.
inline std::optional<Surrogates> fit_draws(const Problem& problem, std::uint64_t seed) {
  const Index r = problem.gaussians.hull.rank();
  const Index least_features = Features::quadratics(r) + static_cast<Index>(problem.support.bounds.size());
  if (r > most_dimensions_from_draws || problem.shards.shortest() < 5 * least_features) return {};
  return Selection(problem, seed).run();
}

}  // namespace polyakit::detail::combining
