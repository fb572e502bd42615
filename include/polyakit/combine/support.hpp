// The limits that the draws show each column to have.
#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include <polyakit/combine/hull.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

inline Matrix rows_at(const MatrixView& rows, const Indices& places) {
  Matrix kept(places.size(), rows.cols());
  for (Index j = 0; j < kept.cols(); ++j)
    for (Index t = 0; t < kept.rows(); ++t) kept(t, j) = rows(places[t], j);
  return kept;
}

inline Matrix columns_at(const Matrix& rows, const Indices& places) {
  Matrix kept(rows.rows(), places.size());
  for (Index j = 0; j < kept.cols(); ++j) kept.col(j) = rows.col(places[j]);
  return kept;
}

inline Matrix rows_where(const Matrix& rows, const Mask& mask) {
  Indices places;
  for (Index t = 0; t < mask.size(); ++t)
    if (mask[t]) places.push_back(t);
  return rows_at(rows, places);
}

inline Array logistic(const Array& log_odds) { return (1 + (-log_odds).min(600.0).exp()).inverse(); }

inline double quantile(Array values, double level) {
  const auto place = values.begin() + std::lround(level * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// Where each column lies strictly between two limits.
struct Box {
  Array lower, upper;

  Mask contains(const Matrix& x) const {
    Array margin = Array::Ones(x.rows());
    for (Index j = 0; j < x.cols(); ++j)
      margin = margin.min(x.col(j).array() - lower[j]).min(upper[j] - x.col(j).array());
    return margin > 0;
  }
};

/// A limit that is known exactly, so that the density may go as a power of the distance to it.
struct Bound {
  Index column;
  double at;
  bool is_lower;
  bool is_near;  ///< Within three standard deviations of some shard's mean.
};

/// Zero bounds a column of one sign, and -1 and 1 bound a column that comes near them and never passes.
/// Elsewhere, draws that crowd against their extreme show a wall there.
struct Support {
  Box box;
  std::vector<Bound> bounds;
  bool has_wall = false;

  Support(const std::vector<Matrix>& draws, const Hull& hull)
      : box{Array::Constant(hull.spread.size(), -infinity), Array::Constant(hull.spread.size(), infinity)} {
    for (Index j = 0; j < hull.spread.size(); ++j) {
      if (hull.spread[j] == 0) continue;
      box.lower[j] = limit(draws, j, 1);
      box.upper[j] = -limit(draws, j, -1);
    }
  }

 private:
  /// The lower limit of `sign` times column j.
  double limit(const std::vector<Matrix>& draws, Index j, double sign) {
    constexpr std::size_t crowd = 20;
    std::set<double> lowest;
    double reach = infinity, narrowest = infinity, cutoff = infinity;
    for (const Matrix& shard : draws) {
      const Array values = sign * shard.col(j);
      const double mean = values.mean(), spread = std::sqrt((values - mean).square().mean());
      reach = std::min(reach, mean - 3 * spread);
      narrowest = std::min(narrowest, spread);
      for (const double value : values) {
        if (value >= cutoff) continue;
        lowest.insert(value);
        if (lowest.size() > crowd) lowest.erase(cutoff = *lowest.rbegin());
      }
    }
    const double least = *lowest.begin(), span = *lowest.rbegin() - least;
    const bool crowded = lowest.size() == crowd && span < 0.05 * narrowest;
    for (const double at : {1.0, 0.0, -1.0}) {
      if (least < at || (at != 0 && reach > at)) continue;
      if (crowded && least - at > std::max(3 * span, 1e-3 * narrowest)) break;
      bounds.push_back({j, sign * at, sign > 0, reach < at});
      return at;
    }
    has_wall |= crowded;
    return crowded ? least - span / crowd : -infinity;
  }
};

}  // namespace polyakit::detail::combining
