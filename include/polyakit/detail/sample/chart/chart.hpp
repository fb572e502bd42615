// How a point of any bounded polytope stands for one of a simplex, and the reverse.
#pragma once

#include <polyakit/detail/sample/moves/elimination.hpp>
#include <polyakit/detail/sample/problem/sparse_rows.hpp>

namespace polyakit::detail::sampling {

/// v -> M v + offset
struct AffineMap {
  Vector operator()(const VectorView& v) const { return M * v + offset; }

  SparseRows M;
  Vector offset;
};

/// An entry that cancels is left out, so that rounding makes no row look longer than it is.
inline SparseRows product(const SparseRows& left, const SparseRows& right) {
  Vector sums = Vector::Zero(right.cols());
  Indices touched;
  return rows_from(left.rows(), right.cols(), [&](Index r, auto add) {
    for_each_term(left, r, [&](Index k, double factor) {
      for_each_term(right, k, [&](Index j, double value) {
        if (sums[j] == 0) touched.push_back(j);
        sums[j] = cancelling_difference(sums[j], -factor * value);
      });
    });
    std::sort(touched.begin(), touched.end());
    for (Index j : touched)
      if (sums[j] != 0) add(j, std::exchange(sums[j], 0));
    touched.clear();
  });
}

inline AffineMap composed(const AffineMap& outer, const AffineMap& inner) {
  return {product(outer.M, inner.M), outer(inner.offset)};
}

inline AffineMap stacked(const AffineMap& top, const AffineMap& bottom) {
  return {stacked(top.M, bottom.M), stacked(top.offset, bottom.offset)};
}

inline AffineMap chosen_rows(const AffineMap& map, const Indices& chosen) {
  return {chosen_rows(map.M, chosen), map.offset(chosen)};
}

/// Multiplies each of the first entries of a vector that is `width` long.
inline AffineMap scaling(const Vector& factors, Index width) {
  return {rows_from(factors.size(), width, [&](Index r, auto add) { add(r, factors[r]); }),
          Vector::Zero(factors.size())};
}

inline AffineMap selection(const Indices& chosen, Index width) {
  return chosen_rows(scaling(Vector::Ones(width), width), chosen);
}

struct Chart {
  AffineMap to_user, from_user;
};

}  // namespace polyakit::detail::sampling
