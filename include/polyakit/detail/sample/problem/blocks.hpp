// Finds the blocks of a standard form that share no row. They are independent problems.
#pragma once

#include <map>

#include <polyakit/detail/sample/problem/pools.hpp>

namespace polyakit::detail::sampling {

/// Each variable's entries in the rows.
using Columns = std::vector<Terms>;

inline Columns list_columns(const StandardForm& form) {
  Columns columns(form.size());
  for (Index k = 0; k < form.constraints(); ++k)
    form.for_each_term_of(k, [&](Index i, double value) { columns[i].emplace_back(k, value); });
  return columns;
}

/// Strata and rows that the rows link to each other.
struct Block {
  Indices strata, rows;
};

/// A row that is constant on a stratum does not link it. Its part there is taken out of `rhs` if they are in
/// different blocks.
inline std::vector<Block> find_blocks(const StandardForm& form, const Columns& columns,
                                      const std::vector<Indices>& members, Vector& rhs) {
  Indices parent(form.codimension());  // Of the strata, and then of the rows.
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](Index node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  for (const Indices& stratum : members)
    for (std::size_t m = 1; m < stratum.size(); ++m) {
      const Terms &first = columns[stratum[m - 1]], &second = columns[stratum[m]];
      Terms changes;
      std::set_symmetric_difference(first.begin(), first.end(), second.begin(), second.end(),
                                    std::back_inserter(changes));
      for (const auto& change : changes)
        parent[root(form.strata() + change.first)] = root(form.stratum[stratum[m]]);
    }
  std::map<Index, Block> by_root;
  for (Index h = 0; h < form.strata(); ++h) {
    by_root[root(h)].strata.push_back(h);
    for (const auto& [k, value] : columns[members[h].front()])
      if (root(form.strata() + k) != root(h)) rhs[k] -= value * form.share[h];
  }
  for (Index k = 0; k < form.constraints(); ++k) by_root[root(form.strata() + k)].rows.push_back(k);
  std::vector<Block> blocks;
  for (auto& item : by_root) blocks.push_back(std::move(item.second));
  return blocks;
}

/// The block's variables: the pools of each of its strata, and then each of its slacks alone.
inline std::vector<Pool> pools_of(const Block& block, const StandardForm& whole,
                                  const std::vector<std::vector<Pool>>& pools) {
  std::vector<Pool> variables;
  for (Index h : block.strata) variables.insert(variables.end(), pools[h].begin(), pools[h].end());
  for (Index k : block.rows)
    if (k >= whole.equalities()) variables.push_back({whole.weights() + k - whole.equalities()});
  return variables;
}

/// The block as a form of its own, with a weight for each pool.
inline StandardForm form_of(const Block& block, const StandardForm& whole, const Vector& rhs,
                            const Columns& columns, const std::vector<std::vector<Pool>>& pools) {
  StandardForm form;
  const std::vector<Pool> variables = pools_of(block, whole, pools);
  for (std::size_t h = 0; h < block.strata.size(); ++h)
    form.stratum.insert(form.stratum.end(), pools[block.strata[h]].size(), Index(h));
  form.origin.resize(form.stratum.size());
  std::iota(form.origin.begin(), form.origin.end(), 0);
  Indices leaders;
  form.alpha = form.interior = Vector(variables.size());
  for (const Pool& pool : variables) {
    form.alpha[Index(leaders.size())] = whole.alpha(pool).sum();
    form.interior[Index(leaders.size())] = whole.interior(pool).sum();
    leaders.push_back(pool.front());
  }
  form.lower = whole.lower(leaders);
  form.upper = whole.upper(leaders);
  form.share = whole.share(block.strata);
  const SparseRows rows =
      rows_from(form.weights(), Index(block.rows.size()), [&](Index i, auto add) {
        for (const auto& [k, value] : columns[leaders[i]])
          if (const auto place = std::lower_bound(block.rows.begin(), block.rows.end(), k);
              place != block.rows.end() && *place == k)
            add(place - block.rows.begin(), value);
      }).transpose();
  form.A_eq = rows.topRows(rows.rows() - form.slacks());
  form.A_ub = rows.bottomRows(form.slacks());
  form.rhs = rhs(block.rows);
  form.fixed = Vector::Zero(form.weights());
  return form;
}

}  // namespace polyakit::detail::sampling
