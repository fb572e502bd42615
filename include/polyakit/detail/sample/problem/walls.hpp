// Inequalities that have no slacks, because there are very many. Most are far from the mass, so a point is
// tested against the near ones alone.
#pragma once

#include <numeric>

#include <polyakit/detail/sample/problem/sparse_rows.hpp>

namespace polyakit::detail::sampling {

/// A w <= rhs, for the weights w.
class Walls {
 public:
  Walls() = default;

  /// Distances are from `centre`, in units of `spread`, within the span of `moves`: orthonormal in those
  /// units.
  Walls(const SparseRows& rows, const Vector& limits, Vector centre, const Vector& spread,
        const Matrix& moves)
      : centre_(std::move(centre)), scale_(spread.cwiseInverse()) {
    const Matrix steps = (spread.asDiagonal() * moves).transpose();
    Vector distance = limits - rows * centre_.head(rows.cols()), normal(steps.rows());
    for (Index r = 0; r < rows.rows(); ++r) {
      normal.setZero();
      for_each_term(rows, r, [&](Index i, double value) { normal += value * steps.col(i); });
      distance[r] /= normal.norm();
    }
    Indices order(rows.rows());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return distance[a] < distance[b]; });
    A = chosen_rows(rows, order);
    rhs = limits(order);
    distance_ = distance(order);
  }

  Index count() const { return rhs.size(); }

  /// Whether x, whose first entries are the weights, is inside. It adds its operations to `work`.
  bool hold(const Vector& x, double& work) const {
    if (count() == 0) return true;
    constexpr double beyond_rounding = 1 + 1e-6;
    const double radius = beyond_rounding * (x - centre_).cwiseProduct(scale_).norm();
    for (Index r = 0; r < count() && distance_[r] <= radius; ++r) {
      double slack = rhs[r];
      for_each_term(A, r, [&](Index i, double value) { slack -= value * x[i]; });
      work += 4 + 0.6 * double(term_count(A, r));
      if (!(slack > 0)) return false;
    }
    return true;
  }

  bool hold(const Vector& x) const {
    double work = 0;
    return hold(x, work);
  }

  SparseRows A;  ///< The nearest first.
  Vector rhs;

 private:
  Vector centre_, scale_, distance_;
};

}  // namespace polyakit::detail::sampling
