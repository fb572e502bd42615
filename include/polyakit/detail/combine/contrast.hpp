// Fits log densities to draws alone, by noise-contrastive estimation (Gutmann and Hyvarinen, 2010): the log
// odds that a point is a draw, and not from a known reference law, are the difference of their log densities.
#pragma once

#include <polyakit/detail/combine/features.hpp>
#include <polyakit/stats/ess.hpp>

namespace polyakit::detail::combining {

/// A shard's draws, then points from a Student t with its mean and covariance. The shard's outermost draws,
/// which would steer a polynomial, are cut from both.
struct Contrast {
  Matrix points;
  Array is_draw;
  Array offset;  ///< Minus the log density of the reference points.
  Array chance;  ///< That each point is a draw, by the last fit.
  double autocorrelation_time = 0;
  Vector coefficients;  ///< Of the features so far. They start as the shard's Gaussian.

  /// Newton's method, with step halving. Returns the coefficients' covariance.
  Matrix fit(const Features& features, const Interrupt& check) {
    constexpr int most_passes = 30;
    const Matrix values = features(points);
    const auto likelihood = [&](const Vector& at) {
      const Array misses = (1 - 2 * is_draw) * (times(values, at).array() + offset);
      return -(misses.max(0) + (1 + (-misses.abs()).exp()).log()).sum();
    };
    coefficients.conservativeResizeLike(Vector::Zero(features.size()));
    for (int pass = 0;; ++pass) {
      poll(check);
      chance = logistic(times(values, coefficients).array() + offset);
      const Matrix information = gram_matrix(scale_rows(values, Vector((chance * (1 - chance)).sqrt())));
      const Matrix half = GramSolver(information, tolerance::logistic_ridge).inverse_root(),
                   covariance = cross(half, half);
      const Vector gradient = cross(values, Vector(is_draw - chance));
      Vector step = times(covariance, gradient);
      const double before = likelihood(coefficients);
      while (step.dot(gradient) > tolerance::least_likelihood_gain &&
             !(likelihood(coefficients + step) > before))
        step /= 2;
      if (!(step.dot(gradient) > tolerance::least_likelihood_gain) || pass == most_passes)
        return autocorrelation_time * covariance;
      coefficients += step;
    }
  }

