// Gives each inequality a slack variable, so that the rows read M x = rhs with x >= 0 and M = [W, slacks].
#pragma once

#include <polyakit/detail/exact/guess/scaled_system.hpp>

namespace polyakit::detail::exact {

/// M x, where x holds p and then one slack for each inequality.
inline Vector standard_product(const ScaledSystem& scaled, const Vector& x) {
  Vector product = scaled.W.times(x.head(scaled.cols()), scaled.rows());
  product.tail(scaled.inequalities()) += x.tail(scaled.inequalities());
  return product;
}

/// M' y.
inline Vector standard_row_sum(const ScaledSystem& scaled, const Vector& y) {
  Vector sum(scaled.cols() + scaled.inequalities());
  sum.head(scaled.cols()).setZero();
  scaled.W.add_rows(y, sum.head(scaled.cols()));
  sum.tail(scaled.inequalities()) = y.tail(scaled.inequalities());
  return sum;
}

/// p with its slacks.
inline Vector standard_point(const ScaledSystem& scaled, const Vector& p) {
  Vector x(scaled.cols() + scaled.inequalities());
  x << p, (scaled.rhs - scaled.W.times(p, scaled.rows())).tail(scaled.inequalities());
  return x;
}

}  // namespace polyakit::detail::exact
