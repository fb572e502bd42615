// The limits that the draws show each column to have.
#pragma once

#include <set>

#include <polyakit/detail/combine/statistics.hpp>

namespace polyakit::detail::combining {

/// A limit of a column, near which the density may go as a power of the distance.
struct Bound {
  Index column;
  double sign;   ///< 1 for a lower bound, and -1 for an upper one.
  double at;     ///< Where it is likely to be.
  double reach;  ///< The furthest that the column is known to go.
  bool is_sure;  ///< Whether the draws crowd against it. Otherwise the column may only have a short tail.

  Array distances(const MatrixView& x) const { return sign * (x.col(column).array() - at); }
  Mask allows(const Matrix& x) const { return sign * (x.col(column).array() - reach) > 0; }
};

using Support = std::vector<Bound>;

inline Mask within(const Support& support, const Matrix& x) {
  Mask mask = Mask::Ones(x.rows());
  for (const Bound& bound : support) mask = mask && bound.allows(x);
  return mask;
}

/// Zero bounds a column of one sign. Any other bound is estimated from a tail that stops short, so that no
/// unit is special.
inline std::optional<Bound> find_bound(const std::vector<Matrix>& draws, Index j, double sign) {
  std::set<double> lowest;
  double expected = infinity, narrowest = infinity;
  for (const Matrix& shard : draws) {
    const Array values = sign * shard.col(j);
    const double spread = standard_deviation(values);
    expected = std::min(expected, values.mean() - tolerance::gaussian_tail * spread);
    narrowest = std::min(narrowest, spread);
    for (const double value : values) {
      if (lowest.size() < tolerance::crowd || value < *lowest.rbegin()) lowest.insert(value);
      if (lowest.size() > tolerance::crowd) lowest.erase(*lowest.rbegin());
    }
  }
  const double least = *lowest.begin(), span = *lowest.rbegin() - least;
  const bool is_crowded = lowest.size() == tolerance::crowd && span < tolerance::crowded_span * narrowest;
  const bool has_wall_before_zero = is_crowded && least > std::max(tolerance::spans_from_zero * span,
                                                                   tolerance::spreads_from_zero * narrowest);
  if (least >= 0 && !has_wall_before_zero) return Bound{j, sign, 0, 0, is_crowded || expected < 0};
  if (!is_crowded && least < expected) return {};
  // About how far a gamma law's least draw is from its bound, for shapes from 1 to 10.
  const double gap = span / tolerance::crowd + 3 * span * std::min(span / narrowest, 1.0);
  return Bound{j, sign, sign * (least - gap), sign * least, is_crowded};
}

}  // namespace polyakit::detail::combining
