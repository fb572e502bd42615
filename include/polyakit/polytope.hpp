// The reduced set in doubles: what exact/ hands to sample/.
#pragma once

#include <polyakit/common.hpp>

#include <Eigen/SparseCore>
#include <string>

namespace polyakit {

using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// {p >= 0 : A_eq p = b_eq, A_ub p <= b_ub}, over the variables that are not forced to zero.
///
/// Unless `in_simplex`, it is the bounded set {x : A_eq x = b_eq, A_ub x <= b_ub} with nothing implied, in
/// the user's units and origin, over the variables that are not constant on it. A_eq may then have no rows.
struct Polytope {
  Index size = 0;   ///< The number of variables, those forced to zero included.
  Indices live;     ///< The others, in rising order. They are the columns below.
  SparseRows A_eq;  ///< Independent rows. The first is sum(p) = 1, or the number of groups.
  Vector b_eq;
  SparseRows A_ub;  ///< No row holds with equality on the whole set. A bound is a row with one entry.
  Vector b_ub;
  Vector interior;  ///< A point at which every live variable and every slack is positive.
  /// Empty, or why the set is lost when its rows are rounded to doubles and so cannot be sampled.
  std::string unresolved;
  /// Each variable's group, from 0, or empty for one. A_eq implies that each group sums to 1.
  Indices group{};
  /// log |det T|, where A_eq is T times the equalities as they were given, less those that earlier ones
  /// imply.
  double log_jacobian = 0;
  std::string why_no_mass{};  ///< Empty, unless for example inequalities imply an equality.
  bool in_simplex = true;
  Vector fixed{};  ///< Of length `size`: the values of the variables that are not live. Empty in a simplex.

  Index dimension() const { return A_eq.cols() - A_eq.rows(); }
};

}  // namespace polyakit
