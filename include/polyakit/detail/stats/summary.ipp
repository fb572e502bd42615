// The body of stats/summary.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include <polyakit/detail/parallel.hpp>
#include <polyakit/detail/stats/ranks.hpp>
#include <polyakit/stats/summary.hpp>

namespace polyakit {
namespace detail {

/// Summarises one quantity at a time, and keeps its buffers between them.
class Summarizer {
 public:
  Summarizer(Index length, Index chains, const NormalScores& scores)
      : halves_(length / 2, 2 * chains), scores_(scores) {}

  /// One column of `draws` is a chain.
  void describe(const Eigen::Map<const Matrix>& draws, const VectorView& levels, Quantity quantity,
                Summary& summary, Index row) {
    const Eigen::Map<const Vector> all(draws.data(), draws.size());
    if (!std::isfinite((all * 0).sum())) return;
    sort_with_positions(all, sorted_);
    const double low = sorted_.front().value, high = sorted_.back().value;
    const double count = static_cast<double>(all.size());
    for (Index q = 0; q < levels.size(); ++q) summary.quantiles(row, q) = sorted_quantile(sorted_, levels[q]);
    const double unit = std::max(high - low, std::numeric_limits<double>::min());
    const double mean = low + (all.array() - low).mean();
    summary.mean[row] = mean;
    summary.sd[row] = unit * std::sqrt(((all.array() - mean) * (1 / unit)).square().sum() / (count - 1));
    const Index half = halves_.rows();
    if (half < shortest_chain) return;

    // Rounding says nothing of mixing. A fixed quantity may gather it up to the accuracy of the rows.
    constexpr double rounding = 1e-11, most_growth = 1e4;
    const double noise = quantity.noise + rounding * std::abs(mean);
    if (!quantity.is_fixed && high - low <= noise) return;
    if (quantity.is_fixed && high - low <= noise + most_growth * quantity.noise) {
      summary.mcse[row] = 0;
      summary.ess[row] = count;
      summary.r_hat[row] = 1;
      return;
    }
    for (Index c = 0; c < draws.cols(); ++c) {
      halves_.col(2 * c) = draws.col(c).head(half);
      halves_.col(2 * c + 1) = draws.col(c).tail(half);
    }
    summary.mcse[row] = summary.sd[row] / std::sqrt(effective_sample_size(halves_));
    if (halves_.size() < all.size())  // The middle draws were left out.
      sort_with_positions(Eigen::Map<const Vector>(halves_.data(), halves_.size()), sorted_);
    merge_rounding(sorted_, quantity.noise);
    scores_.assign(sorted_, halves_.data());
    summary.ess[row] = effective_sample_size(halves_);
    const double bulk = potential_scale_reduction(halves_);
    fold(sorted_);
    scores_.assign(sorted_, halves_.data());
    summary.r_hat[row] = std::fmax(bulk, potential_scale_reduction(halves_));
  }

 private:
  Matrix halves_;
  std::vector<Ranked> sorted_;
  const NormalScores& scores_;
};

}  // namespace detail

POLYAKIT_INLINE Summary summarize(const RowMatrixView& draws, Index chains, const VectorView& levels,
                                  Index threads, const Interrupt& interrupt,
                                  const std::vector<Quantity>& quantities) {
  detail::require(quantities.empty() || Index(quantities.size()) == draws.cols(),
                  "quantities must have an entry for each column");
  detail::require(chains > 0 && draws.rows() % chains == 0, "chains must divide the number of draws");
  detail::require((levels.array() >= 0 && levels.array() <= 1).all(), "quantile levels must be from 0 to 1");
  const Index length = draws.rows() / chains, columns = draws.cols();
  const Vector unknown = Vector::Constant(columns, detail::not_a_number);
  Summary summary{unknown, unknown, unknown.replicate(1, levels.size()), unknown, unknown, unknown};
  if (length == 0) return summary;

  constexpr Index cache_line = 8;
  const detail::NormalScores scores(length / 2 * 2 * chains);
  const auto describe_block = [&](Index block, const Interrupt& check) {
    const Index first = block * cache_line, width = std::min(cache_line, columns - first);
    Matrix gathered(draws.rows(), width);
    for (Index i = 0; i < draws.rows(); ++i) gathered.row(i) = draws.row(i).segment(first, width);
    detail::Summarizer summarizer(length, chains, scores);
    for (Index j = 0; j < width; ++j) {
      check();
      summarizer.describe({gathered.col(j).data(), length, chains}, levels,
                          quantities.empty() ? Quantity() : quantities[first + j], summary, first + j);
    }
  };
  detail::parallel_for((columns + cache_line - 1) / cache_line, threads, interrupt, describe_block);
  return summary;
}

}  // namespace polyakit
