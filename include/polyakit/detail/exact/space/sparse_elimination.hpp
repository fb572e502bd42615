// Gaussian elimination that keeps a network's equations sparse, and shows how they depend on each other.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include <polyakit/detail/exact/space/tracked.hpp>

namespace polyakit::detail::exact {

struct Cell {
  Index index;
  Tracked value;
};

/// sum value * x[index] = rhs, in rising order of index.
struct Equation {
  std::vector<Cell> cells;
  Tracked rhs;
};

/// Each step takes a short equation, and in it a variable that few others hold (Markowitz, Management Sci. 3,
/// 1957). Exact equations go first, so that none is dropped on the strength of a float row; and of them,
/// those of whole numbers, so that long fractions do not spread.
class SparseElimination {
 public:
  /// It solves for variables whose terms are large, given the `sizes` of the variables. With `weights`, it
  /// also prefers to pivot on heavy equations, and leaves the light ones to depend on them.
  SparseElimination(std::vector<Equation> equations, const Vector& sizes, const Vector& weights,
                    Budget& budget)
      : equations_(std::move(equations)), step_of_(sizes.size(), -1) {
    Pending pending(equations_, sizes.size());
    while (!pending.queue.empty()) {
      if (take_lone_column(sizes, pending, budget)) continue;
      Index i = std::get<2>(*pending.queue.begin());
      if (pending.lengths[i] == 0) {
        pending.retire(i, equations_[i]);
        dependent_.push_back(i);
        continue;
      }
      const Index j = pivot_column(equations_[i], sizes, pending);
      if (weights.size() > 0) i = pivot_row(i, j, weights, pending);
      eliminate(i, j, pending, budget);
    }
  }

  Index rank() const { return static_cast<Index>(steps_.size()); }
  /// The equations that the others imply or contradict.
  const Indices& dependent() const { return dependent_; }
  /// Equation i less multiples of earlier pivots. If it is dependent, all that is left is a right-hand side.
  const Equation& reduced(Index i) const { return equations_[i]; }
  bool is_free(Index j) const { return step_of_[j] < 0; }

  /// The other equations, in rising order.
  Indices independent() const {
    Indices rows;
    for (const Step& step : steps_) rows.push_back(step.row);
    std::sort(rows.begin(), rows.end());
    return rows;
  }

  /// The multipliers of the equations as given, whose sum is that of the reduced ones under y.
  TrackedVector on_given(TrackedVector y, Budget& budget) const {
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step)
      for (const auto& [i, factor] : step->added_to) add_product(y[step->row], factor, y[i], budget);
    return y;
  }

  /// Multipliers of the given equations whose left sides sum to -z, which must be in their span.
  TrackedVector cancelling(TrackedVector z, Budget& budget) const {
    TrackedVector y(equations_.size());
    for (const Step& step : steps_) {
      y[step.row] = -z[step.column] / step.pivot;
      for (const auto& [j, value] : equations_[step.row].cells) add_product(z[j], y[step.row], value, budget);
    }
    return on_given(std::move(y), budget);
  }

  enum class Solution {
    tracked,
    literal,   ///< Each variable is taken as exact once it is found, so the exact equations hold exactly.
    direction  ///< With 0 for each right-hand side.
  };

