// Exact Gaussian elimination on sparse equations.
#pragma once

#include <polyakit/detail/exact/terms.hpp>

namespace polyakit::detail::exact {

/// Equations `sum value * x[index] = 0`, in which x[unknowns] is the constant 1.
/// Unknowns are eliminated in the order of their numbers.
class Echelon {
 public:
  Echelon(Index unknowns, Budget& budget) : pivots_(unknowns), budget_(budget) {}

  /// Keeps the equation, and says so, unless its unknowns' coefficients depend on those of earlier ones.
  bool add(Terms equation) {
    assert(is_rising(equation) && (equation.empty() || equation[0].value != 0));
    budget_.spend(300.0 * equation.size());
    while (!equation.empty() && equation[0].index < unknowns()) {
      Terms& pivot = pivots_[equation[0].index];
      if (pivot.empty()) {
        bytes_ += bytes_of(equation);
        Budget::require_room(bytes_);
        pivot = std::move(equation);
        ++rank_;
        return true;
      }
      const Rational factor = -equation[0].value / pivot[0].value;
      equation = add_scaled(std::move(equation), factor, pivot, budget_);
    }
    return false;
  }

  bool is_full() const { return rank_ == unknowns(); }

  /// Overwrites the unknowns that the equations determine, given the others.
  void solve(std::vector<Rational>& x) const {
    assert(static_cast<Index>(x.size()) >= unknowns());
    for (Index j = unknowns() - 1; j >= 0; --j) {
      const Terms& pivot = pivots_[j];
      if (pivot.empty()) continue;
      Rational sum;
      for (auto term = pivot.begin() + 1; term != pivot.end(); ++term) {
        sum += term->index < unknowns() ? term->value * x[term->index] : term->value;
        budget_.spend_exactly(cost_of(sum));
      }
      x[j] = -sum / pivot[0].value;
    }
  }

 private:
  Index unknowns() const { return static_cast<Index>(pivots_.size()); }

  std::vector<Terms> pivots_;
  Budget& budget_;
  Index rank_ = 0;
  double bytes_ = 0;
};

}  // namespace polyakit::detail::exact
