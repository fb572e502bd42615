// The sampler's view of a problem: equalities only, over variables that each lie in an interval.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

#include <polyakit/detail/sample/tolerances.hpp>

namespace polyakit::detail::sampling {

/// The most entries in `A_transposed`: 2 GB.
inline constexpr double most_row_entries = 2.5e8;
inline constexpr Index most_rows = 4000;

inline void require_room_for_rows(Index count, Index size) {
  require(count <= most_rows && double(count) * double(size) <= most_row_entries,
          "besides strata and bounds, the sampler takes at most ", most_rows, " rows and ", most_row_entries,
          " rows times variables; this problem has ", count, " rows and ", size,
          " variables, slacks included");
}

/// The function prod (M w + offset)^powers of the weights w.
struct Factors {
  Index count() const { return powers.size(); }
  auto values(const Vector& x) const { return M * x.head(M.cols()) + offset; }
  Factors operator()(const Indices& chosen) const {
    return {M(chosen, Eigen::seqN(0, M.cols())), offset(chosen), powers(chosen)};
  }

  Matrix M{};
  Vector offset{}, powers{};
};

/// The density prod x^(alpha - 1) on {lower <= x <= upper, each stratum sums to its share, A x = rhs}.
/// x holds the weights (the entries of p that can vary), then one slack with alpha 1 for each inequality.
/// Two inequalities that bound one sum from both sides share a row and a slack. A factor of the likelihood is
/// a slack whose alpha is its power plus 1, unless there are so many that they are kept in `factors`.
struct StandardForm {
  Vector alpha, lower, upper;
  Indices origin;   ///< Each weight's place in p.
  Indices stratum;  ///< Each weight's stratum. Strata split the weights, and make sum(p) = 1 hold.
  Vector share;
  Matrix A_transposed;  ///< One column for each other equality, then one for each slack.
  Vector rhs;
  Vector interior;
  Vector fixed;          ///< p, with zero in place of the weights.
  Factors factors{};     ///< They multiply the density. Their powers are not negative.
  double log_scale = 0;  ///< The log of the user's density over this one.

  Index size() const { return alpha.size(); }
  Index weights() const { return static_cast<Index>(origin.size()); }
  Index slacks() const { return size() - weights(); }
  Index strata() const { return share.size(); }
  /// The rows other than strata.
  Index constraints() const { return A_transposed.cols(); }
  Index equalities() const { return constraints() - slacks(); }
  Index codimension() const { return strata() + constraints(); }
  Index dimension() const { return size() - codimension(); }
  /// The mean number of rows, strata aside, that a variable is in.
  double density() const { return double((A_transposed.array() != 0).count()) / double(size()); }
  bool has_no_rows_or_bounds() const {
    return constraints() == 0 && (lower.array() == 0).all() && upper.minCoeff() == infinity;
  }
  bool is_bounded(Index i) const { return lower[i] > 0 || upper[i] < infinity; }

  /// The rows that have slacks, over the weights.
  auto inequalities() const { return A_transposed.topRightCorner(weights(), slacks()).transpose(); }

  void set_slacks(Vector& x) const {
    assert(x.size() == size());
    x.tail(slacks()) = rhs.tail(slacks());
    x.tail(slacks()).noalias() -= inequalities() * x.head(weights());
  }

  bool is_inside(const Vector& x) const { return is_within_bounds(x) && has_positive_factors(x); }
  bool is_within_bounds(const Vector& x) const {
    return (x.array() > lower.array()).all() && (x.array() < upper.array()).all();
  }
  bool has_positive_factors(const Vector& x) const {
    return factors.count() == 0 || (factors.values(x).array() > 0).all();
  }

  Vector point(const Vector& x) const {
    Vector p = fixed;
    p(origin) = x.head(weights());
    return p;
  }

  std::vector<Indices> members() const {
    std::vector<Indices> lists(strata());
    for (Index i = 0; i < weights(); ++i) lists[stratum[i]].push_back(i);
    return lists;
  }

  /// The same problem with only the listed slacks, and their inequalities.
  StandardForm keeping(const Indices& kept) const {
    Indices variables(weights()), columns(equalities());
    std::iota(variables.begin(), variables.end(), 0);
    std::iota(columns.begin(), columns.end(), 0);
    for (Index slack : kept) {
      variables.push_back(weights() + slack);
      columns.push_back(equalities() + slack);
    }
    return {alpha(variables),
            lower(variables),
            upper(variables),
            origin,
            stratum,
            share,
            A_transposed(variables, columns),
            rhs(columns),
            interior(variables),
            fixed};
  }
};

/// A bound other than x >= 0. Its slack is sign * (value - x[variable]).
struct Bound {
  Index variable;
  double value, sign;
};

inline std::vector<Bound> list_bounds(const StandardForm& form) {
  std::vector<Bound> bounds;
  for (Index i = 0; i < form.size(); ++i) {
    if (form.lower[i] > 0) bounds.push_back({i, form.lower[i], -1});
    if (form.upper[i] < infinity) bounds.push_back({i, form.upper[i], 1});
  }
  return bounds;
}

/// Writes x, and then the slack of each bound.
inline void write_plain(const std::vector<Bound>& bounds, const Vector& x, Vector& plain) {
  Index i = x.size();
  plain.head(i) = x;
  for (const auto& [variable, value, sign] : bounds) plain[i++] = sign * (value - x[variable]);
}

}  // namespace polyakit::detail::sampling
