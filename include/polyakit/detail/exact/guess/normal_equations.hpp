// The linear system that each step of Newton's method solves on the standard form.
#pragma once

#include <optional>

#include <polyakit/detail/exact/guess/gram.hpp>
#include <polyakit/detail/exact/guess/standard_form.hpp>

namespace polyakit::detail::exact {

/// Solves M diag(D, S) M' y = r, where D weighs the variables and S the slacks. Short inequalities F can be
/// too many for one matrix, so they are folded: eliminated first, into H = inv(D) + F' inv(S) F, which is
/// diagonal if they are bounds; that leaves K inv(H) K' + S for the other rows K.
template <class Real>
class NormalEquationsOf {
 public:
  using Values = VectorOf<Real>;

  NormalEquationsOf(const ScaledSystem& scaled, Budget& budget) : scaled_(scaled), budget_(budget) {
    bool are_bounds = true;
    for (Index i = first_folded(); i < scaled.W.sparse.rows(); ++i)
      are_bounds &= scaled.W.sparse.row(i).nonZeros() <= 1;
    if (are_bounds) {
      gram_.emplace(scaled.W, scaled.unfolded, budget);
    } else {
      columns_ = split_by_length(scaled.W.sparse.bottomRows(folded_count()).transpose());
      gram_.emplace(columns_, scaled.cols(), budget);
    }
  }
  NormalEquationsOf(const NormalEquationsOf&) = delete;

  void factor(const Values& weights) {
    assert(weights.size() == scaled_.cols() + scaled_.inequalities());
    const Index kept = scaled_.unfolded, loose = kept - scaled_.equalities;
    Values slacks = weights.tail(folded_count());
    if (scaled_.in_simplex)
      for_each_folded(
          [&](Index i, Index j, double value) { slacks[i] += inflation * value * value * weights[j]; });
    inverse_slacks_ = slacks.cwiseInverse();
    if (folded_count() > 0) inverse_weights_ = weights.head(scaled_.cols()).cwiseInverse();
    Values added = Values::Zero(kept);
    added.tail(loose) = weights.segment(scaled_.cols(), loose);
    if (columns_.rows() == 0) {
      diagonal_ = weights.head(scaled_.cols());
      for_each_folded([&](Index i, Index j, double value) {
        diagonal_[j] /= 1 + diagonal_[j] * value * value * inverse_slacks_[i];
      });
      factor_into(outer_, (*gram_)(diagonal_), added);
      return;
    }
    factor_into(inner_, (*gram_)(inverse_slacks_), inverse_weights_);
    Budget::require_room(1.0 * sizeof(Real) * kept * kept);
    SymmetricOf<Real> G{first_indices(kept), {}, MatrixOf<Real>(kept, kept)};
    for (Index i = 0; i < kept; ++i)
      G.corner.col(i) = scaled_.W.template times<Real>(
          solve_inner(scaled_.W.template row_sum<Real>(Values::Unit(kept, i))), kept);
    factor_into(outer_, G, added);
  }

  Values solve(const Values& r) const {
    assert(outer_ && r.size() == scaled_.rows());
    budget_.spend(8 * (scaled_.W.entries() + scaled_.cols()) + 4 * outer_->entries());
    if (folded_count() == 0) return outer_->solve(r);
    const Index kept = scaled_.unfolded;
    Values y = r, pull = Values::Zero(scaled_.cols());
    for_each_folded(
        [&](Index i, Index j, double value) { pull[j] += value * inverse_slacks_[i] * r[kept + i]; });
    y.head(kept) = outer_->solve(r.head(kept) - scaled_.W.template times<Real>(solve_inner(pull), kept));
    Values sum = scaled_.W.template row_sum<Real>(y.head(kept));
    const Values move = solve_inner(pull + sum);
    for_each_folded([&](Index i, Index j, double value) { y[kept + i] -= value * move[j]; });
    y.tail(folded_count()).array() *= inverse_slacks_.array();

    // That difference cancels where a slack is tiny. Refining until W' y = inv(D) move mends it.
    for_each_folded([&](Index i, Index j, double value) { sum[j] += value * y[kept + i]; });
    const Values mend = solve_inner(move.cwiseProduct(inverse_weights_) - sum);
    for_each_folded(
        [&](Index i, Index j, double value) { y[kept + i] += value * inverse_slacks_[i] * mend[j]; });
    return y;
  }

  /// The x and y with W x - S y = r and inv(D) x + W' y = q. It serves free variables, whose D is huge.
  std::pair<Values, Values> solve(const Values& r, Values q) const {
    budget_.spend(8 * (scaled_.W.entries() + scaled_.cols()) + 4 * outer_->entries());
    const Index kept = scaled_.unfolded;
    Values y = -r;
    for_each_folded(
        [&](Index i, Index j, double value) { q[j] += value * inverse_slacks_[i] * r[kept + i]; });
    y.head(kept) = outer_->solve(scaled_.W.template times<Real>(solve_inner(q), kept) - r.head(kept));
    Values x = solve_inner(q - scaled_.W.template row_sum<Real>(y.head(kept)));
    for_each_folded([&](Index i, Index j, double value) { y[kept + i] += value * x[j]; });
    y.tail(folded_count()).array() *= inverse_slacks_.array();
    return {std::move(x), std::move(y)};
  }

 private:
  /// The diagonal grows by this share, lest rounding decide the directions that the matrix all but loses.
  static constexpr double inflation = std::is_same_v<Real, double> ? 1e-14 : 1e-29;
  /// A pivot below this share of its inflation is all rounding.
  static constexpr double least_pivot = 0.2;

  Index folded_count() const { return scaled_.rows() - scaled_.unfolded; }
  Index first_folded() const { return scaled_.W.sparse.rows() - folded_count(); }

  template <class Visit>
  void for_each_folded(Visit visit) const {
    for (Index i = 0, first = first_folded(), count = folded_count(); i < count; ++i)
      for (SparseRows::InnerIterator entry(scaled_.W.sparse, first + i); entry; ++entry)
        visit(i, entry.col(), entry.value());
  }

  void factor_into(std::optional<CholeskyOf<Real>>& factor, const SymmetricOf<Real>& G, const Values& added) {
    const Values diagonal = G.diagonal() + added;
    factor.emplace(G, added + Real(inflation) * diagonal, Real(least_pivot * inflation) * diagonal, budget_);
  }

  Values solve_inner(const Values& v) const {
    if (!inner_) return diagonal_.cwiseProduct(v);
    budget_.spend(4 * (inner_->entries() + scaled_.W.entries()));
    return inner_->solve(v);
  }

  const ScaledSystem& scaled_;
  Budget& budget_;
  MixedRows columns_;  ///< F', unless all folded rows are bounds.
  std::optional<GramOf<Real>> gram_;
  Values inverse_weights_, inverse_slacks_, diagonal_;
  std::optional<CholeskyOf<Real>> inner_, outer_;
};

using NormalEquations = NormalEquationsOf<double>;

}  // namespace polyakit::detail::exact
