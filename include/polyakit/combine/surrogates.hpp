// The shards' fitted log densities.
#pragma once

#include <utility>
#include <vector>

#include <polyakit/combine/features.hpp>
#include <polyakit/combine/problem.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// Polynomials invent modes away from the draws. So a surrogate of high degree may not pass its greatest
/// value at its shard's draws, and must be low wherever the quadratic features are unlike those of any draws.
class Surrogates {
 public:
  /// `coefficients` has a column for each shard. An exact fit is not capped.
  Surrogates(const Problem& problem, Features features, Matrix coefficients, bool exact)
      : features_(std::move(features)), coefficients_(std::move(coefficients)) {
    if (exact || !features_.has_high_degree()) return;
    caps_.resize(problem.draws.size());
    problem.shards.for_each(Problem::heavy, [&](Index m, const Interrupt& check) {
      caps_[m] = cap_for(problem.draws[m], coefficients_.col(m), check);
    });
  }

  const Features& features() const { return features_; }
  const Matrix& coefficients() const { return coefficients_; }

  /// A row for each point, and a column for each of `count` shards from `begin`.
  Matrix operator()(const Eigen::Ref<const Matrix>& x, Index begin, Index count,
                    const Interrupt& check) const {
    Matrix levels(x.rows(), count), values;
    for_each_tile(x.rows(), check, [&](Index first, Index rows) {
      features_.evaluate(x.middleRows(first, rows), values);
      levels.middleRows(first, rows).noalias() = values * coefficients_.middleCols(begin, count);
      for (Index m = 0; m < count && !caps_.empty(); ++m) {
        const Cap& cap = caps_[begin + m];
        auto level = levels.col(m).segment(first, rows).array();
        level = (leverages(values, cap.whiten) > cap.leverage).select(level.min(cap.low), level.min(cap.top));
      }
    });
    return levels;
  }

 private:
  struct Cap {
    Matrix whiten;
    double leverage, low, top;
  };

  static Array leverages(const Matrix& values, const Matrix& whiten) {
    return (values.leftCols(whiten.rows()) * whiten).rowwise().squaredNorm();
  }

  Cap cap_for(const Matrix& draws, const Vector& coefficients, const Interrupt& check) const {
    const Features quadratics = features_.first(features_.quadratics());
    Matrix gram = Matrix::Zero(quadratics.size(), quadratics.size()), values;
    for_each_tile(draws.rows(), check, [&](Index first, Index rows) {
      quadratics.evaluate(draws.middleRows(first, rows), values);
      add_gram(gram, values);
    });
    const Matrix whiten = GramSolver(gram, 1e-11).half_inverse().transpose();
    Array levels(draws.rows()), leverage(draws.rows());
    for_each_tile(draws.rows(), check, [&](Index first, Index rows) {
      features_.evaluate(draws.middleRows(first, rows), values);
      levels.segment(first, rows) = values * coefficients;
      leverage.segment(first, rows) = leverages(values, whiten);
    });
    return {whiten, quantile(leverage, 0.99), quantile(levels, 0.01), levels.maxCoeff()};
  }

  Features features_;
  Matrix coefficients_;
  std::vector<Cap> caps_;
};

}  // namespace polyakit::detail::combining
