// Fits log densities to draws alone, with the features for which the shards together give evidence.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <polyakit/combine/contrast.hpp>
#include <polyakit/combine/evidence.hpp>
#include <polyakit/combine/features.hpp>
#include <polyakit/combine/problem.hpp>
#include <polyakit/combine/surrogates.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// Stepwise regression: features enter by score tests and leave by Wald tests, in all shards at once.
class Selection {
 public:
  Selection(const Problem& problem, const Features& basic, std::uint64_t seed)
      : problem_(problem),
        candidates_(basic),
        contrasts_(problem.draws.size()),
        active_(candidates_.quadratics()) {
    for (Index degree = 3; degree <= 6; ++degree)
      if (!candidates_.add_degree(degree, 140) && degree == 3) add_likely_cubics();
    std::iota(active_.begin(), active_.end(), 0);
    for (Index b = 0; b < candidates_.logs(); ++b)
      if (problem.support.bounds[b].is_near) active_.push_back(candidates_.quadratics() + b);
    forced_ = active_.size();
    coefficients_.setZero(candidates_.size(), problem.shards.size());
    problem.shards.for_each(Problem::heavy, [&](Index m, const Interrupt&) {
      Engine rng(seed, static_cast<std::uint64_t>(m));
      contrasts_[m] = Contrast(problem, m, 4, rng);
      const Gaussian& part = problem.gaussians.parts[m];
      if (basic.is_crossed())
        coefficients_.col(m) = candidates_.coefficients_of(part);
      else
        contrasts_[m].offset -= part.distances(problem.gaussians.hull.z(contrasts_[m].points)) / 2;
    });
  }

  /// Nothing if the shards pass for Gaussian.
  std::optional<Surrogates> run() {
    refit();
    for (int round = 0; round < 7 && add_features(); ++round) {
      refit();
      if (!problem_.suspect || !is_too_thin()) continue;
      if (!problem_.shards.options().force)
        Shards::refuse(problem_.shards.column_name(*problem_.suspect),
                       " seems to be a function of other columns, so the draws have no density to fit. "
                       "Choose the columns that are the model's parameters");
      return {};
    }
    while (drop_features()) refit();
    if (static_cast<Index>(active_.size()) == candidates_.quadratics() && !problem_.support.has_wall)
      return {};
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
      for (Index j = 0; j < column.size(); ++j) variance.col(j) -= slope * column[j];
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

  /// Whether feature after feature goes to tell draws from reference points almost without fail.
  bool is_too_thin() const {
    double doubt = 0;
    for (std::size_t m = 0; m < contrasts_.size(); ++m)
      doubt += informations_[m](0, 0) / contrasts_[m].is_draw.sum();
    return active_.size() > forced_ + 12 && doubt < 0.5 * static_cast<double>(contrasts_.size());
  }

  /// Where not all cubics fit the budget: the few of the form x_i^2 x_j that third moments point to, as in a
  /// funnel or a banana.
  void add_likely_cubics() {
    const Hull& hull = problem_.gaussians.hull;
    Eigen::ArrayXXd strength = Eigen::ArrayXXd::Zero(hull.rank(), hull.rank());
    for (const Matrix& draws : problem_.draws) {
      poll(problem_.shards.options().interrupt);
      Matrix scores = columns_at(draws, hull.free);
      for (auto column : scores.colwise()) column = (column.array() - column.mean()).matrix().normalized();
      const Matrix squares = scores.cwiseAbs2();
      const Matrix thirds = cross(squares, scores), correlations = cross(scores, scores);
      // Less what a skewed x_i passes on to any column that is correlated with it.
      strength += (thirds - scale_rows(correlations, Vector(thirds.diagonal()))).array().square();
    }
    for (int count = 0; count < 12; ++count) {
      Index i = 0, j = 0;
      strength.maxCoeff(&i, &j);
      strength(i, j) = 0;
      candidates_.add_product({hull.free[i], hull.free[i], hull.free[j]});
    }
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
          {rows_at(coefficients_.col(m), active_), cross(half, half), Vector::Zero(half.rows())});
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

/// Whether some column's skewness or kurtosis is surely not a Gaussian's.
inline bool shows_shape(const Problem& problem) {
  const Indices& columns = problem.gaussians.hull.free;
  return std::any_of(columns.begin(), columns.end(), [&](Index j) {
    poll(problem.shards.options().interrupt);
    Array skews(problem.shards.size()), tails = skews;
    for (Index m = 0; m < skews.size(); ++m) {
      const Eigen::Array2d shape = shape_of(problem.draws[m].col(j));
      const double effective =
          static_cast<double>(problem.draws[m].rows()) / problem.autocorrelation_times[m];
      skews[m] = shape[0] * std::sqrt(effective / 6);
      tails[m] = (shape[1] - 3) * std::sqrt(effective / 24);
    }
    return normal_tail(std::max(joint_score(skews), joint_score(tails))) <
           0.002 / static_cast<double>(columns.size());
  });
}

/// Nothing if the shards pass for Gaussian, or have too many columns or too few draws to show otherwise.
inline std::optional<Surrogates> fit_draws(const Problem& problem, std::uint64_t seed,
                                           std::vector<std::string>& warnings) {
  constexpr Index most_crossed_dimensions = 12, most_columns = 100, draws_a_feature = 8;
  const Hull& hull = problem.gaussians.hull;
  const auto has_draws_for = [&](const Features& basic) {
    return problem.shards.shortest() >= draws_a_feature * basic.size();
  };
  if (hull.rank() <= most_crossed_dimensions)
    if (const Features crossed(hull, problem.support, true); has_draws_for(crossed))
      return Selection(problem, crossed, seed).run();
  if (!problem.support.has_wall && !shows_shape(problem)) return {};
  const Features uncrossed(hull, problem.support, false);
  const bool is_narrow = (hull.spread.array() > 0).count() <= most_columns;
  if (is_narrow && has_draws_for(uncrossed)) return Selection(problem, uncrossed, seed).run();
  warnings.push_back(message("the shards are not Gaussian, but fitting their shape takes ",
                             is_narrow ? message(draws_a_feature * uncrossed.size(), " draws a shard")
                                       : message("at most ", most_columns, " columns"),
                             "; the result is a consensus average, which skew biases"));
  return {};
}

}  // namespace polyakit::detail::combining
