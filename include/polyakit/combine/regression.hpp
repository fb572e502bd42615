// Fits log densities to their known values at the draws, and tests that the draws agree.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <polyakit/combine/contrast.hpp>
#include <polyakit/combine/evidence.hpp>
#include <polyakit/combine/features.hpp>
#include <polyakit/combine/problem.hpp>
#include <polyakit/combine/surrogates.hpp>
#include <polyakit/combine/tempering.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

inline constexpr double good_fit = 0.01;

struct LeastSquares {
  Features features;
  Matrix coefficients;
  double error;  ///< The root of the sum over shards of the mean squared residual.

  Surrogates surrogates(const Problem& problem) const {
    return {problem, features, coefficients, error < (features.has_high_degree() ? 1e-4 : good_fit)};
  }
};

inline LeastSquares least_squares(const Problem& problem, const Features& features,
                                  const std::vector<Array>& levels, const std::vector<Array>& weights) {
  Matrix coefficients = Matrix::Zero(features.size(), problem.shards.size());
  Array errors(problem.shards.size());
  problem.shards.for_each(Problem::heavy, [&](Index m, const Interrupt& check) {
    Matrix gram = Matrix::Zero(features.size(), features.size()), values;
    std::optional<GramSolver> solver;
    // The second pass wins back the digits that the normal equations lose.
    for (int pass = 0; pass < 2; ++pass) {
      Vector right = Vector::Zero(features.size());
      errors[m] = 0;
      for_each_tile(levels[m].size(), check, [&](Index first, Index rows) {
        features.evaluate(problem.draws[m].middleRows(first, rows), values);
        const Array weight = weights[m].segment(first, rows);
        const Array residual = levels[m].segment(first, rows) - times(values, coefficients.col(m)).array();
        right += cross(values, Vector(weight * residual));
        errors[m] += (weight * residual.square()).sum();
        if (solver) return;
        values = scale_rows(std::move(values), Vector(weight.sqrt()));
        add_gram(gram, values);
      });
      if (!solver) solver.emplace(gram, 1e-11);
      coefficients.col(m) += solver->solve(right);
    }
    errors[m] /= weights[m].sum();
  });
  return {features, coefficients, std::sqrt(errors.sum())};
}

/// Whether the draws depart from the surrogates both surely and by enough to matter: in z, in a log or in
/// their distance from the mean. These are score tests in a contrast whose model is the surrogate plus a
/// constant.
inline bool contradicts_draws(const Problem& problem, const Surrogates& surrogates, double misfit,
                              std::uint64_t seed) {
  const Hull& hull = problem.gaussians.hull;
  const Features basic(hull, problem.support, true);
  Indices tested(hull.rank() + basic.logs());
  std::iota(tested.begin(), tested.begin() + hull.rank(), 1);
  std::iota(tested.begin() + hull.rank(), tested.end(), basic.quadratics());
  const Features features = basic.subset(tested);
  const Index count = features.size() + 1;

  // For each shard and statistic, the t value and the departure in the shard's standard deviations.
  Eigen::ArrayXXd t(problem.shards.size(), count), departure = t;
  problem.shards.for_each(Problem::heavy, [&](Index m, const Interrupt& check) {
    Engine rng(seed, static_cast<std::uint64_t>(m));
    const Contrast contrast(problem, m, 2, rng);
    Matrix statistics(contrast.points.rows(), count), values;
    features.evaluate(contrast.points, values);
    statistics << values, problem.gaussians.parts[m].distances(hull.z(contrast.points));

    const Array log_odds = surrogates(contrast.points, m, 1, check).array() + contrast.offset;
    const double draws = contrast.is_draw.sum();
    double constant = -(log_odds * contrast.is_draw).sum() / draws;
    Array chance, weight;
    for (int step = 0; step < 50; ++step) {
      chance = logistic(log_odds + constant);
      weight = chance * (1 - chance) + 1e-12;
      if (std::abs(draws - chance.sum()) < 0.01) break;
      constant += std::clamp((draws - chance.sum()) / weight.sum(), -2.0, 2.0);
    }
    const Array miss = contrast.is_draw - chance;
    for (Index k = 0; k < count; ++k) {
      const Array centred =
          statistics.col(k).array() - (statistics.col(k).array() * weight).sum() / weight.sum();
      const double variance = (centred.square() * weight.max(miss.square() / 4)).sum();
      const double plain = (centred * miss).sum() / std::sqrt(variance);
      t(m, k) = plain / std::sqrt(problem.autocorrelation_times[m]);
      departure(m, k) = plain / std::sqrt(weight.sum());
    }
  });
  for (Index k = 0; k < count; ++k) {
    const double common = std::abs(departure.col(k).sum()) / std::sqrt(static_cast<double>(t.rows()));
    const bool matters = std::max(common, departure.col(k).abs().maxCoeff()) > 0.1 + misfit;
    if (matters && normal_tail(joint_score(t.col(k))) < 5e-4 / static_cast<double>(count)) return true;
  }
  return false;
}

