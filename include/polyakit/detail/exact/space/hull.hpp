// What the equalities say about free variables: which rows are independent, and which variables are fixed.
#pragma once

#include <polyakit/detail/exact/space/dense_proofs.hpp>
#include <polyakit/detail/exact/space/sparse_elimination.hpp>

namespace polyakit::detail::exact {

inline constexpr const char* too_dependent = "the equalities are too nearly dependent to tell apart";

/// The sum of the sizes of a row's terms at x, its right-hand side included.
inline double size_at(const Row& row, const VectorView& x) {
  double size = std::abs(row.rhs);
  row.for_each([&](Index j, double value) { size += std::abs(value * x[j]); });
  return size;
}

/// How fast a row rises along a direction, as a share of the sizes of its terms.
inline double relative_rate(const Row& row, const Vector& direction) {
  double along = 0, size = entry_underflow;
  row.for_each([&](Index j, double value) {
    along += value * direction[j];
    size += std::abs(value * direction[j]);
  });
  return along / size;
}

/// Row `id` on the `varying` variables, with the others at their `values`.
inline Equation equation_of(Workspace& work, Index id, const Live& varying, const TrackedVector& values) {
  const Row& row = work.rows[id];
  Equation equation{{}, Tracked::entry(row, id, Row::rhs_index, row.rhs)};
  row.for_each([&](Index j, double value) {
    if (varying.place[j] >= 0)
      equation.cells.push_back({j, Tracked::entry(row, id, j, value)});
    else if (!values[j].is_zero())
      equation.rhs = equation.rhs - Tracked::entry(row, id, j, value) * values[j];
    work.budget.spend(equation.rhs.cost());
  });
  return equation;
}

inline SparseElimination eliminate(Workspace& work, const Indices& ids, const Live& varying,
                                   const TrackedVector& values, const Vector& sizes,
                                   const Vector& weights = {}) {
  std::vector<Equation> equations;
  for (const Index id : ids) equations.push_back(equation_of(work, id, varying, values));
  return {std::move(equations), sizes, weights, work.budget};
}

/// The same with every variable varying.
inline SparseElimination eliminate(Workspace& work, const Indices& ids, const Vector& sizes) {
  return eliminate(work, ids, Live(sizes.size()), {}, sizes);
}

/// The solutions of some equalities.
class Hull {
 public:
  Hull(Workspace& work, Indices ids)
      : varying(work.units.size()), values(work.units.size()), ids_(std::move(ids)) {
    ids_.erase(std::remove(ids_.begin(), ids_.end(), 0), ids_.end());
    const bool may_be_plain = Index(ids_.size()) < varying.count() && has_many_long_rows(work, ids_);
    if (const auto found = may_be_plain ? direction_of_all(work, ids_) : std::nullopt) {
      basis = independent = ids_;
      direction = *found;
    } else {
      solve(work);
    }
  }

  /// If not empty, multipliers that show that there is no solution. The rest is then unset.
  Terms contradiction;
  Indices basis;         ///< Independent rows that imply the others.
  Live varying;          ///< The variables that are not fixed.
  Indices independent;   ///< Those of the basis that stay independent once the fixed variables have left.
  TrackedVector values;  ///< Of the fixed variables.
  Vector direction;      ///< One that keeps the equalities, and has nothing else special about it.

  /// Whether doubles proved the equalities independent and no variable fixed, so that none was eliminated.
  bool is_plain() const { return !all_; }

  /// What elimination left of each `independent` row.
  std::vector<const Equation*> remainders() const {
    std::vector<const Equation*> left;
    for (const Index k : on_varying().independent()) left.push_back(&on_varying().reduced(k));
    return left;
  }

  /// The right-hand side of a row, less the terms of the fixed variables.
  Tracked rhs_of(Workspace& work, Index id) const {
    const Row& row = work.rows[id];
    return rest_ ? equation_of(work, id, varying, values).rhs
                 : Tracked::entry(row, id, Row::rhs_index, row.rhs);
  }

  /// The slack of a row, if it is the same at every solution.
  std::optional<Tracked> constant_slack(Workspace& work, Index id) const {
    const double rate = relative_rate(work.rows[id], direction);
    work.budget.spend(4.0 * work.rows[id].values.size());
    if (std::abs(rate) > least_clear_rate) return std::nullopt;
    const Equation equation = equation_of(work, id, varying, values);
    if (equation.cells.empty()) return equation.rhs;
    return is_plain() ? std::nullopt : on_varying().constant_left(equation, {}, work.budget);
  }

  /// These inequalities and the independent equalities, over the varying variables.
  ScaledSystem scaled(Workspace& work, const Indices& inequalities) const {
    ScaledSystem system(work, varying, {independent, inequalities});
    for (Index i = 0; i < system.rows(); ++i)
      system.rhs[i] = rhs_of(work, system.ids[i]).value() * system.factors[i];
    return system;
  }

  /// Takes multipliers y of the rows `ids`, and adds those of the equalities that cancel their sum. On the
  /// `cancelled` variables, y does that by itself.
  Terms completed(Workspace& work, const Indices& ids, const TrackedVector& y, const Live& cancelled) const {
    TrackedVector sum(values.size());
    std::map<Index, Tracked> all;
    for (std::size_t k = 0; k < ids.size(); ++k) {
      if (y[k].is_zero()) continue;
      all[ids[k]] = y[k];
      const Row& row = work.rows[ids[k]];
      row.for_each([&](Index j, double value) {
        if (cancelled.place[j] < 0) sum[j] = sum[j] + y[k] * Tracked::entry(row, ids[k], j, value);
        work.budget.spend(sum[j].cost());
      });
    }
    const TrackedVector more = is_plain() ? TrackedVector() : all_->cancelling(std::move(sum), work.budget);
    for (std::size_t k = 0; k < more.size(); ++k) all[ids_[k]] = all[ids_[k]] + more[k];
    Terms terms;
    for (const auto& [id, value] : all)
      if (!value.is_zero()) terms.push_back({id, value.rational()});
    return terms;
  }

 private:
  const SparseElimination& on_varying() const { return rest_ ? *rest_ : *all_; }

  void solve(Workspace& work) {
    all_ = eliminate(work, ids_, work.units);
    for (const Index i : all_->dependent())
      if (const double excess = all_->reduced(i).rhs.value(); excess != 0) {
        TrackedVector y(ids_.size());
        y[i] = excess > 0 ? -1 : 1;
        contradiction = completed(work, ids_, all_->on_given(std::move(y), work.budget), varying);
        return;
      }
    basis = independent = picked(ids_, all_->independent());
    const TrackedVector moves = all_->some_direction(work.units, work.budget);
    direction = Vector::NullaryExpr(work.units.size(), [&](Index j) { return moves[j].value(); });
    const Indices fixed = all_->determined(moves, work.budget);
    if (fixed.empty()) return;
    varying.remove(fixed);
    values = all_->solve(std::move(values), SparseElimination::Solution::tracked, work.budget);
    rest_ = eliminate(work, basis, varying, values, work.units);
    independent = picked(basis, rest_->independent());
    require(independent.size() + fixed.size() == basis.size(), too_dependent);
  }

  Indices ids_;
  std::optional<SparseElimination> all_;
  std::optional<SparseElimination> rest_;  ///< Of the basis without the fixed variables, if there are any.
};

}  // namespace polyakit::detail::exact