  /// Keeps the free variables of x, and solves for the others.
  TrackedVector solve(TrackedVector x, Solution kind, Budget& budget) const {
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const Equation& equation = equations_[step->row];
      Tracked excess = kind == Solution::direction ? Tracked() : -equation.rhs;
      for (const auto& [j, value] : equation.cells)
        if (j != step->column) add_product(excess, value, x[j], budget);
      const Tracked found = -excess / step->pivot;
      x[step->column] = kind == Solution::literal ? Tracked(found.rational()) : found;
    }
    return x;
  }

  /// A direction that keeps the equations, and most likely moves every variable that any does.
  TrackedVector some_direction(const Vector& sizes, Budget& budget) const {
    constexpr double choices = 1 << 20;
    TrackedVector x;
    for (Index j = 0; j < sizes.size(); ++j) x.emplace_back(std::round(choices * scatter(j)) * sizes[j]);
    return solve(std::move(x), Solution::direction, budget);
  }

  /// The variables that the equations determine. They are among those that `direction` does not move.
  Indices determined(const TrackedVector& direction, Budget& budget) const {
    std::vector<char> is_known(step_of_.size());
    Indices found;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step)
      if (const Index j = step->column;
          direction[j].is_zero() && constant_left({{{j, 1.0}}, {}}, is_known, budget)) {
        is_known[j] = true;
        found.push_back(j);
      }
    return found;
  }

  /// The right-hand side that is left once the pivots have taken every variable from an equation, if they do.
  /// Variables that are `ignored` are left out.
  std::optional<Tracked> constant_left(const Equation& equation, const std::vector<char>& ignored,
                                       Budget& budget) const {
    const auto order = [&](Index j) { return is_free(j) ? rank() + j : step_of_[j]; };
    std::map<Index, Tracked> left;
    for (const auto& [j, value] : equation.cells) left[order(j)] = value;
    Tracked rhs = equation.rhs;
    for (; !left.empty(); left.erase(left.begin())) {
      const auto& [k, coefficient] = *left.begin();
      if (coefficient.is_zero()) continue;
      if (k >= rank()) return std::nullopt;
      const Tracked factor = -coefficient / steps_[k].pivot;
      const Equation& pivot = equations_[steps_[k].row];
      for (const auto& [j, value] : pivot.cells)
        if (j != steps_[k].column && (ignored.empty() || !ignored[j]))
          add_product(left[order(j)], factor, value, budget);
      add_product(rhs, factor, pivot.rhs, budget);
    }
    return rhs;
  }

 private:
  /// A pivot's term is at least this share of the largest that could take its place.
  static constexpr double least_pivot_share = 1.0 / 32;

  struct Step {
    Index row, column;
    Tracked pivot;
    std::vector<Cell> added_to;  ///< Later equations, and the multiple of this one that each got.
  };

  /// The equations that have yet to be a pivot. Their cells that cancel stay behind as zeros.
  struct Pending {
    std::set<std::tuple<Tracked::Kind, Index, Index>> queue;
    std::vector<Tracked::Kind> kinds;  ///< Of the equations as given.
    std::vector<char> is_retired;
    Indices lone;             ///< Columns that have come down to one nonzero.
    Indices refused_at;       ///< The length at which an equation last had no lone column fit to be a pivot.
    Indices lengths, counts;  ///< The nonzeros of each equation, and of each column.
    std::vector<Indices> holders;  ///< The equations that have, or had, a cell in each column.
    double bytes = 0;

    Pending(const std::vector<Equation>& equations, Index columns)
        : is_retired(equations.size()), refused_at(equations.size()), counts(columns), holders(columns) {
      for (const Equation& equation : equations) {
        const auto i = static_cast<Index>(lengths.size());
        lengths.push_back(static_cast<Index>(equation.cells.size()));
        kinds.push_back(equation.rhs.kind());
        for (const auto& [j, value] : equation.cells) {
          kinds[i] = std::max(kinds[i], value.kind());
          holders[j].push_back(i);
          ++counts[j];
        }
        queue.insert(key(i));
      }
      for (Index j = 0; j < columns; ++j)
        if (counts[j] == 1) lone.push_back(j);
    }

    std::tuple<Tracked::Kind, Index, Index> key(Index i) const { return {kinds[i], lengths[i], i}; }

    void retire(Index i, Equation& equation) {
      queue.erase(key(i));
      is_retired[i] = true;
      std::vector<Cell> kept;
      for (Cell& cell : equation.cells)
        if (!cell.value.is_zero()) {
          if (--counts[cell.index] == 1) lone.push_back(cell.index);
          kept.push_back(std::move(cell));
        }
      equation.cells = std::move(kept);
    }
  };

  static void add_product(Tracked& sum, const Tracked& a, const Tracked& b, Budget& budget) {
    if (a.is_zero() || b.is_zero()) return;
    sum = sum + a * b;
    budget.spend_exactly(sum.cost());
  }

  static bool is_before(const Cell& cell, Index j) { return cell.index < j; }

  const Tracked& at(Index i, Index j) const {
    const std::vector<Cell>& cells = equations_[i].cells;
    return std::lower_bound(cells.begin(), cells.end(), j, is_before)->value;
  }

  static Index pivot_column(const Equation& equation, const Vector& sizes, const Pending& pending) {
    const auto size = [&](const Cell& cell) { return std::abs(cell.value.value()) * sizes[cell.index]; };
    double largest = 0;
    for (const Cell& cell : equation.cells) largest = std::max(largest, size(cell));
    const auto rank = [&](const Cell& cell) {
      return std::tuple(cell.value.is_zero(), size(cell) < least_pivot_share * largest,
                        pending.counts[cell.index], -size(cell));
    };
    return std::min_element(equation.cells.begin(), equation.cells.end(),
                            [&](const Cell& a, const Cell& b) { return rank(a) < rank(b); })
        ->index;
  }

  /// A variable that one equation alone holds is a pivot that changes no other. Returns whether one was
  /// tried.
  bool take_lone_column(const Vector& sizes, Pending& pending, Budget& budget) {
    if (pending.lone.empty()) return false;
    const Index j = pending.lone.back();
    pending.lone.pop_back();
    if (pending.counts[j] != 1) return true;
    const Index i = *std::find_if(pending.holders[j].begin(), pending.holders[j].end(),
                                  [&](Index k) { return !pending.is_retired[k] && !at(k, j).is_zero(); });
    if (std::exchange(pending.refused_at[i], pending.lengths[i]) == pending.lengths[i]) return true;
    budget.spend(20.0 * equations_[i].cells.size());
    if (const Index best = pivot_column(equations_[i], sizes, pending); pending.counts[best] == 1)
      eliminate(i, best, pending, budget);
    return true;
  }

  Index pivot_row(Index first, Index j, const Vector& weights, const Pending& pending) const {
    Indices rivals;
    for (const Index i : pending.holders[j])
      if (!pending.is_retired[i] && pending.kinds[i] == pending.kinds[first] && !at(i, j).is_zero())
        rivals.push_back(i);
    const auto size = [&](Index i) { return std::abs(at(i, j).value()) * weights[i]; };
    double largest = 0;
    for (const Index i : rivals) largest = std::max(largest, size(i));
    const auto rank = [&](Index i) {
      return std::tuple(size(i) < least_pivot_share * largest, pending.lengths[i], -size(i));
    };
    return *std::min_element(rivals.begin(), rivals.end(),
                             [&](Index a, Index b) { return rank(a) < rank(b); });
  }

  void eliminate(Index row, Index column, Pending& pending, Budget& budget) {
    pending.retire(row, equations_[row]);
    Step step{row, column, at(row, column), {}};
    for (const Index i : std::exchange(pending.holders[column], {})) {
      if (pending.is_retired[i] || at(i, column).is_zero()) continue;
      step.added_to.push_back({i, -at(i, column) / step.pivot});
      pending.queue.erase(pending.key(i));
      add_pivot(step, pending, budget);
      pending.queue.insert(pending.key(i));
    }
    step_of_[column] = rank();
    steps_.push_back(std::move(step));
  }

  /// Makes the step's last addition. Without fill, its time does not depend on the length of the target.
  void add_pivot(const Step& step, Pending& pending, Budget& budget) {
    const auto& [i, factor] = step.added_to.back();
    std::vector<Cell>&cells = equations_[i].cells, fill;
    auto next = cells.begin();
    for (const auto& [j, value] : equations_[step.row].cells) {
      if (next != cells.end() && next->index < j) ++next;
      if (next != cells.end() && next->index < j) next = std::lower_bound(next, cells.end(), j, is_before);
      const bool is_new = next == cells.end() || next->index != j;
      if (is_new) {
        fill.push_back({j, {}});
        pending.holders[j].push_back(i);
      }
      Tracked& entry = is_new ? fill.back().value : next->value;
      const bool was_zero = entry.is_zero();
      pending.bytes -= is_new ? 0 : entry.bytes();
      if (j == step.column)
        entry = {};
      else
        add_product(entry, factor, value, budget);
      pending.bytes += entry.bytes();
      pending.lengths[i] += was_zero - entry.is_zero();
      pending.counts[j] += was_zero - entry.is_zero();
    }
    add_product(equations_[i].rhs, factor, equations_[step.row].rhs, budget);
    Budget::require_room(pending.bytes += factor.bytes());
    if (fill.empty()) return;
    const auto middle =
        cells.insert(cells.end(), std::make_move_iterator(fill.begin()), std::make_move_iterator(fill.end()));
    std::inplace_merge(cells.begin(), middle, cells.end(),
                       [](const Cell& a, const Cell& b) { return a.index < b.index; });
    budget.spend_exactly(10.0 * cells.size());
  }

  std::vector<Equation> equations_;
  std::vector<Step> steps_;
  Indices step_of_, dependent_;
};

}  // namespace polyakit::detail::exact
