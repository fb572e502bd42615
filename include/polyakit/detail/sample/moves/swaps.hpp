// Finds short moves with entries of 1 and -1, such as the 2 x 2 x 2 moves of a table with known margins.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/projection/projector.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

/// A move grows by the entry that brings it nearest to keeping the equalities. That distance depends on the
/// set alone, and not on the order of the cells or on which margins stand for the rest.
class SwapSearch {
 public:
  /// It needs a number for each pair of weights.
  static constexpr Index most_weights = 4096;

  SwapSearch(const StandardForm& whole, const Vector& spread, const Interrupt& interrupt)
      : form_(whole.keeping({})),
        spread_(spread),
        interrupt_(interrupt),
        rows_(form_.all_rows()),
        projector_(form_, Vector::Ones(form_.size()), interrupt),
        overlaps_(form_.size()) {}

  /// About `wanted` moves, or none if the problem has few.
  std::vector<Terms> find(Index wanted) {
    // A move is as short as its smallest cells allow, so it is the best of several through one cell.
    constexpr int tries = 6;
    constexpr Index most_early_misses = 8;
    std::vector<Terms> moves;
    for (Index k = 0; k < wanted && k < most_early_misses + 2 * Index(moves.size()); ++k) {
      poll(interrupt_);
      Terms best;
      for (int t = 0; t < tries; ++t)
        if (Terms move = grow(k % form_.size()); stiffness(move) < stiffness(best)) best = std::move(move);
      if (!best.empty()) moves.push_back(std::move(best));
    }
    return moves;
  }

  /// Whether every move that keeps the equalities is a combination of these.
  bool spans(const std::vector<Terms>& moves) const {
    constexpr double least_root_pivot = 1e-3;  // The entries are small integers, and rounding leaves 1e-6.
    if (Index(moves.size()) < form_.dimension()) return false;
    Matrix gram = rows_.transpose() * rows_;
    for (const Terms& move : moves)
      for (const auto& [i, first] : move)
        for (const auto& [j, second] : move) gram(i, j) += first * second;
    const Eigen::LLT<Eigen::Ref<Matrix>> factor(gram);
    return factor.info() == Eigen::Success && gram.diagonal().minCoeff() > least_root_pivot;
  }

 private:
  double stiffness(const Terms& move) const {
    double sum = move.empty() ? infinity : 0;
    for (const auto& term : move) sum += 1 / (spread_[term.first] * spread_[term.first]);
    return sum;
  }

  /// The part of unit vector i that lies in the span of the rows.
  const Eigen::ArrayXf& overlap(Index i) {
    if (overlaps_[i].size() == 0) {
      Vector kept = Vector::Unit(form_.size(), i);
      Projector::Workspace work(form_);
      projector_.project(kept, work);
      overlaps_[i] = (Vector::Unit(form_.size(), i) - kept).cast<float>();
    }
    return overlaps_[i];
  }

  /// A move through `first`, or nothing.
  Terms grow(Index first) {
    constexpr std::size_t most_entries = 16;
    constexpr float near_tie = 0.97F;
    Terms move;
    Vector residual = Vector::Zero(rows_.rows());
    Eigen::ArrayXf error = Eigen::ArrayXf::Zero(form_.size()), gain;
    Indices ties{first};
    while (move.size() < most_entries && !ties.empty()) {
      const Index i = ties[uniform_index(rng_, Index(ties.size()))];
      const float sign = error[i] > 0 ? -1 : 1;
      move.emplace_back(i, sign);
      residual += double(sign) * rows_.col(i);
      if (residual.isZero(0)) return move;
      error += sign * overlap(i);
      gain = error.abs();
      for (const auto& term : move) gain[term.first] = 0;
      const float enough = near_tie * gain.maxCoeff();
      ties.clear();
      for (Index j = 0; j < gain.size(); ++j)
        if (gain[j] > enough) ties.push_back(j);
    }
    return {};
  }

  const StandardForm form_;
  const Vector& spread_;
  const Interrupt& interrupt_;
  const SparseColumns rows_;
  const Projector projector_;
  std::vector<Eigen::ArrayXf> overlaps_;
  Engine rng_;  ///< A fixed seed: the moves depend on the problem alone.
};

}  // namespace polyakit::detail::sampling
