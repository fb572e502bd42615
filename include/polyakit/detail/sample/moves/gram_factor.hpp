// Cholesky's U'U of a small Gram matrix that may be singular. Unlike Eigen's it goes on past a zero pivot.
#pragma once

#include <cmath>

#include <polyakit/detail/check.hpp>

namespace polyakit::detail::sampling {

class GramFactor {
 public:
  explicit GramFactor(Index size) : upper(size, size) {}

  /// Overwrites `upper` with U, its diagonal inverted, and returns the least pivot. The pivots have a floor,
  /// so a solution leaves what the matrix cannot reach as a residual.
  double factorise() {
    constexpr double floor = 1e-11;  // The matrices are near the identity.
    double least = infinity;
    for (Index k = 0; k < upper.rows(); ++k) {
      for (Index j = 0; j < k; ++j) upper(j, k) = (upper(j, k) - above(j, &upper(0, k))) * upper(j, j);
      const double pivot = std::max(upper(k, k) - above(k, &upper(0, k)), floor);
      upper(k, k) = 1 / std::sqrt(pivot);
      least = std::min(least, pivot);
    }
    return least;
  }

  double log_determinant() const { return -2 * upper.diagonal().array().log().sum(); }
  double work() const { return double(upper.rows()) * (15 + 0.1 * double(upper.size())); }

  /// Solves with U', and returns the quadratic form of the inverse.
  double solve_lower(Vector& values) const {
    for (Index k = 0; k < upper.rows(); ++k) values[k] = (values[k] - above(k, values.data())) * upper(k, k);
    return values.squaredNorm();
  }

  /// Solves with the whole matrix, and returns the same.
  double solve(Vector& values) const {
    const double form = solve_lower(values);
    for (Index k = upper.rows() - 1; k >= 0; --k) {
      values[k] *= upper(k, k);
      values.head(k) -= values[k] * upper.col(k).head(k);
    }
    return form;
  }

  Matrix upper;  ///< Only its upper triangle counts.

 private:
  /// The product of `values` with the entries above the diagonal in column k.
  double above(Index k, const double* values) const {
    return upper.col(k).head(k).dot(Eigen::Map<const Vector>(values, k));
  }
};

}  // namespace polyakit::detail::sampling
