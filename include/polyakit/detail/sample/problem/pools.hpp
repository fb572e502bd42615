// Finds the weights that nothing tells apart.
#pragma once

#include <polyakit/detail/sample/problem/standard_form.hpp>

namespace polyakit::detail::sampling {

/// Weights of one stratum, with equal columns and no bounds. Their sum acts as one weight with the sum of
/// their alphas, and their shares of it are an independent Dirichlet.
using Pool = Indices;

/// Puts each weight in one pool, and lists the pools by their first members. Factors and walls are not seen.
inline std::vector<Pool> find_pools(const StandardForm& form) {
  // Each row splits the classes that the rows before it left.
  Indices label = form.stratum;
  Index labels = form.strata();
  std::vector<bool> is_alone(form.size(), true);
  for (Index i = 0; i < form.weights(); ++i) {
    is_alone[i] = form.is_bounded(i);
    if (is_alone[i]) label[i] = labels++;
  }
  std::vector<std::pair<std::pair<Index, double>, Index>> terms;  // Class and entry; then the weight.
  for (Index row = 0; row < form.constraints(); ++row) {
    terms.clear();
    form.for_each_term_of(row, [&](Index i, double entry) {
      if (!is_alone[i]) terms.push_back({{label[i], entry}, i});
    });
    std::sort(terms.begin(), terms.end());
    for (std::size_t k = 0; k < terms.size(); ++k) {
      const auto& [key, i] = terms[k];
      const bool is_first = k == 0 || terms[k - 1].first != key;
      label[i] = is_first ? labels++ : labels - 1;
      is_alone[i] = is_first && (k + 1 == terms.size() || terms[k + 1].first != key);
    }
  }
  std::vector<Pool> pools;
  Indices place(labels, -1);
  for (Index i = 0; i < form.weights(); ++i) {
    if (place[label[i]] < 0) {
      place[label[i]] = Index(pools.size());
      pools.emplace_back();
    }
    pools[place[label[i]]].push_back(i);
  }
  return pools;
}

}  // namespace polyakit::detail::sampling
