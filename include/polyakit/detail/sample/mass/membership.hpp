// Whether points lie in the set, as far as doubles can tell.
#pragma once

#include <polyakit/detail/sample/mass/parts.hpp>
#include <polyakit/detail/sample/mass/tolerances.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::mass {

enum class Place { outside, undecided, inside };

/// `noise` is the error that each variable of x may have.
inline Place place_of(const StandardForm& form, const VectorView& x, const VectorView& noise) {
  Place place = Place::inside;
  for (Index i = 0; i < x.size(); ++i) {
    const double room = std::min(x[i] - form.lower[i], form.upper[i] - x[i]);
    if (room < -noise[i]) return Place::outside;
    if (!(room >= noise[i])) place = Place::undecided;
  }
  return place;
}

/// Tests the inequalities and bounds on weights that are not negative, and meet the other rows.
class Membership {
 public:
  /// The weights have the relative error `margin`.
  Membership(std::shared_ptr<const StandardForm> form, double margin)
      : form_(std::move(form)), margin_(margin), x_(form_->size()), noise_(form_->size()) {}

  Place place(const VectorView& weights) {
    const Index count = weights.size();
    x_.head(count) = weights;
    noise_.head(count) = margin_ * weights;
    for (Index s = 0; s < form_->A_ub.rows(); ++s) {
      double slack = form_->rhs[form_->equalities() + s], terms = 0;
      for (SparseRows::InnerIterator it(form_->A_ub, s); it; ++it) {
        slack -= it.value() * weights[it.col()];
        terms += std::abs(it.value()) * weights[it.col()];
      }
      x_[count + s] = slack;
      noise_[count + s] = margin_ * terms + sampling::least_testable;
    }
    return place_of(*form_, x_, noise_);
  }

  double work() const { return 2 * double(form_->A_ub.nonZeros() + x_.size()); }

 private:
  std::shared_ptr<const StandardForm> form_;
  double margin_;
  Vector x_, noise_;
};

}  // namespace polyakit::detail::mass
