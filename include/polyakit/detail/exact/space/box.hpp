// First guesses at where a set in space lies: its variables' bounds, and their units.
#pragma once

#include <polyakit/detail/exact/workspace.hpp>

namespace polyakit::detail::exact {

/// The tightest rows of one entry on each variable.
struct Box {
  Vector low, high;
  Indices low_rows, high_rows;  ///< 0 where there is none.

  Box(const Workspace& work, const Indices& inequalities)
      : low(Vector::Constant(Index(work.slots.size()), -infinity)),
        high(-low),
        low_rows(low.size()),
        high_rows(low.size()) {
    for (const Index id : inequalities) {
      const Row& row = work.rows[id];
      // A row that is stored in full has few zeros.
      if (row.values.size() > 2) continue;
      Index count = 0, j = 0;
      row.for_each([&](Index column, double) { ++count, j = column; });
      if (count != 1) continue;
      const double end = row.rhs / row.at(j);
      if (row.at(j) < 0 && end > low[j]) std::tie(low[j], low_rows[j]) = std::pair(end, id);
      if (row.at(j) > 0 && end < high[j]) std::tie(high[j], high_rows[j]) = std::pair(end, id);
    }
  }
};

/// Powers of two for the variables that bring the terms of each row near to each other and to its right-hand
/// side, by least squares on their logarithms (Curtis and Reid, J. Inst. Math. Appl. 10, 1972).
inline Vector guess_units(Workspace& work, const Box& box) {
  constexpr int passes = 20, most_exponent = 900;
  // Of many more rows than variables, a sample is enough.
  constexpr std::size_t rows_per_variable = 50;
  const Index n = box.low.size();
  const std::size_t stride = 1 + work.rows.size() / (rows_per_variable * n + 1000);
  Vector logs = Vector::Zero(n);
  for (int pass = 0; pass < passes; ++pass) {
    Vector sums = Vector::Zero(n), counts = Vector::Zero(n);
    double shift = 0, sides = 0;
    for (std::size_t id = 1; id < work.rows.size(); id += stride) {
      const Row& row = work.rows[id];
      double level = 0, terms = 0;
      row.for_each([&](Index j, double value) { level += std::ilogb(value) + logs[j], ++terms; });
      if (terms + (row.rhs != 0) < 2) continue;
      if (row.rhs != 0) shift += std::ilogb(row.rhs) - level / terms, ++sides;
      level = row.rhs == 0 ? level / terms : (level + std::ilogb(row.rhs)) / (terms + 1);
      row.for_each([&](Index j, double value) { sums[j] += level - std::ilogb(value), ++counts[j]; });
      work.budget.spend(20 * terms);
    }
    // The few right-hand sides of a network would be slow to move all its variables, so they do that at one
    // go.
    if (pass % 2 == 0)
      logs.array() += shift / std::max(sides, 1.0);
    else
      logs = (counts.array() > 0).select(sums.cwiseQuotient(counts), logs);
  }
  for (Index j = 0; j < n; ++j)
    if (box.high[j] > box.low[j]) logs[j] = std::min(logs[j], std::log2(box.high[j] - box.low[j]));
  return logs.unaryExpr([&](double x) {
    return std::ldexp(1.0, std::clamp(int(std::lround(x)), -most_exponent, +most_exponent));
  });
}

}  // namespace polyakit::detail::exact
