// Gives each inequality a slack variable, so that the rows read M x = rhs with x >= 0 and M = [W, slacks].
#pragma once

#include <polyakit/detail/exact/guess/scaled_system.hpp>

namespace polyakit::detail::exact {

/// M x, where x holds p and then one slack for each inequality.
inline Vector standard_product(const Frame& frame, const Vector& x) {
  Vector product = frame.W.times(x.head(frame.cols()), frame.rows());
  product.tail(frame.inequalities()) += x.tail(frame.inequalities());
  return product;
}

/// M' y.
inline Vector standard_row_sum(const Frame& frame, const Vector& y) {
  Vector sum(frame.cols() + frame.inequalities());
  sum.head(frame.cols()).setZero();
  frame.W.add_rows(y, sum.head(frame.cols()));
  sum.tail(frame.inequalities()) = y.tail(frame.inequalities());
  return sum;
}

/// p with its slacks.
inline Vector standard_point(const Frame& frame, const Vector& p) {
  Vector x(frame.cols() + frame.inequalities());
  x << p, (frame.rhs - frame.W.times(p, frame.rows())).tail(frame.inequalities());
  return x;
}

}  // namespace polyakit::detail::exact
