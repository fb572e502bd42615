// The shards' fitted log densities.
#pragma once

#include <utility>
#include <vector>

#include <polyakit/combine/features.hpp>
#include <polyakit/combine/problem.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// Polynomials invent modes away from the draws. So a surrogate may not pass the height of its shard's mode,
/// and must be low, and falling, at points that are remote from the shard's draws.
class Surrogates {
 public:
  /// `coefficients` has a column for each shard. An exact fit is not capped.
  Surrogates(const Problem& problem, Features features, Matrix coefficients, bool exact)
      : gaussians_(&problem.gaussians),
        features_(std::move(features)),
        coefficients_(std::move(coefficients)) {
    if (exact) return;
    std::vector<Cap> caps(problem.draws.size());
    problem.shards.for_each(Problem::heavy, [&](Index m, const Interrupt& check) {
      caps[m] = cap_for(problem.draws[m], m, check);
    });
    caps_ = std::move(caps);
  }

  const Features& features() const { return features_; }
  const Matrix& coefficients() const { return coefficients_; }

  /// A row for each point, and a column for each of `count` shards from `begin`.
  Matrix operator()(const MatrixView& x, Index begin, Index count, const Interrupt& check) const {
    Matrix levels(x.rows(), count), values;
    for_each_tile(x.rows(), check, [&](Index first, Index rows) {
      features_.evaluate(x.middleRows(first, rows), values);
      levels.middleRows(first, rows) = times(values, coefficients_.middleCols(begin, count));
      if (features_.is_crossed() && caps_.empty()) return;
      const Matrix z = gaussians_->hull.z(x.middleRows(first, rows));
      for (Index m = begin; m < begin + count; ++m) {
        auto level = levels.col(m - begin).segment(first, rows).array();
        const Array remoteness = remoteness_of(m, z, values, caps_.empty() ? Matrix() : caps_[m].whiten);
        if (!features_.is_crossed()) level -= remoteness / 2;
        if (caps_.empty()) continue;
        const Cap& cap = caps_[m];
        for (Index t = 0; t < rows; ++t) {
          double most = remoteness[t] > cap.remote ? cap.low : cap.top;
          if (remoteness[t] > cap.furthest) most -= 2 * std::log(remoteness[t] / cap.furthest);
          level[t] = std::min(level[t], most);
        }
      }
    });
    return levels;
  }

 private:
  static constexpr Index most_levered_quadratics = 36;

  struct Cap {
    Matrix whiten;  ///< Of the quadratics, if they are few.
    double remote, furthest, low, top;
  };

  /// Leverage in the quadratics, which follows a curved shard, or else the squared Mahalanobis distance.
  Array remoteness_of(Index m, const Matrix& z, const Matrix& values, const Matrix& whiten) const {
    if (whiten.size() == 0) return gaussians_->parts[m].distances(z);
    return squared_row_norms(times(values.leftCols(whiten.rows()), whiten));
  }

  Cap cap_for(const Matrix& draws, Index m, const Interrupt& check) const {
    Matrix whiten, values;
    if (const Index count = features_.quadratics();
        features_.is_crossed() && count <= most_levered_quadratics) {
      features_.first(count).evaluate(draws, values);
      whiten = transposed(GramSolver(cross(values, values), 1e-11).half_inverse());
    }
    const Array remoteness = remoteness_of(m, gaussians_->hull.z(draws), values, whiten);
    const Array levels = (*this)(draws, m, 1, check);
    // In many dimensions no draw comes near the mode, which for a Gaussian is half the rank above the mean.
    const double mode = levels.mean() + 0.6 * static_cast<double>(gaussians_->hull.rank());
    return {whiten, quantile(remoteness, 0.99), remoteness.maxCoeff(), quantile(levels, 0.01),
            std::max(levels.maxCoeff(), mode)};
  }

  const Gaussians* gaussians_;
  Features features_;
  Matrix coefficients_;
  std::vector<Cap> caps_;
};

}  // namespace polyakit::detail::combining
