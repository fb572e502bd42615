// First guesses at where a set in space lies: its variables' bounds, and their units.
#pragma once

#include <polyakit/detail/exact/sparse.hpp>
#include <polyakit/detail/exact/workspace.hpp>

#include <Eigen/IterativeLinearSolvers>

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
  constexpr int most_exponent = 900;
  constexpr double accuracy = 1e-5, most_operations = 1e8, least_iterations = 10, most_iterations = 300;
  // Of many more rows than variables, a sample is enough.
  constexpr std::size_t least_rows = 1000, rows_per_variable = 10;
  const Index n = box.low.size();
  const std::size_t stride = 1 + work.rows.size() / (least_rows + rows_per_variable * n);

  // The unknowns are the logarithms of the units, and then of each row's level.
  std::vector<Eigen::Triplet<double, Index>> entries;
  std::vector<double> targets;
  Index unknowns = n;
  for (std::size_t id = 1; id < work.rows.size(); id += stride, ++unknowns) {
    const auto add = [&](Index j, double value) {
      if (j != Row::rhs_index) entries.emplace_back(targets.size(), j, 1);
      entries.emplace_back(targets.size(), unknowns, -1);
      targets.push_back(-std::log2(std::abs(value)));
    };
    work.rows[id].for_each(add);
    if (work.rows[id].rhs != 0) add(Row::rhs_index, work.rows[id].rhs);
    work.budget.spend(50.0 * work.rows[id].values.size());
  }
  if (targets.empty()) return Vector::Ones(n);
  SparseColumns terms(checked_entries(targets.size()), unknowns);
  terms.setFromTriplets(entries.begin(), entries.end());
  Eigen::LeastSquaresConjugateGradient<SparseColumns> solver(terms);
  solver.setTolerance(accuracy);
  solver.setMaxIterations(
      Index(std::clamp(most_operations / double(entries.size()), least_iterations, most_iterations)));
  Vector logs = Vector(solver.solve(Eigen::Map<const Vector>(targets.data(), terms.rows()))).head(n);
  for (Index j = 0; j < n; ++j)
    if (box.high[j] > box.low[j]) logs[j] = std::min(logs[j], std::log2(box.high[j] - box.low[j]));
  return logs.unaryExpr([&](double x) {
    return std::ldexp(1.0, std::clamp(int(std::lround(x)), -most_exponent, +most_exponent));
  });
}

}  // namespace polyakit::detail::exact
