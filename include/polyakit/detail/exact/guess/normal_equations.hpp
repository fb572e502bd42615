// The linear system that each step of Newton's method solves on the standard form.
#pragma once

#include <optional>

#include <polyakit/detail/exact/guess/gram.hpp>
#include <polyakit/detail/exact/guess/standard_form.hpp>

namespace polyakit::detail::exact {

/// Solves M diag(D, S) M' y = r. The folded rows F go into H = inv(D) + F' inv(S) F, which is diagonal if
/// they are bounds; that leaves K inv(H) K' + S for the other rows K.
class NormalEquations {
 public:
  NormalEquations(const Frame& frame, Effort& effort) : frame_(frame), effort_(effort) {
    bool are_bounds = true;
    for (Index i = first_folded(); i < frame.W.sparse.rows(); ++i)
      are_bounds &= frame.W.sparse.row(i).nonZeros() <= 1;
    if (are_bounds) {
      gram_.emplace(frame.W, frame.unfolded, effort);
    } else {
      columns_ = split_by_length(frame.W.sparse.bottomRows(folded_count()).transpose());
      gram_.emplace(columns_, frame.cols(), effort);
    }
  }
  NormalEquations(const NormalEquations&) = delete;

  void factor(const Vector& weights) {
    assert(weights.size() == frame_.cols() + frame_.inequalities());
    const Index kept = frame_.unfolded, loose = kept - frame_.equalities;
    Vector slacks = weights.tail(folded_count());
    for_each_folded(
        [&](Index i, Index j, double value) { slacks[i] += inflation * value * value * weights[j]; });
    inverse_slacks_ = slacks.cwiseInverse();
    if (folded_count() > 0) inverse_weights_ = weights.head(frame_.cols()).cwiseInverse();
    Vector added = Vector::Zero(kept);
    added.tail(loose) = weights.segment(frame_.cols(), loose);
    if (columns_.rows() == 0) {
      diagonal_ = weights.head(frame_.cols());
      for_each_folded([&](Index i, Index j, double value) {
        diagonal_[j] /= 1 + diagonal_[j] * value * value * inverse_slacks_[i];
      });
      factor_into(outer_, (*gram_)(diagonal_), added);
      return;
    }
    factor_into(inner_, (*gram_)(inverse_slacks_), inverse_weights_);
    Effort::require_room(1.0 * sizeof(double) * kept * kept);
    Symmetric G{first_indices(kept), {}, Matrix(kept, kept)};
    for (Index i = 0; i < kept; ++i)
      G.corner.col(i) = frame_.W.times(solve_inner(frame_.W.row_sum(Vector::Unit(kept, i))), kept);
    factor_into(outer_, G, added);
  }

  Vector solve(const Vector& r) const {
    assert(outer_ && r.size() == frame_.rows());
    effort_.spend(8 * (frame_.W.entries() + frame_.cols()) + 4 * outer_->entries());
    if (folded_count() == 0) return outer_->solve(r);
    const Index kept = frame_.unfolded;
    Vector y = r, pull = Vector::Zero(frame_.cols());
    for_each_folded(
        [&](Index i, Index j, double value) { pull[j] += value * inverse_slacks_[i] * r[kept + i]; });
    y.head(kept) = outer_->solve(r.head(kept) - frame_.W.times(solve_inner(pull), kept));
    Vector sum = frame_.W.row_sum(y.head(kept));
    const Vector move = solve_inner(pull + sum);
    for_each_folded([&](Index i, Index j, double value) { y[kept + i] -= value * move[j]; });
    y.tail(folded_count()).array() *= inverse_slacks_.array();

    // That difference cancels where a slack is tiny. Refining until W' y = inv(D) move mends it.
    for_each_folded([&](Index i, Index j, double value) { sum[j] += value * y[kept + i]; });
    const Vector mend = solve_inner(move.cwiseProduct(inverse_weights_) - sum);
    for_each_folded(
        [&](Index i, Index j, double value) { y[kept + i] += value * inverse_slacks_[i] * mend[j]; });
    return y;
  }

 private:
  /// The diagonal grows by this share, lest rounding decide the directions that the matrix all but loses.
  static constexpr double inflation = 1e-14;
  /// A pivot below this share of its inflation is all rounding.
  static constexpr double least_pivot = 0.2;

  Index folded_count() const { return frame_.rows() - frame_.unfolded; }
  Index first_folded() const { return frame_.W.sparse.rows() - folded_count(); }

  template <class Visit>
  void for_each_folded(Visit visit) const {
    for (Index i = 0, first = first_folded(), count = folded_count(); i < count; ++i)
      for (SparseRows::InnerIterator entry(frame_.W.sparse, first + i); entry; ++entry)
        visit(i, entry.col(), entry.value());
  }

  void factor_into(std::optional<Cholesky>& factor, const Symmetric& G, const Vector& added) {
    const Vector diagonal = G.diagonal() + added;
    factor.emplace(G, added + inflation * diagonal, least_pivot * inflation * diagonal, effort_);
  }

  Vector solve_inner(const Vector& v) const {
    if (!inner_) return diagonal_.cwiseProduct(v);
    effort_.spend(4 * (inner_->entries() + frame_.W.entries()));
    return inner_->solve(v);
  }

  const Frame& frame_;
  Effort& effort_;
  MixedRows columns_;  ///< F', unless all folded rows are bounds.
  std::optional<Gram> gram_;
  Vector inverse_weights_, inverse_slacks_, diagonal_;
  std::optional<Cholesky> inner_, outer_;
};

}  // namespace polyakit::detail::exact
