// From the integral of a flat standard form to the volume of the polytope that it stands for.
#pragma once

#include <polyakit/detail/sample/problem/target.hpp>

#include <Eigen/QR>

namespace polyakit::detail::mass {

/// The log of their ratio. A unit cube of scaled moves has a volume in the user's space, and an integral that
/// the form's rows divide by the root of their Gram determinant.
inline double log_volume_scale(const sampling::Target& target) {
  if (target.is_point()) return 0;
  const sampling::StandardForm hull = target.form->keeping({});
  require(double(hull.size()) * double(target.size()) <= sampling::most_row_entries,
          "a volume takes at most ", sampling::most_row_entries, " variables squared");
  const auto log_determinant = [](const Eigen::HouseholderQR<Matrix>& factors) {
    return factors.matrixQR().diagonal().array().abs().log().sum();
  };
  const Vector spread = target.centre->projector.spread.head(hull.size());
  const Eigen::HouseholderQR<Matrix> rows(Matrix(hull.all_rows() * spread.asDiagonal()).transpose());
  const Matrix moves =
      rows.householderQ() * Matrix::Identity(hull.size(), hull.size()).rightCols(hull.dimension());
  const Eigen::HouseholderQR<Matrix> cube(target.chart->to_user.M * (spread.asDiagonal() * moves));
  return log_determinant(cube) + log_determinant(rows) - spread.array().log().sum();
}

}  // namespace polyakit::detail::mass
