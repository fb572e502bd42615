// The shards' fitted log densities, and the functions of a draw from which they are built.
#pragma once

#include <polyakit/detail/combine/problem.hpp>

namespace polyakit::detail::combining {

/// Products of factors, which are the whitened coordinates z, the log distances to the bounds, and the
/// standardised columns. They come in tiers: 1, z and the logs; the quadratics in z; then each degree.
class Features {
 public:
  Indices tiers;  ///< The number of features at the end of each.

  /// A degree that would pass the `budget` gives only its pure powers. `problem` must outlive this object.
  Features(const Problem& problem, Index budget) : problem_(&problem), terms_(1) {
    constexpr Index most_rank = 60, highest_degree = 6;
    const Index r = problem.hull.rank();
    for (Index i = 0; i < factor_of(0); ++i) terms_.push_back({i});
    tiers.push_back(size());
    if (r > most_rank) return;
    for (Index i = 0; i < r; ++i)
      for (Index j = i; j < r; ++j) terms_.push_back({i, j});
    tiers.push_back(size());
    std::vector<Indices> monomials{{}};
    for (Index degree = 1; degree <= highest_degree; ++degree) {
      std::vector<Indices> longer;
      for (const Indices& monomial : monomials)
        for (const Index j : problem.hull.free)
          if (monomial.empty() || factor_of(j) >= monomial.back()) {
            longer.push_back(monomial);
            longer.back().push_back(factor_of(j));
          }
      monomials = std::move(longer);
      if (degree < 3) continue;
      // Of the cubics, those with a square in them make funnels and bananas.
      const bool fits = size() + static_cast<Index>(monomials.size()) <= budget,
                 squares_fit = degree == 3 && size() + r * r <= budget;
      for (const Indices& term : monomials)
        if (fits || (degree <= 4 && term.front() == term.back()) ||
            (squares_fit && (term[0] == term[1] || term[1] == term[2])))
          terms_.push_back(term);
      if (size() > tiers.back()) tiers.push_back(size());
      if (!fits && degree >= 4) return;
    }
  }

  Index size() const { return static_cast<Index>(terms_.size()); }
  bool is_log(Index k) const { return k > problem_->hull.rank() && k < tiers[0]; }

  Features subset(const Indices& kept) const {
    Features result = *this;
    result.terms_.clear();
    for (const Index k : kept) result.terms_.push_back(terms_[k]);
    return result;
  }

  /// A column for each feature and a row for each point.
  Matrix operator()(const MatrixView& x) const {
    const Hull& hull = problem_->hull;
    Matrix factors(x.rows(), factor_of(x.cols())), values = Matrix::Ones(x.rows(), size());
    factors.leftCols(hull.rank()) = hull.z(x);
    Index next = hull.rank();
    for (const Bound& bound : problem_->support)
      factors.col(next++) = (bound.distances(x) / bound.distances(hull.centre)[0]).max(tiny).log();
    for (const Index j : hull.free)
      factors.col(factor_of(j)) = (x.col(j).array() - hull.centre[j]) * (1 / hull.spread[j]);
    for (Index k = 0; k < size(); ++k)
      for (const Index factor : terms_[k]) values.col(k).array() *= factors.col(factor).array();
    return values;
  }

 private:
  Index factor_of(Index column) const {
    return problem_->hull.rank() + static_cast<Index>(problem_->support.size()) + column;
  }

  const Problem* problem_;
  std::vector<Indices> terms_;
};

/// Polynomials invent modes away from the draws. A capped one may not pass the height of its shard's mode,
/// and must be low, and falling, at points that are remote from the shard's draws.
enum class Extrapolation { capped, trusted };

/// The sum of the fitted log densities of `count` shards from `begin`. `problem` must outlive it.
inline LogDensity surrogate(const Problem& problem, const Features& features, const Matrix& coefficients,
                            Extrapolation extrapolation, Index begin, Index count) {
  assert(coefficients.rows() == features.size() && begin + count <= coefficients.cols());
  constexpr Index sample = 2000;
  const bool is_capped = extrapolation == Extrapolation::capped;
  Array remote = Array::Zero(count), low = remote, top = remote;
  for (Index k = 0; k < count && is_capped; ++k) {
    const Matrix draws = problem.shards.subsample(begin + k, sample);
    const Array log_densities = times(features(draws), coefficients.col(begin + k));
    remote[k] = quantile(problem.gaussians.parts[begin + k].distances(problem.hull.z(draws)),
                         tolerance::remote_quantile);
    low[k] = quantile(log_densities, tolerance::low_quantile);
    top[k] = std::max(
        log_densities.maxCoeff(),
        log_densities.mean() + tolerance::peak_per_dimension * static_cast<double>(problem.hull.rank()));
  }
  return [=, &problem](const Matrix& x) {
    constexpr Index tile = 256;
    Vector total(x.rows());
    for (Index first = 0; first < x.rows(); first += tile) {
      poll(problem.shards.options().interrupt);
      const Index rows = std::min(tile, x.rows() - first);
      Matrix log_densities =
          times(features(x.middleRows(first, rows)), coefficients.middleCols(begin, count));
      const Matrix z = problem.hull.z(x.middleRows(first, rows));
      for (Index k = 0; k < count && is_capped; ++k) {
        const Array remoteness = problem.gaussians.parts[begin + k].distances(z) / remote[k];
        log_densities.col(k) =
            log_densities.col(k).array().min((remoteness > 1).select(low[k] - 2 * remoteness.log(), top[k]));
      }
      total.segment(first, rows) = log_densities.rowwise().sum();
    }
    return total;
  };
}

}  // namespace polyakit::detail::combining
