// Noise-contrastive estimation (Gutmann and Hyvarinen, 2010): the log odds that a point is one of a shard's
// draws, and not from a known reference law, are the difference of their log densities.
#pragma once

#include <algorithm>
#include <cmath>

#include <polyakit/combine/features.hpp>
#include <polyakit/combine/problem.hpp>
#include <polyakit/common.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/random/variates.hpp>

namespace polyakit::detail::combining {

/// The derivatives of a log likelihood. `information` is a lower triangle.
struct Derivatives {
  double value = 0;
  Vector gradient;
  Matrix information;
};

/// A shard's draws, then points from a Student t with its mean and covariance. The shard's outermost
/// thousandths, which would steer a polynomial, are cut from both.
struct Contrast {
  Matrix points;
  Array is_draw;
  Array offset;  ///< Minus the log density of the reference points.

  Contrast() = default;

  /// There are `ratio` reference points to a draw.
  Contrast(const Problem& problem, Index m, Index ratio, Engine& rng) {
    constexpr double freedom = 5;
    const Hull& hull = problem.gaussians.hull;
    const Gaussian& part = problem.gaussians.parts[m];
    const Matrix& draws = problem.draws[m];
    Matrix reference = normals(ratio * draws.rows(), hull.rank(), rng);
    Vector radii(reference.rows());
    for (double& radius : radii) radius = std::sqrt(freedom / 2 / gamma_above_one(rng, freedom / 2));
    Matrix both(draws.rows() + reference.rows(), draws.cols());
    both << draws, hull.x(part.from_standard(scale_rows(reference, radii)));

    const Mask kept = trimmed_box(problem, draws).contains(both);
    points = rows_where(both, kept);
    is_draw = Array::Zero(points.rows());
    is_draw.head(kept.head(draws.rows()).count()) = 1;
    offset = (freedom + static_cast<double>(hull.rank())) / 2 *
                 (1 + part.distances(hull.z(points)) / freedom).log() -
             std::log(static_cast<double>(ratio));
  }

  /// The derivatives in all `features` of the model whose coefficients for them are `coefficients`. `robust`
  /// keeps a few badly misjudged points from passing for strong evidence.
  Derivatives derivatives(const Features& features, const Vector& coefficients, bool robust,
                          const Interrupt& check) const {
    Derivatives sums{0, Vector::Zero(features.size()), Matrix::Zero(features.size(), features.size())};
    Matrix values;
    for_each_tile(points.rows(), check, [&](Index first, Index rows) {
      features.evaluate(points.middleRows(first, rows), values);
      const Array log_odds = times(values, coefficients).array() + offset.segment(first, rows);
      const Array chance = logistic(log_odds), miss = is_draw.segment(first, rows) - chance;
      // The log of the likelier label's chance, less the margin wherever that label is wrong.
      sums.value +=
          (chance.max(1 - chance).log() - log_odds.max(0.0) + is_draw.segment(first, rows) * log_odds).sum();
      sums.gradient += cross(values, miss.matrix());
      const Array weight = (chance * (1 - chance)).max(miss.square() * (robust ? 0.25 : 0)).sqrt();
      values = scale_rows(std::move(values), weight.matrix());
      add_gram(sums.information, values);
    });
    return sums;
  }

  /// Improves `coefficients` by Newton's method with step halving, and returns the information matrix.
  Matrix fit(const Features& features, Vector& coefficients, const Interrupt& check) const {
    Derivatives here = derivatives(features, coefficients, false, check);
    for (int passes = 0; passes < 100;) {
      Vector step = GramSolver(here.information, 1e-9).solve(here.gradient);
      const double gain = step.dot(here.gradient);
      if (!(gain > 0.5)) {
        if (gain > 0) coefficients += step;
        break;
      }
      for (; ++passes < 100; step /= 2) {
        Derivatives there = derivatives(features, coefficients + step, false, check);
        if (!(there.value >= here.value)) continue;
        coefficients += step;
        here = std::move(there);
        break;
      }
    }
    return here.information;
  }

 private:
  static Box trimmed_box(const Problem& problem, const Matrix& draws) {
    const Box& limits = problem.support.box;
    Box box = limits;
    for (Index j = 0; j < draws.cols(); ++j) {
      if (problem.gaussians.hull.spread[j] == 0) continue;
      box.lower[j] = std::max(limits.lower[j], quantile(draws.col(j), 0.001));
      box.upper[j] = std::min(limits.upper[j], quantile(draws.col(j), 0.999));
    }
    for (const auto& [j, at, is_lower, is_near] : problem.support.bounds)
      if (is_near) (is_lower ? box.lower : box.upper)[j] = at;
    return box;
  }
};

}  // namespace polyakit::detail::combining
