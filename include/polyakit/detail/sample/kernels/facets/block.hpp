// Normal coordinates for the few facets that are far from exponential.
#pragma once

#include <polyakit/detail/sample/problem/sparse_rows.hpp>

namespace polyakit::detail::sampling {

/// Each is its typical value times exp(z), where z is `axes` times the normal coordinates. With `following`
/// it is that value times 1 + z, plus a regression on the other facets.
struct FacetBlock {
  Index size() const { return typical.size(); }
  bool follows() const { return following.size() > 0; }

  /// Both return the log of the Jacobian. `z` is scratch space.
  double to_facets(const VectorView& normals, Vector& facets, Vector& z) const {
    multiply(axes, spread.array(), normals, z);
    const double log_jacobian = follows() ? 0 : z.sum();
    if (!follows()) z = z.array().exp();
    for (Index k = 0; k < size(); ++k) facets[members[k]] = typical[k] * z[k] + regression(k, facets);
    return log_jacobian;
  }

  double to_normals(const Vector& facets, Eigen::Ref<Vector> normals, Vector& z) const {
    for (Index k = 0; k < size(); ++k) z[k] = (facets[members[k]] - regression(k, facets)) / typical[k];
    if (!follows()) z = z.array().log();
    multiply(inverse_axes, spread.array().inverse(), z, normals);
    return follows() ? 0 : z.sum();
  }

  /// From the gradient in the facets. That of the others takes in how the block follows them.
  void to_force(Vector& gradient, const Vector& facets, Eigen::Ref<Vector> force, Vector& z) const {
    for (Index k = 0; k < size(); ++k) {
      const double slope = gradient[members[k]];
      z[k] = follows() ? slope * typical[k] : 1 + slope * facets[members[k]];
      if (follows()) gradient += slope * following.col(k);
    }
    multiply(axes.transpose(), spread.array(), z, force);
  }

  double work() const { return 8 * double(size()) + 0.15 * double(axes.size() + following.size()); }

  Indices members;
  Vector typical;
  Vector spread;  ///< It stands for the axes where they are not worth their cost.
  Matrix axes, inverse_axes;
  Matrix following;  ///< A column for each member, with zeros at the members.
  Vector intercept;

 private:
  template <class Dense, class Diagonal>
  static void multiply(const Dense& dense, const Diagonal& diagonal, const VectorView& in,
                       Eigen::Ref<Vector> out) {
    if (dense.size() > 0)
      out.noalias() = dense * in;
    else
      out = diagonal * in.array();
  }

  double regression(Index k, const Vector& facets) const {
    return follows() ? intercept[k] + following.col(k).dot(facets) : 0;
  }
};

}  // namespace polyakit::detail::sampling
