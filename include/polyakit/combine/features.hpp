// The functions of a draw from which log densities are built, and the region where they hold.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <polyakit/combine/algebra.hpp>
#include <polyakit/combine/gaussians.hpp>
#include <polyakit/combine/hull.hpp>
#include <polyakit/combine/support.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// Points are evaluated this many at a time.
inline constexpr Index tile_rows = 128;

/// Calls `step(first, rows)` on each tile of `count` points.
template <class Step>
void for_each_tile(Index count, const Interrupt& check, const Step& step) {
  for (Index first = 0; first < count; first += tile_rows) {
    poll(check);
    step(first, std::min(tile_rows, count - first));
  }
}

/// A list of products of factors. The factors are the whitened coordinates, the log distances to the
/// bounds, and the standardised columns. The list opens with 1, z and the quadratics.
class Features {
 public:
  /// The quadratics and the logs. Unless `crossed`, the quadratics are only the squares of the columns, and
  /// correlations are left to each shard's Gaussian, which the features then correct.
  /// `hull` and `support` must outlive this object.
  Features(const Hull& hull, const Support& support, bool crossed)
      : hull_(&hull), support_(&support), crossed_(crossed), terms_(1) {
    const Index r = hull.rank();
    for (Index i = 0; i < r; ++i) terms_.push_back({i});
    for (Index i = 0; crossed && i < r; ++i)
      for (Index j = i; j < r; ++j) terms_.push_back({i, j});
    for (Index j = 0; !crossed && j < hull.spread.size(); ++j)
      if (hull.spread[j] > 0) terms_.emplace_back(2, factor_of(j));
    quadratics_ = size();
    for (Index b = 0; b < logs(); ++b) terms_.push_back({r + b});
  }

  static Index crossed_quadratics(Index rank) { return (rank + 1) * (rank + 2) / 2; }
  bool is_crossed() const { return crossed_; }
  Index quadratics() const { return quadratics_; }
  Index logs() const { return static_cast<Index>(support_->bounds.size()); }
  Index size() const { return static_cast<Index>(terms_.size()); }
  bool has_high_degree() const {
    return std::any_of(terms_.begin(), terms_.end(), [](const Indices& term) { return term.size() > 2; });
  }

  void add_product(Indices columns) {
    for (Index& column : columns) column = factor_of(column);
    terms_.push_back(std::move(columns));
  }

  /// Adds every monomial of this degree, and returns true, if they fit the budget; failing that, adds pure
  /// cubes and fourth powers.
  bool add_degree(Index degree, Index budget) {
    const Index r = hull_->rank();
    double count = 1;
    for (Index k = 1; k <= degree; ++k) count *= static_cast<double>(r + k - 1) / static_cast<double>(k);
    if (static_cast<double>(size()) + count > static_cast<double>(budget) + 0.5) {
      for (Index j = 0; degree <= 4 && j < r; ++j) terms_.emplace_back(degree, factor_of(hull_->free[j]));
      return false;
    }
    for (Indices places(degree, 0);;) {
      for (Index& place : terms_.emplace_back(places)) place = factor_of(hull_->free[place]);
      const auto last =
          std::find_if(places.rbegin(), places.rend(), [&](Index place) { return place < r - 1; });
      if (last == places.rend()) return true;
      std::fill(places.rbegin(), last + 1, *last + 1);
    }
  }

  Features subset(const Indices& kept) const {
    Features result = *this;
    result.terms_.clear();
    for (const Index k : kept) result.terms_.push_back(terms_[k]);
    return result;
  }

  Features first(Index count) const {
    Features result = *this;
    result.terms_.resize(count);
    return result;
  }

  /// Sets `values` to a column for each feature and a row for each of at most `tile_rows` points.
  void evaluate(const MatrixView& x, Matrix& values) const {
    const Index r = hull_->rank(), rows = x.rows();
    Matrix factors(rows, factor_of(x.cols()));
    factors.leftCols(r) = hull_->z(x);
    for (Index j = 0; j < x.cols(); ++j)
      factors.col(factor_of(j)) = (x.col(j).array() - hull_->centre[j]) * (1 / hull_->spread[j]);
    values.resize(rows, size());
    for (Index k = 0; k < size(); ++k) {
      const Indices& term = terms_[k];
      if (term.empty()) {
        values.col(k).setOnes();
      } else if (term[0] >= r && term[0] < r + logs()) {
        const Bound& bound = support_->bounds[term[0] - r];
        const double unit = 1 / (hull_->centre[bound.column] - bound.at);
        values.col(k) = ((x.col(bound.column).array() - bound.at) * unit).max(1e-300).log();
      } else {
        multiply(factors, term, &values(0, k));
      }
    }
  }

  /// The coefficients of the crossed quadratics in the log density of a Gaussian.
  Vector coefficients_of(const Gaussian& gaussian) const {
    const Matrix precision = gaussian.precision();
    const RowVector slope = times(gaussian.mean, precision);
    Vector coefficients = Vector::Zero(size());
    coefficients[0] = -slope.dot(gaussian.mean) / 2;
    coefficients.segment(1, slope.size()) = slope.transpose();
    for (Index k = 1 + slope.size(); k < quadratics(); ++k) {
      const Index i = terms_[k][0], j = terms_[k][1];
      coefficients[k] = -precision(i, j) / (i == j ? 2 : 1);
    }
    return coefficients;
  }

  /// The reverse, if the quadratic is concave.
  std::optional<Gaussian> gaussian_of(const Vector& coefficients) const {
    const Index r = hull_->rank();
    Matrix half = Matrix::Zero(r, r);
    for (Index k = 1 + r; k < quadratics(); ++k) half(terms_[k][0], terms_[k][1]) = -coefficients[k];
    return Gaussian::from_precision(coefficients.segment(1, r).transpose(), half + half.transpose());
  }

 private:
  Index factor_of(Index column) const { return hull_->rank() + logs() + column; }

  static void multiply(const Matrix& factors, const Indices& term, double* product) {
    using Chunk = Eigen::Array<double, 32, 1>;
    Index t = 0;
    for (; t + 32 <= factors.rows(); t += 32) {
      Chunk chunk = Chunk::Map(&factors(t, term[0]));
      for (std::size_t f = 1; f < term.size(); ++f) chunk *= Chunk::Map(&factors(t, term[f]));
      Chunk::Map(product + t) = chunk;
    }
    for (; t < factors.rows(); ++t) {
      product[t] = 1;
      for (const Index factor : term) product[t] *= factors(t, factor);
    }
  }

  const Hull* hull_;
  const Support* support_;
  bool crossed_;
  Index quadratics_;
  std::vector<Indices> terms_;
};

}  // namespace polyakit::detail::combining
