// Coordinates y in which the product is nearly Gaussian: as many columns as are free, each standardised or,
// against a bound, the cube root of its distance. That makes any gamma law nearly Gaussian (Wilson and
// Hilferty, 1931) and, unlike a log, gives no long tail to a scale whose density is finite at zero.
#pragma once

#include <polyakit/detail/combine/problem.hpp>

namespace polyakit::detail::combining {

struct Chart {
  struct Axis {
    Index column;
    double origin, unit;
    double room;  ///< The standard deviations from the product to a bound.

    bool is_root() const { return room < infinity; }
  };

  RowVector offset;
  std::vector<Axis> axes;
  Matrix from_z, to_x;  ///< To the standardised columns, and from them.

  /// From rows of draws to coordinates. `x` is the inverse.
  Matrix y(const Matrix& x) const {
    Matrix y(x.rows(), from_z.cols());
    for (Index k = 0; k < y.cols(); ++k) {
      y.col(k) = (x.col(axes[k].column).array() - axes[k].origin) / axes[k].unit;
      if (axes[k].is_root()) y.col(k) = y.col(k).unaryExpr([](double value) { return std::cbrt(value); });
    }
    return y;
  }

  Matrix x(Matrix y) const {
    for (Index k = 0; k < y.cols(); ++k)
      if (axes[k].is_root()) y.col(k) = y.col(k).array().cube();
    return shifted(times(y, to_x), offset);
  }

  /// Of the map `x`, up to a constant.
  Array log_jacobian(const Matrix& y) const {
    Array sums = Array::Zero(y.rows());
    for (Index k = 0; k < y.cols(); ++k)
      if (axes[k].is_root()) sums += y.col(k).array().square().log();
    return sums;
  }

  /// To first order, the law in y that has this mean in x and this covariance's root in z.
  Gaussian law(const Matrix& mean, const Matrix& root) const {
    RowVector middle = y(mean);
    Matrix loadings = times(root, from_z);
    for (Index k = 0; k < middle.size(); ++k) {
      if (!axes[k].is_root()) continue;
      middle[k] = std::max(middle[k], std::cbrt(loadings.col(k).norm()));
      loadings.col(k) /= 3 * middle[k] * middle[k];
    }
    const auto found = Gaussian::from_covariance(middle, cross(loadings, loadings));
    require(found.has_value(), "the shards' columns are too nearly tied together to be sampled");
    return *found;
  }
};

inline Chart chart_of(const Problem& problem) {
  const Hull& hull = problem.hull;
  const Matrix middle = hull.x(problem.gaussians.product.mean);
  std::vector<Chart::Axis> all;
  for (Index j = 0; j < middle.size(); ++j) all.push_back({j, hull.centre[j], hull.spread[j], infinity});
  for (const Bound& bound : problem.support) {
    const Index j = bound.column;
    const double room = std::max(bound.distances(middle)[0] / hull.spread[j], 0.0);
    if (bound.is_sure && room < all[j].room) all[j] = {j, bound.at, bound.sign * hull.spread[j], room};
  }
  // Of columns that are tied together, the one left to follow the others is furthest from its bound.
  constexpr double unbounded_priority = 0.03;
  Matrix rest = transposed(hull.to_x);
  for (const Chart::Axis& axis : all)
    rest.row(axis.column) *= (unbounded_priority + 1 / (1 + axis.room)) / (std::abs(axis.unit) + tiny);
  Chart chart;
  chart.from_z.resize(hull.rank(), hull.rank());
  RowVector centre(hull.rank());
  for (Index k = 0, j = 0; k < hull.rank(); ++k) {
    squared_row_norms(rest).maxCoeff(&j);
    const Matrix direction = rest.row(j).normalized();
    rest -= times(times(rest, transposed(direction)), direction);
    chart.axes.push_back(all[j]);
    chart.from_z.col(k) = hull.to_x.col(j) / all[j].unit;
    centre[k] = (hull.centre[j] - all[j].origin) / all[j].unit;
  }
  const Matrix half = GramSolver(gram_matrix(chart.from_z), tolerance::chart_ridge).inverse_root();
  chart.to_x = times(cross(half, times(half, transposed(chart.from_z))), hull.to_x);
  chart.offset = hull.centre - times(centre, chart.to_x);
  // Free of rounding error, a column keeps its digits next to its bound.
  for (Index k = 0; k < hull.rank(); ++k) {
    chart.to_x.col(chart.axes[k].column) = chart.axes[k].unit * Vector::Unit(hull.rank(), k);
    chart.offset[chart.axes[k].column] = chart.axes[k].origin;
  }
  return chart;
}

}  // namespace polyakit::detail::combining
