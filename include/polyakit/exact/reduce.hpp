// The exact reduction: floating point guesses, and a certificate decides.
#pragma once

#include <memory>

#include <polyakit/exact/constraints.hpp>
#include <polyakit/exact/infeasible_error.hpp>

namespace polyakit {

/// The set of points that satisfy some constraints. Its methods may run on several threads.
class Reduction {
 public:
  /// Throws InfeasibleError if the set is empty, and std::invalid_argument if it is unbounded.
  explicit Reduction(Constraints constraints, const Interrupt& interrupt = {});

  Polytope polytope;       ///< The set in doubles, for the sampler. The methods below do not need it.
  Indices implied_rows;    ///< The rows of A_ub that hold with equality on the whole set.
  Indices zero_variables;  ///< The variables that are zero on the whole set.

  /// The variables that are constant on the set. `interior_point` has their values.
  Indices fixed_variables(const Interrupt& interrupt = {}) const;

  Index size() const;
  Index dimension() const;

  /// A point of the set at which every variable and every slack is positive that can be.
  Vector interior_point() const;
  /// The same in rationals, which satisfy the exact rows exactly.
  std::vector<Rational> exact_interior_point(const Interrupt& interrupt = {}) const;

  static constexpr double default_tolerance = 1e-10;
  /// Whether p violates no constraint by more than `tolerance` times the row's scale, beyond the float rule.
  /// In space, that scale is the sum of the sizes of the row's terms at p and at a typical point of the set.
  bool contains(const VectorView& p, double tolerance = default_tolerance) const;
  /// Whether p satisfies the exact rows exactly, and the others by the float rule.
  bool contains(const std::vector<Rational>& p, const Interrupt& interrupt = {}) const;

  /// The least and greatest `c p` on the set.
  std::pair<double, double> range(const VectorView& c, const Interrupt& interrupt = {}) const;

 private:
  struct State;
  void require_size(const char* name, Index entries) const;

  std::shared_ptr<State> state_;
};

/// Finds the dimension of the set, its implied equalities and zero variables, and an interior point.
/// Throws InfeasibleError if it is empty. Move the constraints in to save a copy.
inline Reduction reduce(Constraints constraints, const Interrupt& interrupt = {}) {
  return Reduction(std::move(constraints), interrupt);
}

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/exact/reduce.ipp>
#endif
