// One constraint, held exactly.
#pragma once

#include <deque>

#include <polyakit/detail/exact/terms.hpp>

namespace polyakit::detail::exact {

/// `a p <= rhs` or `a p = rhs`. On the simplex that is `h p <= 0` or `h p = 0`, with `h = a - rhs`.
struct Row {
  static constexpr Index rhs_index = -1;

  std::vector<int> columns;  ///< Rising; empty if `values` covers every column.
  std::vector<double> values;
  double rhs = 0;
  Terms rationals;  ///< The true entries, by column or `rhs_index`, where the doubles are rounded.
  /// How far each entry of h may lie from what was meant. In space, the share of itself by which an entry
  /// may.
  double tolerance = 0;
  long exponent = 0;  ///< The row as given is this one times 2^exponent.
  Terms recipe;       ///< If derived, the multipliers of the given rows whose h it sums.

  /// Calls `visit(column, value)` for each nonzero.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t k = 0; k < values.size(); ++k)
      if (values[k] != 0) visit(columns.empty() ? static_cast<Index>(k) : columns[k], values[k]);
  }

  double at(Index column) const {
    if (columns.empty()) return values.empty() ? 0 : values[column];
    const auto found = std::lower_bound(columns.begin(), columns.end(), column);
    return found != columns.end() && *found == column ? values[found - columns.begin()] : 0;
  }

  /// a p - rhs.
  double excess(const VectorView& p) const {
    double sum = 0;
    for_each([&](Index j, double value) { sum += value * p[j]; });
    return sum - rhs;
  }

  /// The true entry behind `value`, the double in that column.
  Rational exact(Index column, double value) const {
    const Rational* rational = find_term(rationals, column);
    return rational ? *rational : Rational(value);
  }
  Rational exact_rhs() const { return exact(rhs_index, rhs); }

  /// The double in a column that the row holds, or at `rhs_index`.
  double& entry(Index column) {
    if (column == rhs_index) return rhs;
    if (columns.empty()) return values[column];
    assert(std::binary_search(columns.begin(), columns.end(), column));
    return values[std::lower_bound(columns.begin(), columns.end(), column) - columns.begin()];
  }

  /// The largest absolute entry, the right-hand side included.
  double scale() const {
    const Eigen::Map<const Vector> entries(values.data(), static_cast<Index>(values.size()));
    return std::max(std::abs(rhs), values.empty() ? 0.0 : entries.cwiseAbs().maxCoeff());
  }

  /// Scales by a power of two to bring `scale()` near 1, and rounds the rationals into their places,
  /// which must hold zeros.
  void normalise() {
    assert(is_rising(rationals));
    constexpr long none = std::numeric_limits<long>::min();
    const double largest = scale();
    exponent = largest > 0 ? std::ilogb(largest) : none;
    for (const Term& term : rationals)
      if (term.value != 0) exponent = std::max(exponent, exponent_of(term.value));
    if (exponent == none) exponent = 0;

    // Two factors, since one could overflow.
    constexpr long most_shift = 2000;
    const int shift = static_cast<int>(std::clamp(-exponent, -most_shift, most_shift));
    const double first = std::ldexp(1.0, shift / 2), second = std::ldexp(1.0, shift - shift / 2);
    const std::size_t given = rationals.size();
    const auto rescale = [&](Index column, double& value) {
      const double scaled = value * first * second;
      // An entry that would lose digits to underflow goes on as a rational.
      if (value != 0 && std::abs(scaled) < std::numeric_limits<double>::min())
        rationals.push_back({column, value});
      value = scaled;
    };
    rescale(rhs_index, rhs);
    for (std::size_t k = 0; shift != 0 && k < values.size(); ++k)
      rescale(columns.empty() ? static_cast<Index>(k) : columns[k], values[k]);
    if (rationals.size() > given) sort_terms(rationals);

    Terms rounded;
    for (Term& term : rationals) {
      term.value = times_power_of_two(std::move(term.value), -exponent);
      double& value = entry(term.index);
      value = nearest(term.value);
      if (value != term.value) rounded.push_back(std::move(term));
    }
    rationals = std::move(rounded);
    assert(scale() <= 2);  // The error bounds rely on it.
  }
};

/// Row 0 is sum(p) = 1. Derived rows follow the given ones, and adding one moves no other.
using Rows = std::deque<Row>;

}  // namespace polyakit::detail::exact