  /// The score test's t statistic for adding each of `all` features to those at the `active` places.
  Array scores(const Features& all, const Indices& active) const {
    // The floor keeps a few badly misjudged points from passing for strong evidence.
    const Array weights = (chance * (1 - chance)).max((is_draw - chance).square() / 4).max(tiny).sqrt();
    const Matrix values = scale_rows(all(points), weights.matrix()),
                 links = cross(values, columns_at(values, active));
    const Matrix half = GramSolver(rows_at(links, active), tolerance::logistic_ridge).inverse_root(),
                 shared = times(links, transposed(half));
    const Vector gradient = cross(values, Vector((is_draw - chance) / weights));
    const Array whole = values.colwise().squaredNorm(), own = whole - squared_row_norms(shared);
    const Array gain = gradient - times(shared, times(half, rows_at(gradient, active)));
    return (own > tolerance::least_new_share * whole).select(gain / (own * autocorrelation_time).sqrt(), 0);
  }
};

/// For shard m, with coefficients that give its Gaussian.
inline Contrast contrast_of(const Problem& problem, Index m, const Features& quadratics) {
  constexpr Index ratio = 3;
  constexpr double dof = 5, nearly_gaussian = 1e6;
  const Gaussian& part = problem.gaussians.parts[m];
  const Matrix &draws = problem.draws[m], z = problem.hull.z(draws);
  Engine rng(0, static_cast<std::uint64_t>(m));
  // Axes made from the draws give the same reference points whatever the columns' order and units.
  const Matrix axes = cross(normals(z.rows(), z.cols(), rng), part.to_standard(z));
  const Matrix turn = times(GramSolver(gram_matrix(transposed(axes)), 0).inverse_root(), axes);
  const Gaussian turned{part.mean, times(turn, part.root), {}};
  Matrix both((1 + ratio) * draws.rows(), draws.cols());
  both << draws, problem.hull.x(turned.draw_t(ratio * draws.rows(), dof, rng));
  Mask kept = within(problem.support, both);
  for (const Index j : problem.hull.varying())
    for (const double sign : {1, -1}) {
      const auto is_here = [&](const Bound& bound) {
        return bound.is_sure && bound.column == j && bound.sign == sign;
      };
      if (std::none_of(problem.support.begin(), problem.support.end(), is_here))
        kept = kept && sign * both.col(j).array() > quantile(sign * draws.col(j), tolerance::trimmed_tail);
    }
  Contrast contrast;
  contrast.points = rows_at(both, places_of(kept));
  contrast.is_draw = Array::Zero(contrast.points.rows());
  contrast.is_draw.head(kept.head(draws.rows()).count()) = 1;
  contrast.offset = -part.log_density_t(problem.hull.z(contrast.points), dof) - std::log(ratio);
  contrast.coefficients = least_squares(quadratics(draws), part.log_density_t(z, nearly_gaussian));
  for (const auto& column : z.colwise())
    contrast.autocorrelation_time +=
        std::fmax(static_cast<double>(z.rows()) / effective_sample_size(column), 1.0) /
        static_cast<double>(z.cols());
  return contrast;
}

/// At most `most` features for which the shards' `scores` give strong evidence. They are logs or powers and
/// not both, for either can stand in for the other, and a stray log would move the product off its bound.
inline Indices strongest(const Features& features, const Eigen::ArrayXXd& scores, Index most) {
  const double false_alarms = tolerance::feature_false_alarms /
                              static_cast<double>(features.size() - features.tiers[1] + features.tiers[0]);
  Array evidence(features.size());
  for (Index k = 0; k < evidence.size(); ++k) evidence[k] = joint_score(scores.col(k));

  auto logs = evidence.head(features.tiers[0]), powers = evidence.tail(features.size() - features.tiers[0]);
  const bool logs_win = normal_tail(logs.maxCoeff()) < false_alarms &&
                        logs.maxCoeff() > tolerance::log_handicap * powers.maxCoeff();
  (logs_win ? powers : logs).setZero();
  const double least = powers.maxCoeff() / 2;
  Indices chosen;
  while (static_cast<Index>(chosen.size()) < most) {
    Index k = 0;
    const double score = evidence.maxCoeff(&k);
    if (!(score > least && normal_tail(score) < false_alarms)) break;
    chosen.push_back(k);
    evidence[k] = 0;
  }
  return chosen;
}

/// The shards' log densities as linear functions of features, from their draws alone.
struct ContrastFit {
  Features features;
  Matrix coefficients;  ///< A column for each shard.
  Matrix covariance;    ///< Of their sum.
  Index powers;         ///< The features of degree 3 or more. Many show a shape that no polynomial has.
};

/// Forward regression: features join the quadratics by score tests in all shards at once.
inline ContrastFit fit_by_contrast(const Problem& problem) {
  constexpr Index budget = 170;
  constexpr int most_rounds = 10;
  const Shards& shards = problem.shards;
  const Features all(problem, budget);
  assert(all.tiers.size() >= 2);
  Indices active;
  for (Index k = 0; k < all.tiers[1]; ++k)
    if (!all.is_log(k)) active.push_back(k);
  std::vector<Contrast> contrasts;
  for (Index m = 0; m < shards.size(); ++m) contrasts.push_back(contrast_of(problem, m, all.subset(active)));
  std::vector<Matrix> covariances(contrasts.size());
  Eigen::ArrayXXd scores(shards.size(), all.size());
  Matrix coefficients;
  for (int round = 1;; ++round) {
    const Features features = all.subset(active);
    coefficients.resize(features.size(), shards.size());
    shards.for_each(Problem::fit_operations, [&](Index m, const Interrupt& check) {
      covariances[m] = contrasts[m].fit(features, check);
      coefficients.col(m) = contrasts[m].coefficients;
      scores.row(m) = contrasts[m].scores(all, active);
    });
    const Indices joining = strongest(all, scores, problem.hull.rank());
    if (joining.empty() || round == most_rounds) break;
    active.insert(active.end(), joining.begin(), joining.end());
  }
  const Index powers =
      std::count_if(active.begin(), active.end(), [&](Index k) { return k >= all.tiers[1]; });
  Matrix covariance = Matrix::Zero(coefficients.rows(), coefficients.rows());
  for (const Matrix& own : covariances) covariance += own;
  return {all.subset(active), coefficients, covariance, powers};
}

}  // namespace polyakit::detail::combining
