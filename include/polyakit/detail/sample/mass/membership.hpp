// Whether points lie in the set, as far as doubles can tell.
#pragma once

#include <polyakit/detail/sample/mass/parts.hpp>
#include <polyakit/detail/sample/mass/tolerances.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::mass {

enum class Place { outside, undecided, inside };

/// What the variables so far say of one point, or of one in each lane.
template <class Value>
struct Verdict {
  /// `noise` is the error that variable i may have.
  void add(const StandardForm& form, Index i, Value x, Value noise) {
    const Value below = x - form.lower[i], above = form.upper[i] - x;
    is_outside |= (below < -noise) | (above < -noise);
    is_doubtful |= ((below >= noise) & (above >= noise)) == 0;
  }

  decltype(Value{} < Value{}) is_outside{}, is_doubtful{};
};

inline Place place_of(bool is_outside, bool is_doubtful) {
  return is_outside ? Place::outside : is_doubtful ? Place::undecided : Place::inside;
}

inline Place place_of(const StandardForm& form, const VectorView& x, const VectorView& noise) {
  Verdict<double> verdict;
  for (Index i = 0; i < x.size(); ++i) verdict.add(form, i, x[i], noise[i]);
  return place_of(verdict.is_outside, verdict.is_doubtful);
}

/// Tests the inequalities and bounds on weights that are not negative, and meet the other rows.
class Membership {
 public:
  /// The weights have the relative error `margin`.
  Membership(std::shared_ptr<const StandardForm> form, double margin)
      : form_(std::move(form)), margin_(margin) {}

  template <class Value>
  Verdict<Value> judge(const Value* weights) const {
    const StandardForm& form = *form_;
    Verdict<Value> verdict;
    for (Index i = 0; i < form.weights(); ++i) verdict.add(form, i, weights[i], margin_ * weights[i]);
    for (Index s = 0; s < form.slacks(); ++s) {
      Value terms{}, slack = terms + form.rhs[form.equalities() + s];
      sampling::for_each_term(form.A_ub, s, [&](Index i, double value) {
        slack -= value * weights[i];
        terms += std::abs(value) * weights[i];
      });
      verdict.add(form, form.weights() + s, slack, margin_ * terms + sampling::least_testable);
    }
    return verdict;
  }

  Place place(const VectorView& weights) const {
    const auto [is_outside, is_doubtful] = judge(weights.data());
    return place_of(is_outside, is_doubtful);
  }

  double work() const { return 2 * double(form_->A_ub.nonZeros() + form_->size()); }

 private:
  std::shared_ptr<const StandardForm> form_;
  double margin_;
};

}  // namespace polyakit::detail::mass
