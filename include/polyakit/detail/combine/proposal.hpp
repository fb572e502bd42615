// One component of an importance sampler's proposal, which learns from the weights of its own points.
#pragma once

#include <polyakit/detail/combine/gaussians.hpp>
#include <polyakit/detail/combine/statistics.hpp>

namespace polyakit::detail::combining {

/// Weights that sum to 1, from their logs.
inline Array normalised(const Array& log_weights) {
  const Array weights = (log_weights > -infinity).select((log_weights - log_weights.maxCoeff()).exp(), 0);
  return weights / weights.sum();
}

/// Kish's effective sample size, of weights that sum to 1.
inline double effective_size(const Array& weights) { return 1 / weights.square().sum(); }

/// The weights, raised to about the greatest power up to 1 that leaves an effective `size`.
inline Array tempered(const Array& log_weights, double size) {
  constexpr double shrinkage = 0.8, least_power = 1e-12;
  for (double power = 1;; power *= shrinkage)
    if (Array weights = normalised(power * log_weights);
        effective_size(weights) >= size || power < least_power)
      return weights;
}

/// A mean and a covariance, in coordinates where the present ones are 0 and the identity.
struct Move {
  RowVector mean;
  Matrix covariance;
};

/// The weighted moments. The covariance is shrunk toward the identity, the more so the smaller the
/// effective sample size is beside the number of its entries.
inline Move moment_move(const Matrix& points, const Array& weights) {
  const RowVector mean = cross(Vector(weights), points);
  const Matrix deviations = scale_rows(shifted(points, -mean), Vector(weights.sqrt()));
  const auto r = static_cast<double>(points.cols());
  const double kept = r * r / (r * r + 2 * effective_size(weights));
  return {mean,
          (1 - kept) * cross(deviations, deviations) + kept * Matrix::Identity(mean.size(), mean.size())};
}

/// Newton's step on a quadratic fitted to the log density. The shift and the scale are fitted exactly. The
/// other terms can outnumber the points, so they get a ridge, and conjugate gradients that never list them.
inline Move newton_move(const Matrix& points, const Vector& log_densities, const Interrupt& check) {
  constexpr int iterations = 10;
  constexpr double least_curvature = 0.25;  // So that a step at most doubles the spread.
  constexpr double entries_per_ridge = 16, converged = 1e-12;
  constexpr Index most_entries_per_point = 20;  // With more, only the shift and the scale are fitted.
  const Index r = points.cols();
  Matrix basic(points.rows(), r + 2);
  basic << points, Vector::Ones(points.rows()), squared_row_norms(points) / -2;
  const GramSolver solver(gram_matrix(basic), tolerance::regression_ridge);
  const auto form = [&](const Matrix& a) {
    return Vector(times(points, a).cwiseProduct(points).rowwise().sum() / -2);
  };
  const auto slope = [&](const Vector& values) {
    const Vector unexplained = values - times(basic, solver.solve(cross(basic, values)));
    return Matrix(cross(points, scale_rows(points, unexplained)) / -2);
  };
  const double ridge = static_cast<double>(r * r) / entries_per_ridge;
  Matrix curvature = Matrix::Zero(r, r), residual = slope(log_densities), direction = residual;
  for (int i = 0;
       i < iterations && most_entries_per_point * points.rows() > r * r && residual.squaredNorm() > converged;
       ++i) {
    poll(check);
    const Matrix image = slope(form(direction)) + ridge * direction;
    const double before = residual.squaredNorm(), length = before / direction.cwiseProduct(image).sum();
    curvature += length * direction;
    residual -= length * image;
    direction = residual + residual.squaredNorm() / before * direction;
  }
  const Vector fitted = solver.solve(cross(basic, Vector(log_densities - form(curvature))));
  curvature.diagonal().array() += fitted[r + 1];
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(curvature);
  const Vector spreads = axes.eigenvalues().array().max(least_curvature).rsqrt();
  const Matrix root = scale_rows(transposed(axes.eigenvectors()), spreads);
  return {times(cross(fitted.head(r), transposed(root)), root), cross(root, root)};
}

/// A Student t, which climbs to a mode of the target and takes its shape.
struct Component {
  Gaussian law;
  Gaussian fallback;            ///< Where it last stood, or at first a place that is likely in the support.
  double log_mass = -infinity;  ///< The log of the target's mass near it, as its points estimate it.
  bool is_climbing = true;      ///< Whether it may yet find much more.
  bool has_overshot = false;

  /// Tails that are heavy, but less so in many dimensions, where they would waste most points.
  double dof() const {
    constexpr double least = 4;
    return least + static_cast<double>(law.mean.size());
  }

  /// Learns from the log weights of its latest points whether its last move gained mass or lost it.
  void assess(const Array& log_weights) {
    constexpr double real_loss = 20;
    const double top = log_weights.maxCoeff(), found = top + std::log((log_weights - top).exp().mean());
    has_overshot = top == -infinity || found < log_mass - real_loss;
    if (has_overshot) return;
    is_climbing = found > log_mass + tolerance::climbing_gain &&
                  effective_size(normalised(log_weights)) < tolerance::climbing_ess;
    log_mass = found;
  }

  /// Goes half way back if it overshot. Matches moments if the weights are even enough, or if the support's
  /// edge cuts off what a quadratic would show. Otherwise takes Newton's step.
  void adapt(const Matrix& points, const Array& log_weights, const Interrupt& check) {
    if (has_overshot) {
      law = {(law.mean + fallback.mean) / 2, fallback.root, fallback.whiten};
      return;
    }
    const Matrix standard = law.to_standard(points);
    const auto r = static_cast<double>(points.cols()),
               inside = static_cast<double>((log_weights > -infinity).count());
    constexpr double base_ess = 50, ess_per_moment = 5, trimmed = 0.1;
    const double enough_ess = base_ess + ess_per_moment / 2 * r * (r + 3);
    Move move;
    if (effective_size(normalised(log_weights)) > enough_ess ||
        2 * inside < static_cast<double>(points.rows())) {
      move = moment_move(standard, tempered(log_weights, std::min(enough_ess, inside / 2)));
    } else {
      // The lowest densities, next to a bound, would steer the fit.
      const Array log_densities = log_weights + law.log_density_t(points, dof());
      const double outside = 1 - inside / static_cast<double>(log_densities.size());
      const Indices kept =
          places_of(log_densities >= quantile(log_densities, outside + trimmed * (1 - outside)));
      move = newton_move(rows_at(standard, kept),
                         rows_at(Vector(log_densities - log_densities.maxCoeff()), kept), check);
    }
    fallback = law;
    const Matrix covariance = cross(law.root, times(move.covariance, law.root));
    law = Gaussian::from_covariance(law.from_standard(move.mean), covariance).value_or(law);
  }
};

}  // namespace polyakit::detail::combining