/// Whether many values fall on just a few levels.
inline bool is_coarse(const Array& values) {
  constexpr std::size_t enough = 16;
  std::set<double> levels;
  for (Index t = 0; t < values.size() && levels.size() < enough; ++t) levels.insert(values[t]);
  return values.size() > 100 && levels.size() < enough && *levels.rbegin() - *levels.begin() > 1e-3;
}

/// Nothing, and a warning that says why, if the log densities cannot be used.
inline std::optional<Surrogates> fit_log_density(const Problem& problem, std::uint64_t seed,
                                                 std::vector<std::string>& warnings) {
  const auto decline = [&](const auto&... reason) {
    warnings.push_back(
        message("log_density was set aside, and the result comes from the draws alone: ", reason...));
    return std::nullopt;
  };
  const Shards& shards = problem.shards;
  const Hull& hull = problem.gaussians.hull;
  std::vector<Array> levels, weights;
  Index distinct = Problem::most_draws;
  for (Index m = 0; m < shards.size(); ++m) {
    const Matrix& draws = problem.draws[m];
    levels.emplace_back(Shards::subsample(shards.options().log_density[m], Problem::most_draws));
    if (is_coarse(levels[m]))
      return decline("it is rounded too coarsely. Save more digits, as CmdStan's sig_figs does");
    levels[m] -= levels[m].mean();
    weights.emplace_back(problem.support.box.contains(draws).cast<double>());
    const Index moves = draws.rows() - 1;
    distinct = std::min(
        distinct,
        1 + (draws.topRows(moves).array() != draws.bottomRows(moves).array()).rowwise().any().count());
  }
  constexpr Index most_dimensions = 60;
  if (hull.rank() > most_dimensions) return decline("it serves up to ", most_dimensions, " dimensions");
  if (Features::crossed_quadratics(hull.rank()) > distinct / 2)
    return decline("in ", hull.rank(), " dimensions it takes ", 2 * Features::crossed_quadratics(hull.rank()),
                   " distinct draws a shard");

  // Tiers of features, until one fits well; failing that, the best by Schwarz's criterion.
  Features all(hull, problem.support, true);
  Indices tiers{all.quadratics(), all.size()};
  for (Index degree = 3; degree <= 6; ++degree) {
    all.add_degree(degree, std::min<Index>(distinct / 4, degree == 3 ? 1000 : 500));
    tiers.push_back(all.size());
  }
  tiers.erase(std::unique(tiers.begin(), tiers.end()), tiers.end());
  const auto criterion = [n = static_cast<double>(distinct)](const LeastSquares& fit) {
    return fit.error < good_fit
               ? -infinity
               : 2 * n * std::log(fit.error) + static_cast<double>(fit.features.size()) * std::log(n);
  };
  std::optional<LeastSquares> best;
  for (const Index size : tiers) {
    if (size > distinct / 2 || (best && best->error < good_fit)) break;
    LeastSquares fit = least_squares(problem, all.first(size), levels, weights);
    if (!best || criterion(fit) < criterion(*best)) best = std::move(fit);
  }

  const double misfit = best->error / std::sqrt(static_cast<double>(shards.size()));
  if (!(misfit < 1))
    return decline(
        "it is no smooth function of the columns. It may be rounded, out of order, or depend on parameters "
        "that were left out");
  const Surrogates surrogates = best->surrogates(problem);
  if (contradicts_draws(problem, surrogates, misfit, seed))
    return decline(
        "it contradicts the draws. Stan's lp__ does so for bounded parameters, since it includes their "
        "Jacobian");
  if (best->error < good_fit) return surrogates;

  // Fit again, more closely where the product has its mass. Some of its factors show that as well as all.
  shards.for_each(Problem::heavy, [&](Index m, const Interrupt& check) {
    const Array sum =
        surrogates(problem.draws[m], 0, std::min<Index>(shards.size(), 32), check).rowwise().sum();
    const double size = static_cast<double>(std::max(sum.size() / 4, 3 * best->features.size()));
    weights[m] *= tempered(sum, size, 1).weights + 1e-4;
  });
  return least_squares(problem, best->features, levels, weights).surrogates(problem);
}

}  // namespace polyakit::detail::combining
