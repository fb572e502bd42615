// The model that raking and regression share: a cell's mean is a function of a linear predictor.
#pragma once

#include <cmath>
#include <cstdint>

#include <polyakit/detail/survey/batch.hpp>

namespace polyakit::detail::survey {

using Codes = Eigen::Matrix<std::int32_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Cells are worked on this many at a time, so that a product's operands stay in the cache.
inline constexpr Index chunk_size = 128;

/// What describes each cell of like rows: the indicators of `levels` categories, and then some numbers.
/// It views its arguments.
struct Features {
  Eigen::Ref<const Codes> codes;  ///< For each cell, the indicators that are 1.
  RowMatrixView numbers;          ///< A row for each cell.
  Index levels;

  Index cells() const { return codes.rows(); }
  Index size() const { return levels + numbers.cols(); }

  /// Each cell's linear predictor.
  Vector predictors(const VectorView& coefficients) const {
    Vector result = numbers * coefficients.tail(numbers.cols());
    for (Index i = 0; i < cells(); ++i)
      for (const Index code : codes.row(i)) result[i] += coefficients[code];
    return result;
  }

  /// Each feature's weighted total.
  Vector totals(const VectorView& weights) const {
    Vector result = Vector::Zero(size());
    result.tail(numbers.cols()) = numbers.transpose() * weights;
    for (Index i = 0; i < cells(); ++i)
      for (const Index code : codes.row(i)) result[code] += weights[i];
    return result;
  }

  /// The weighted totals of the features' products.
  Matrix gram(const VectorView& weights) const {
    const Index count = numbers.cols();
    Matrix result = Matrix::Zero(size(), size());
    for (Index first = 0; first < cells(); first += chunk_size) {
      const Index length = std::min(chunk_size, cells() - first);
      const auto chunk = numbers.middleRows(first, length);
      const Matrix weighted = chunk.transpose() * weights.segment(first, length).asDiagonal();
      result.bottomRightCorner(count, count).noalias() += weighted * chunk;
      for (Index i = 0; i < length; ++i)
        for (const Index code : codes.row(first + i)) {
          result.col(code).tail(count) += weighted.col(i);
          for (const Index other : codes.row(first + i)) result(other, code) += weights[first + i];
        }
    }
    result.topRightCorner(levels, count) = result.bottomLeftCorner(count, levels).transpose();
    return result;
  }
};

/// The mean as an increasing function of the predictor, with values from `low` to `high`.
///
/// With no limits it is the identity, and with a lower one exponential. With both it is logistic, which in
/// raking is the logit form of Deville and Sarndal (1992). With a limit, it is 1 at 0 if 1 is in range.
class Link {
 public:
  Link(double low, double high) : low_(low), width_(high - low) {
    assert(low < high && (low > -infinity || high == infinity));
    if (low > -infinity && low < 1 && 1 < high)
      shift_ = std::log(1 - low) - (high < infinity ? std::log(high - 1) : 0);
  }

  /// Replaces predictors with their means.
  template <class Array>
  void apply(Array&& values) const {
    if (is_identity()) return;
    if (width_ == infinity)
      values = low_ + (values + shift_).exp();
    else
      values = low_ + width_ / (1 + (-shift_ - values).exp());
  }

  Vector means(Vector predictors) const {
    apply(predictors.array());
    return predictors;
  }

  Vector slopes(const Vector& predictors) const {
    const auto shifted = predictors.array() + shift_;
    if (is_identity()) return Vector::Ones(predictors.size());
    if (width_ == infinity) return shifted.exp();
    const Eigen::ArrayXd odds = (-shifted.abs()).exp();
    return width_ * odds / (1 + odds).square();
  }

  /// An antiderivative of the mean.
  Vector integrals(const Vector& predictors) const {
    const auto shifted = predictors.array() + shift_;
    if (is_identity()) return shifted.square() / 2;
    if (width_ == infinity) return low_ * shifted + shifted.exp();
    return low_ * shifted + width_ * (shifted.max(0.0) + (1 + (-shifted.abs()).exp()).log());
  }

 private:
  bool is_identity() const { return low_ == -infinity; }

  double low_, width_, shift_ = 0;
};

}  // namespace polyakit::detail::survey
