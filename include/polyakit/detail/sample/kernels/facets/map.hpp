// Coordinates in which a set is a product of simplices: its facets. An ordering is a simplex in its gaps.
#pragma once

#include <polyakit/detail/sample/problem/standard_form.hpp>

namespace polyakit::detail::sampling {

/// v[i] += sum over j of C(i, j) v[j], for each i in turn.
class Recurrence {
 public:
  Recurrence() = default;
  Recurrence(const SparseRows& C, const Indices& order) {
    for (Index i : order) {
      if (term_count(C, i) == 0) continue;
      Step step{int(i), 0, 0};
      for_each_term(C, i, [&](Index j, double value) {
        if (!steps_.empty() && j == steps_.back().index)
          step.of_previous = value;
        else
          terms_.emplace_back(j, value);
      });
      step.end = int(terms_.size());
      steps_.push_back(step);
    }
  }

  /// Each step waits for the one before, so that one's result stays in a register.
  template <class Value>
  void apply(Value* v) const {
    Value previous{};
    const auto* terms = terms_.data();
    int t = 0;
    for (const auto [index, end, of_previous] : steps_) {
      Value sum = v[index];
      for (; t < end; ++t) sum += terms[t].second * v[terms[t].first];
      v[index] = previous = sum + of_previous * previous;
    }
  }

  double work() const { return double(steps_.size() + terms_.size()); }

 private:
  struct Step {
    int index, end;
    double of_previous;
  };
  std::vector<Step> steps_;
  Terms terms_;
};

/// Each weight has a facet: either it is zero there, or the slack of a row that gives it from other weights
/// is. The weights are `to_weights` applied to the facets times `slope`.
struct FacetMap {
  Indices facet;  ///< For each weight, that variable of the form.
  Vector slope;
  Recurrence to_weights, transposed;
  Indices given;  ///< The weights whose facet is a slack.
  Indices other_slacks;
};

/// Peels off, one at a time, a weight that is bounded from below by one row and is in no other. The row must
/// keep its meaning when its stratum is scaled. Those that are left over stay constraints.
inline FacetMap find_facets(const StandardForm& form) {
  const Index weights = form.weights();
  FacetMap map{Indices(weights), Vector::Ones(weights), {}, {}, {}, {}};
  std::iota(map.facet.begin(), map.facet.end(), 0);
  Indices row_count(weights), row_sum(weights);  // With one row left, the sum is that row.
  for (Index s = 0; s < form.slacks(); ++s) {
    const Index stratum = form.stratum[SparseRows::InnerIterator(form.A_ub, s).col()];
    bool scales = form.rhs[form.equalities() + s] == 0 && form.alpha[weights + s] == 1;
    for_each_term(form.A_ub, s, [&](Index i, double) { scales &= form.stratum[i] == stratum; });
    if (scales) for_each_term(form.A_ub, s, [&](Index i, double) { ++row_count[i], row_sum[i] += s; });
  }
  std::vector<bool> is_facet(form.slacks());
  for (Indices waiting = map.facet; !waiting.empty();) {
    const Index i = waiting.back(), s = row_sum[i];
    waiting.pop_back();
    if (row_count[i] != 1 || form.A_ub.coeff(s, i) > 0) continue;
    map.given.push_back(i);
    map.facet[i] = weights + s;
    map.slope[i] = -1 / form.A_ub.coeff(s, i);
    is_facet[s] = true;
    for_each_term(form.A_ub, s, [&](Index j, double) {
      --row_count[j], row_sum[j] -= s;
      waiting.push_back(j);
    });
  }
  const SparseRows from_others = rows_from(weights, weights, [&](Index i, auto add) {
    if (map.facet[i] == i) return;
    for_each_term(form.A_ub, map.facet[i] - weights, [&](Index j, double value) {
      if (j != i) add(j, map.slope[i] * value);
    });
  });
  Indices order = map.given;
  for (Index i : indices_where(weights, [&](Index j) { return map.facet[j] == j; })) order.push_back(i);
  map.transposed = {from_others.transpose(), order};
  map.to_weights = {from_others, Indices(order.rbegin(), order.rend())};
  map.other_slacks = indices_where(form.slacks(), [&](Index s) { return !is_facet[s]; });
  return map;
}

/// Neighbouring weights of one stratum.
struct Stretch {
  Index first, count, stratum;
};

inline std::vector<Stretch> find_stretches(const StandardForm& form) {
  std::vector<Stretch> stretches;
  for (Index i = 0; i < form.weights(); ++i) {
    if (i == 0 || form.stratum[i] != form.stratum[i - 1]) stretches.push_back({i, 0, form.stratum[i]});
    ++stretches.back().count;
  }
  return stretches;
}

}  // namespace polyakit::detail::sampling
