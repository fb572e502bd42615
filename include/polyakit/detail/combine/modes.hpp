// Splits a set of draws into its modes, so that the importance sampler can start at each.
#pragma once

#include <polyakit/detail/combine/hull.hpp>
#include <polyakit/detail/combine/statistics.hpp>

namespace polyakit::detail::combining {

/// A place where `values` are far sparser than somewhere on each side. Density is judged by the widths of
/// runs of `run` distinct values.
inline std::optional<double> find_valley(Array values, Index run) {
  double deepest = tolerance::least_valley_depth;
  std::sort(values.begin(), values.end());
  const Index runs = (std::unique(values.begin(), values.end()) - values.begin() - 1) / run;
  Array widths(runs);
  for (Index i = 0; i < runs; ++i) widths[i] = values[(i + 1) * run] - values[i * run];
  std::optional<double> valley;
  for (Index i = 1; i + 1 < runs; ++i) {
    const double depth =
        widths[i] / std::max(widths.head(i).minCoeff(), widths.tail(runs - i - 1).minCoeff());
    if (depth <= deepest) continue;
    deepest = depth;
    valley = values[i * run] + widths[i] / 2;
  }
  return valley;
}

/// Cuts draws into pieces at the valleys of their columns, given or whitened. It stops early if there are
/// over `most` pieces. The first few cuts may also halve a flat top, since the product deepens a valley too
/// shallow to see.
inline std::vector<Matrix> split_by_mode(const Hull& hull, const Matrix& draws, std::size_t most) {
  constexpr Index run = 40, fewest_to_halve = 10 * run;
  constexpr std::size_t most_halved = 4;
  constexpr double flat = 2.2;  // Kurtosis less squared skewness: 3 if Gaussian, and 1.8 if uniform.
  std::vector<Matrix> pieces{draws};
  for (std::size_t next = 0; next < pieces.size() && pieces.size() <= most;) {
    const Matrix piece = pieces[next];
    Matrix views(piece.rows(), hull.varying().size() + hull.free.size());
    views << columns_at(piece, hull.varying()), hull.z(piece);
    Mask is_above;
    for (Index j = 0; j < views.cols() && is_above.size() == 0; ++j)
      if (const auto valley = find_valley(views.col(j), run)) is_above = views.col(j).array() > *valley;
    for (Index j = 0; j < views.cols() && is_above.size() == 0 && pieces.size() < most_halved; ++j)
      if (const auto shape = skewness_and_kurtosis(views.col(j));
          shape[1] - shape[0] * shape[0] < flat && piece.rows() > fewest_to_halve)
        is_above = views.col(j).array() > views.col(j).mean();
    if (is_above.size() == 0) {
      ++next;
    } else {
      pieces[next] = rows_at(piece, places_of(is_above));
      pieces.push_back(rows_at(piece, places_of(!is_above)));
    }
  }
  return pieces;
}

}  // namespace polyakit::detail::combining
