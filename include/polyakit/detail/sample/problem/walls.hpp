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
    constexpr Index most_growth = 8;  // Of the entries, when the rows are made dense.
    if (A.size() <= most_growth * A.nonZeros()) fill_blocks(spread);
  }

  Index count() const { return rhs.size(); }

  /// Whether x, whose first entries are the weights, is inside. It adds its operations to `work`.
  bool hold(const Vector& x, double& work) const {
    if (count() == 0) return true;
    constexpr double beyond_rounding = 1 + 1e-6;
    const double radius = beyond_rounding * (x - centre_).cwiseProduct(scale_).norm();
    for (Index first = 0; first < count() && distance_[first] <= radius; first += block_rows) {
      if (!errors_.empty() && clears_block(first / block_rows, x, radius, work)) continue;
      for (Index r = first; r < std::min(first + block_rows, count()); ++r) {
        double slack = rhs[r];
        for_each_term(A, r, [&](Index i, double value) { slack -= value * x[i]; });
        work += 4 + double(term_count(A, r));
        if (!(slack > 0)) return false;
      }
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
  static constexpr Index block_rows = 128;
  using Block = Eigen::Array<float, block_rows, 1>;

  /// Dense rows are first tested in single precision, as shares of their slack at the centre.
  void fill_blocks(const Vector& spread) {
    const Index width = A.cols(), blocks = (count() + block_rows - 1) / block_rows;
    const Vector room = rhs - A * centre_.head(width);
    blocks_ = Eigen::ArrayXXf::Zero(block_rows, blocks * width);
    for (Index r = 0; r < count(); ++r)
      for_each_term(A, r, [&](Index i, double value) {
        blocks_(r % block_rows, r / block_rows * width + i) = float(value * spread[i] / room[r]);
      });
    const double rounding = 2 * double(width + 4) * std::numeric_limits<float>::epsilon();
    for (Index b = 0; b < blocks; ++b)
      errors_.push_back(rounding * blocks_.middleCols(b * width, width).matrix().rowwise().norm().maxCoeff());
  }

  bool clears_block(Index block, const Vector& x, double radius, double& work) const {
    constexpr double most_share = 0.999;
    Block shares = Block::Zero();
    for (Index i = 0; i < A.cols(); ++i)
      shares += float((x[i] - centre_[i]) * scale_[i]) * Block::Map(&blocks_(0, block * A.cols() + i));
    work += 10 + 6 * double(A.cols());
    return shares.maxCoeff() + errors_[block] * radius < most_share;
  }

  Vector centre_, scale_, distance_;
  Eigen::ArrayXXf blocks_;
  std::vector<double> errors_;  ///< For each block: the most that rounding adds to a share, at a radius of 1.
};

}  // namespace polyakit::detail::sampling
