// Exact Gaussian elimination on sparse equations.
#pragma once

#include <polyakit/detail/exact/face.hpp>

namespace polyakit::detail::exact {

/// Equations `sum value * x[index] = 0`, in which x[unknowns] is the constant 1.
/// Unknowns are eliminated in the order of their numbers.
class Echelon {
 public:
  Echelon(Index unknowns, Effort& effort) : pivots_(unknowns), effort_(effort) {}

  /// Keeps the equation, and says so, unless its unknowns' coefficients depend on those of earlier ones.
  bool add(Terms equation) {
    effort_.spend(300.0 * equation.size());
    while (!equation.empty() && equation[0].index < unknowns()) {
      Terms& pivot = pivots_[equation[0].index];
      if (pivot.empty()) {
        bytes_ += bytes_of(equation);
        Effort::require_room(bytes_);
        pivot = std::move(equation);
        ++rank_;
        return true;
      }
      const Rational factor = -equation[0].value / pivot[0].value;
      equation = add_scaled(std::move(equation), factor, pivot, effort_);
    }
    return false;
  }

  bool is_full() const { return rank_ == unknowns(); }

  /// Overwrites the unknowns that the equations determine, given the others.
  void solve(std::vector<Rational>& x) const {
    for (Index j = unknowns() - 1; j >= 0; --j) {
      const Terms& pivot = pivots_[j];
      if (pivot.empty()) continue;
      Rational sum;
      for (auto term = pivot.begin() + 1; term != pivot.end(); ++term) {
        sum += term->index < unknowns() ? term->value * x[term->index] : term->value;
        effort_.spend_exactly(cost_of(sum));
      }
      x[j] = -sum / pivot[0].value;
    }
  }

 private:
  Index unknowns() const { return static_cast<Index>(pivots_.size()); }

  std::vector<Terms> pivots_;
  Effort& effort_;
  Index rank_ = 0;
  double bytes_ = 0;
};

/// Some of the job's rows, read by column.
class ExactColumns {
 public:
  ExactColumns(const Job& job, const Indices& ids) : starts_(job.slots.size() + 2) {
    const auto for_each_sparse = [&](auto visit) {
      for (std::size_t i = 0; i < ids.size(); ++i)
        for (const int j : job.rows[ids[i]].columns) visit(static_cast<int>(i), j);
    };
    for (const Index id : ids) {
      if (job.rows[id].columns.empty()) full_.push_back(static_cast<int>(rows_.size()));
      rows_.push_back(&job.rows[id]);
    }
    for_each_sparse([&](int, int j) { ++starts_[j + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sparse_.resize(starts_.back());
    for_each_sparse([&](int i, int j) { sparse_[starts_[j + 1]++] = i; });
  }

  Index rows() const { return static_cast<Index>(rows_.size()); }

  /// The nonzeros of a variable's column, indexed by position in `ids`.
  Terms operator[](Index j) const {
    std::vector<int> positions;
    std::merge(full_.begin(), full_.end(), sparse_.begin() + starts_[j], sparse_.begin() + starts_[j + 1],
               std::back_inserter(positions));
    Terms column;
    column.reserve(positions.size() + 1);
    for (const int i : positions)
      if (const double value = rows_[i]->at(j); value != 0) column.push_back({i, rows_[i]->exact(j, value)});
    return column;
  }

 private:
  std::vector<const Row*> rows_;
  std::vector<int> full_, sparse_;
  Indices starts_;
};

/// Short rows first, since eliminating them first causes the least fill.
inline void sort_by_length(const Job& job, Indices& ids) {
  const auto key = [&](Index id) { return std::pair(job.rows[id].values.size(), -id); };
  std::sort(ids.begin(), ids.end(), [&](Index a, Index b) { return key(a) < key(b); });
}

/// The first columns in `order` that make a basis for some rows; too few if the rows are dependent.
inline Indices basic_columns(Job& job, const ExactColumns& columns, const Indices& order) {
  Echelon echelon(columns.rows(), job.effort);
  Indices basic;
  for (auto j = order.begin(); j != order.end() && !echelon.is_full(); ++j)
    if (echelon.add(columns[*j])) basic.push_back(*j);
  return basic;
}

/// Multipliers whose sum of h vanishes exactly on the live columns, if any do that agree with `guess` on
/// all but the rows `adjustable`. Those must be independent.
inline Terms repaired(Job& job, const Live& live, Terms guess, Indices adjustable) {
  // A multiple of sum(p) = 1 stands in for the right-hand sides, so that sparse rows stay sparse.
  sort_terms(guess);
  if (!guess.empty() && guess[0].index == 0) guess.erase(guess.begin());
  Rational total;
  for (const Term& term : guess) total -= term.value * job.rows[term.index].rhs;
  guess.insert(guess.begin(), {0, total});
  if (std::find(adjustable.begin(), adjustable.end(), 0) == adjustable.end()) adjustable.push_back(0);
  sort_by_length(job, adjustable);
  job.effort.spend(1000.0 * guess.size());

  const auto unknowns = static_cast<Index>(adjustable.size());
  Indices ids = adjustable;
  std::sort(adjustable.begin(), adjustable.end());
  for (const Term& term : guess)
    if (!std::binary_search(adjustable.begin(), adjustable.end(), term.index)) ids.push_back(term.index);
  std::vector<Rational> y;
  for (const Index id : ids) y.push_back(find_term(guess, id) ? *find_term(guess, id) : 0);

  const ExactColumns columns(job, ids);
  Echelon echelon(unknowns, job.effort);
  for (auto j = live.columns.begin(); j != live.columns.end() && !echelon.is_full(); ++j) {
    Terms equation = columns[*j];
    Rational constant;
    for (; !equation.empty() && equation.back().index >= unknowns; equation.pop_back())
      constant += equation.back().value * y[equation.back().index];
    if (constant != 0) equation.push_back({unknowns, std::move(constant)});
    echelon.add(std::move(equation));
  }
  echelon.solve(y);
  Terms result;
  for (std::size_t i = 0; i < ids.size(); ++i) result.push_back({ids[i], std::move(y[i])});
  return result;
}

}  // namespace polyakit::detail::exact
