// What the equalities say about free variables: which rows are independent, and which variables are fixed.
#pragma once

#include <polyakit/detail/exact/guess/scaled_system.hpp>
#include <polyakit/detail/exact/space/sparse_elimination.hpp>

namespace polyakit::detail::exact {

inline constexpr const char* too_dependent = "the equalities are too nearly dependent to tell apart";

inline Indices picked(const Indices& ids, const Indices& positions) {
  Indices chosen;
  for (const Index k : positions) chosen.push_back(ids[k]);
  return chosen;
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
      : varying(work.units.size()), ids_(std::move(ids)), elimination_(eliminate(work, ids_, work.units)) {
    for (const Index i : elimination_.dependent())
      if (const double excess = elimination_.reduced(i).rhs.value(); excess != 0) {
        TrackedVector y(ids_.size());
        y[i] = excess > 0 ? -1 : 1;
        append(contradiction, ids_, elimination_.on_given(std::move(y), work.budget));
        return;
      }
    basis = picked(ids_, elimination_.independent());
    varying.remove(elimination_.determined(work.units, work.budget));
    values = elimination_.solve(TrackedVector(work.units.size()), SparseElimination::Solution::tracked,
                                work.budget);
    independent = varying.count() == work.units.size()
                      ? basis
                      : picked(basis, eliminate(work, basis, varying, values, work.units).independent());
    require(varying.count() - Index(independent.size()) == work.units.size() - elimination_.rank(),
            too_dependent);
  }

  Terms contradiction;   ///< If not empty, multipliers that show that there is no solution. The rest is then
                         ///< unset.
  Indices basis;         ///< Independent rows that imply the others.
  Live varying;          ///< The variables that are not fixed.
  Indices independent;   ///< Those of the basis that stay independent once the fixed variables have left.
  TrackedVector values;  ///< A solution.

  Vector some_direction(Workspace& work) const {
    const TrackedVector direction = elimination_.some_direction(work.units, work.budget);
    return Vector::NullaryExpr(work.units.size(), [&](Index j) { return direction[j].value(); });
  }

  bool is_constant(const Row& row) const {
    if (varying.count() == Index(varying.place.size()) && !row.columns.empty() && row.values[0] != 0)
      return false;
    return coefficient_range(row, varying).nonzeros == 0;
  }

  /// The right-hand side of a row, less the terms of the fixed variables.
  Tracked rhs_of(Workspace& work, Index id) const {
    const Row& row = work.rows[id];
    const bool none_fixed = varying.count() == work.units.size();
    return none_fixed ? Tracked::entry(row, id, Row::rhs_index, row.rhs)
                      : equation_of(work, id, varying, values).rhs;
  }

  /// These inequalities and the independent equalities, over the varying variables.
  ScaledSystem scaled(Workspace& work, const Indices& inequalities) const {
    ScaledSystem system(work, varying, {independent, inequalities});
    for (Index i = 0; i < system.rows(); ++i)
      system.rhs[i] = rhs_of(work, system.ids[i]).value() * system.factors[i];
    return system;
  }

  /// Takes multipliers y of the rows `ids` that cancel on the varying variables, and adds those of the
  /// equalities that cancel the rest.
  Terms completed(Workspace& work, const Indices& ids, const TrackedVector& y) const {
    TrackedVector sum(values.size());
    std::map<Index, Tracked> all;
    for (std::size_t k = 0; k < ids.size(); ++k) {
      if (y[k].is_zero()) continue;
      all[ids[k]] = y[k];
      const Row& row = work.rows[ids[k]];
      row.for_each([&](Index j, double value) {
        if (varying.place[j] < 0) sum[j] = sum[j] + y[k] * Tracked::entry(row, ids[k], j, value);
        work.budget.spend(sum[j].cost());
      });
    }
    const TrackedVector more = elimination_.cancelling(std::move(sum), work.budget);
    for (std::size_t k = 0; k < ids_.size(); ++k) all[ids_[k]] = all[ids_[k]] + more[k];
    Terms terms;
    for (const auto& [id, value] : all)
      if (!value.is_zero()) terms.push_back({id, value.rational()});
    return terms;
  }

 private:
  static void append(Terms& terms, const Indices& ids, const TrackedVector& y) {
    for (std::size_t k = 0; k < ids.size(); ++k)
      if (!y[k].is_zero()) terms.push_back({ids[k], y[k].rational()});
  }

  Indices ids_;
  SparseElimination elimination_;
};

}  // namespace polyakit::detail::exact
