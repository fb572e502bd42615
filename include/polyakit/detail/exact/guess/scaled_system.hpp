// Rows in doubles, scaled and restricted to the live columns: what floating point makes its guesses on.
#pragma once

#include <polyakit/detail/exact/guess/mixed_rows.hpp>
#include <polyakit/detail/exact/workspace.hpp>

namespace polyakit::detail::exact {

/// W p = rhs in the first `equalities` rows, and W p <= rhs in the rest.
struct ScaledSystem {
  Indices ids;  ///< The number of each among the workspace's rows.
  Index equalities = 0;
  bool in_simplex = true;
  Index unfolded = 0;  ///< The rows from here on are folded: see NormalEquations.
  MixedRows W;
  Vector rhs;
  Vector factors;    ///< The powers of two by which the rows were multiplied.
  Vector norms;      ///< Euclidean.
  Vector largest;    ///< The largest absolute coefficient.
  Vector tolerance;  ///< The float rule's allowance on each entry.
  Vector rounding;   ///< The error in each entry, beyond one proportional to it.

  ScaledSystem(Workspace& work, const Live& live, const System& system)
      : ids(system.equalities), equalities(static_cast<Index>(ids.size())), in_simplex(work.in_simplex) {
    assert(live.count() > 0);
    Indices folded;
    const Index longest = longest_to_fold(work, live, system);
    for (const Index id : system.inequalities)
      (static_cast<Index>(work.rows[id].values.size()) <= longest ? folded : ids).push_back(id);
    unfolded = rows();
    ids.insert(ids.end(), folded.begin(), folded.end());

    std::vector<CoefficientRange> ranges;
    std::size_t short_entries = 0;
    for (Index i = 0; i < rows(); ++i) {
      ranges.push_back(coefficient_range(work.rows[ids[i]], live));
      const bool is_long = i < unfolded && MixedRows::is_long(ranges[i].nonzeros, live.count());
      (is_long ? W.dense_rows : W.sparse_rows).push_back(i);
      if (!is_long) short_entries += ranges[i].nonzeros;
      work.budget.spend(4.0 * work.rows[ids[i]].values.size());
    }
    W.dense.resize(static_cast<Index>(W.dense_rows.size()), live.count());
    W.sparse.resize(static_cast<Index>(W.sparse_rows.size()), live.count());
    W.sparse.reserve(checked_entries(short_entries));
    for (Vector* vector : {&rhs, &factors, &norms, &largest, &tolerance, &rounding}) vector->resize(rows());
    for (Index k = 0; k < W.dense.rows(); ++k) fill_long(work, live, k, ranges[W.dense_rows[k]]);
    for (Index k = 0; k < W.sparse.rows(); ++k) fill_short(work, live, k, ranges[W.sparse_rows[k]]);
    W.sparse.finalize();
  }

  Index rows() const { return static_cast<Index>(ids.size()); }
  Index cols() const { return W.cols(); }
  Index inequalities() const { return rows() - equalities; }

  /// Multipliers of the workspace's rows, from those of the scaled rows.
  Terms multipliers(const Vector& y) const {
    Terms terms;
    for (Index i = 0; i < y.size(); ++i)
      if (const double value = y[i] * factors[i]; value != 0 && std::isfinite(value))
        terms.push_back({ids[i], value});
    return terms;
  }

 private:
  /// Bounds are always folded. Longer inequalities are when they meet in so many columns that
  /// the products of the rows would cost far more than those of the columns.
  static Index longest_to_fold(const Workspace& work, const Live& live, const System& system) {
    constexpr Index least_worth_folding = 200;
    constexpr double least_saving = 3;
    const auto longest = static_cast<Index>(system.inequalities.size() / 2);
    if (longest < least_worth_folding) return 1;
    Vector counts = Vector::Zero(live.count());
    double by_columns = 1.0 * system.equalities.size() * live.count();
    for (const Index id : system.inequalities) {
      const auto length = static_cast<Index>(work.rows[id].values.size());
      by_columns += length <= longest ? length * length : live.count();
      if (length <= longest) live.for_each(work.rows[id], [&](Index j, double) { ++counts[j]; });
    }
    return counts.squaredNorm() > least_saving * by_columns ? longest : 1;
  }

  /// Sets the entries for row i of the vectors above, once `shift` times sum(p) = 1 is taken from it, and
  /// returns its factor.
  double scale_row(Workspace& work, Index i, const CoefficientRange& range, double shift) {
    const Row& row = work.rows[ids[i]];
    const double spread = std::max(range.greatest - shift, shift - range.least),
                 scale = std::max(spread, std::abs(row.rhs - shift));
    factors[i] = scale > least_row_scale ? std::ldexp(1.0, -std::ilogb(scale)) : 1;
    largest[i] = spread * factors[i];
    rhs[i] = (row.rhs - shift) * factors[i];
    tolerance[i] = row.tolerance * factors[i];
    rounding[i] = (row.rationals.empty() ? 0 : shift_error * std::abs(shift) * factors[i]) +
                  entry_underflow * factors[i];
    work.budget.spend(4.0 * row.values.size());
    return factors[i];
  }

  void fill_long(Workspace& work, const Live& live, Index k, const CoefficientRange& range) {
    const Index i = W.dense_rows[k];
    const Row& row = work.rows[ids[i]];
    const double shift = in_simplex && ids[i] != 0 && 2 * range.nonzeros > live.count() ? row.rhs : 0;
    const double factor = scale_row(work, i, range, shift);
    double* const entries = &W.dense(k, 0);
    if (range.nonzeros < live.count()) W.dense.row(k).setConstant(-shift * factor);
    live.for_each(row, [&](Index j, double value) { entries[j] = (value - shift) * factor; });
    norms[i] = W.dense.row(k).norm();
  }

  void fill_short(Workspace& work, const Live& live, Index k, const CoefficientRange& range) {
    const Index i = W.sparse_rows[k];
    const double factor = scale_row(work, i, range, 0);
    double squares = 0;
    W.sparse.startVec(k);
    live.for_each(work.rows[ids[i]], [&](Index j, double value) {
      const double entry = value * factor;
      W.sparse.insertBack(k, j) = entry;
      squares += entry * entry;
    });
    norms[i] = std::sqrt(squares);
  }
};

}  // namespace polyakit::detail::exact
