// Coordinates in which a set is a product of simplices: its facets. An ordering is a simplex in its gaps.
#pragma once

#include <polyakit/detail/sample/problem/target.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::sampling {

/// Each weight has a facet: either it is zero there, or the slack of a row that gives it from other weights
/// is.
struct FacetMap {
  /// weight = slope * (the slack + the row's other terms)
  struct Rule {
    Index weight, row;
    double slope;
  };

  /// Turns the facets' values into the weights', in place.
  void to_weights(Eigen::Ref<Vector> values) const {
    for (const auto& [weight, row, slope] : rules) {
      double sum = values[weight];
      for (SparseRows::InnerIterator term(inequalities, row); term; ++term)
        if (term.col() != weight) sum += term.value() * values[term.col()];
      values[weight] = slope * sum;
    }
  }

  /// The transpose: turns a gradient in the weights into one in the facets.
  void to_facets(Eigen::Ref<Vector> gradient) const {
    for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
      const double own = gradient[rule->weight] *= rule->slope;
      for (SparseRows::InnerIterator term(inequalities, rule->row); term; ++term)
        if (term.col() != rule->weight) gradient[term.col()] += term.value() * own;
    }
  }

  SparseRows inequalities;
  std::vector<Rule> rules;  ///< Each uses only weights that earlier ones gave, or that are their own facets.
  Indices facet;            ///< For each weight, that variable of the form.
};

/// Peels off, one at a time, a weight that is bounded from below by one row and is in no other. The row must
/// keep its meaning when its stratum is scaled. Those that are left over stay constraints.
inline FacetMap find_facets(const StandardForm& form) {
  FacetMap map{form.A_ub, {}, Indices(form.weights())};
  std::iota(map.facet.begin(), map.facet.end(), 0);
  std::vector<Indices> rows_of(form.weights());
  for (Index s = 0; s < form.slacks(); ++s) {
    Indices weights;
    for (SparseRows::InnerIterator term(map.inequalities, s); term; ++term) weights.push_back(term.col());
    const auto is_beside_first = [&](Index i) { return form.stratum[i] == form.stratum[weights[0]]; };
    if (form.rhs[form.equalities() + s] == 0 && form.alpha[form.weights() + s] == 1 &&
        std::all_of(weights.begin(), weights.end(), is_beside_first))
      for (Index i : weights) rows_of[i].push_back(s);
  }
  for (Indices waiting = map.facet; !waiting.empty();) {
    const Index i = waiting.back();
    waiting.pop_back();
    if (rows_of[i].size() != 1) continue;
    const Index s = rows_of[i][0];
    const double entry = map.inequalities.coeff(s, i);
    if (entry > 0) continue;
    map.rules.push_back({i, s, -1 / entry});
    map.facet[i] = form.weights() + s;
    for (SparseRows::InnerIterator term(map.inequalities, s); term; ++term) {
      Indices& rows = rows_of[term.col()];
      rows.erase(std::find(rows.begin(), rows.end(), s));
      waiting.push_back(term.col());
    }
  }
  std::reverse(map.rules.begin(), map.rules.end());
  return map;
}

/// What the kernel on the facets computes once.
struct FacetTable {
  FacetTable(const Target& target, const Interrupt& interrupt)
      : map(find_facets(*target.form)),
        factors(all_factors(*target.form)),
        sizes(Vector::Zero(target.form->strata())) {
    constexpr Index most_dense_weights = 128;
    constexpr double least_curvature = 0.25;  // A small alpha's log has a long tail, but a steep other side.
    const StandardForm& form = *target.form;
    for (Index h : form.stratum) ++sizes[h];
    const Vector own = form.alpha(map.facet).cwiseMax(least_curvature);
    const Matrix slopes = weighted_log_slopes(form, target.centre->x, interrupt);
    spread = (own + slopes.colwise().squaredNorm().transpose()).cwiseInverse().cwiseSqrt();
    if (form.weights() > most_dense_weights && factors.count() == 0) return;
    Matrix curvature = own.asDiagonal();
    curvature.selfadjointView<Eigen::Lower>().rankUpdate(slopes.transpose());
    axes = curvature.llt().matrixU().solve(Matrix::Identity(own.size(), own.size()));
  }

  FacetMap map;
  Factors factors;  ///< Those that have slacks too.
  Vector sizes;     ///< Of the strata.
  Vector spread;    ///< Of each facet's log, given the others.
  Matrix axes;  ///< If they are worth their cost: directions in which the logs' curvature is the identity.

 private:
  static Factors all_factors(const StandardForm& form) {
    Indices slacks;
    for (Index s = 0; s < form.slacks(); ++s)
      if (form.alpha[form.weights() + s] != 1) slacks.push_back(s);
    const Factors of_slacks{-Matrix(chosen_rows(form.A_ub, slacks)), form.rhs.tail(form.slacks())(slacks),
                            form.alpha.tail(form.slacks())(slacks).array() - 1};
    if (form.factors.count() == 0) return of_slacks;
    const Index count = of_slacks.count() + form.factors.count();
    Factors all{Matrix(count, form.weights()), Vector(count), Vector(count)};
    all.M << of_slacks.M, form.factors.M;
    all.offset << of_slacks.offset, form.factors.offset;
    all.powers << of_slacks.powers, form.factors.powers;
    return all;
  }

  /// At x, how the log of each weight that a rule gives, and of each factor, moves with each facet's log. A
  /// row is multiplied by the root of its power.
  Matrix weighted_log_slopes(const StandardForm& form, const Vector& x, const Interrupt& interrupt) const {
    const Index weights = form.weights(), rules = Index(map.rules.size());
    const Vector scales = factors.powers.cwiseMax(0).cwiseSqrt().cwiseQuotient(Vector(factors.values(x)));
    Matrix slopes(rules + factors.count(), weights);
    for (Index k = 0; k < weights; ++k) {
      poll(interrupt);
      Vector change = x[map.facet[k]] * Vector::Unit(weights, k);
      map.to_weights(change);
      const double growth = change.sum() / form.share[form.stratum[k]];
      for (Index i = 0; i < weights; ++i)
        if (form.stratum[i] == form.stratum[k]) change[i] -= growth * x[i];
      for (Index r = 0; r < rules; ++r) {
        const Index i = map.rules[r].weight;
        slopes(r, k) = std::sqrt(std::max(form.alpha[i] - 1, 0.0)) * change[i] / x[i];
      }
      slopes.col(k).tail(factors.count()) = scales.cwiseProduct(factors.M * change);
    }
    return slopes;
  }
};

}  // namespace polyakit::detail::sampling
