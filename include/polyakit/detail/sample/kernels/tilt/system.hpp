// The equations of the tilt kernel, laid out for the solver. docs/methods.md derives them.
#pragma once

#include <array>

#include <polyakit/detail/sample/problem/centre.hpp>

namespace polyakit::detail::sampling {

/// The importance weight falls about as exp(-sum leverage x / centre). Drawing each gamma variate at a rate
/// a little off 1 cancels that. The damping keeps the weights' tails light.
inline Vector excess_rates(const StandardForm& form, const Centre& centre) {
  const Vector is_gamma =
      Vector::NullaryExpr(form.size(), [&](Index i) { return form.is_bounded(i) ? 0.0 : 1.0; });
  const Vector scale = is_gamma.cwiseQuotient(form.alpha.cwiseSqrt());
  Vector slope = centre.leverage.cwiseProduct(scale);
  Projector::Workspace work(form);
  centre.projector.project(slope, work);
  slope.array() *= scale.array();
  return slope.array() / (1 + 2 * slope.array().abs());
}

/// One column for each variable, with x = offset + unit * y. A tilt theta gives the column the rate
/// r = base + theta . coefficients. Then y is g / r for a gamma variate g or, in a bounded column, a quantile
/// of the density exp(-r y) on (0, 1). The rows are orthonormal at the centre, where theta is zero.
struct TiltSystem {
  /// Rows other than strata go in panels of four, which fit the registers.
  static constexpr Index panel_width = 4;
  using Panel = std::array<double, panel_width>;

  /// Neighbouring columns of one stratum and kind, few enough to stay in the first-level cache.
  struct Chunk {
    static constexpr Index most_columns = 64;
    Index begin, end, stratum;
    bool is_bounded;
  };

  /// Every bounded variable of `form` must have a finite upper bound. Its base rate takes in the
  /// tangent of (alpha - 1) log x at the centre, and the importance weight takes the rest.
  TiltSystem(const StandardForm& form, const Centre& centre, const Interrupt& interrupt)
      : strata(form.strata() + 1),
        rows(form.constraints()),
        panels((rows + panel_width - 1) / panel_width),
        variable(form.size()),
        coefficients(panels * form.size()),
        target(Vector::Zero(strata + panels * panel_width)),
        gross(target) {
    const auto group = [&](Index i) {
      return std::pair(i < form.weights() ? form.stratum[i] : strata - 1, form.is_bounded(i));
    };
    std::iota(variable.begin(), variable.end(), 0);
    std::stable_sort(variable.begin(), variable.end(), [&](Index a, Index b) { return group(a) < group(b); });

    const Projector& projector = centre.projector;
    const auto span = projector.row_basis(form, interrupt);
    shape = form.alpha(variable);
    offset = form.lower(variable);
    leverage = centre.leverage(variable);
    excess_rate = excess_rates(form, centre)(variable);
    for (Vector* vector : {&unit, &base, &middle, &in_stratum}) vector->resize(size());
    for (Index c = 0; c < size(); ++c) {
      const Index i = variable[c];
      const auto [stratum, is_bounded] = group(i);
      if (c == 0 || group(variable[c - 1]) != group(i) || c - chunks.back().begin == Chunk::most_columns)
        chunks.push_back({c, c, stratum, is_bounded});
      ++chunks.back().end;
      unit[c] = is_bounded ? form.upper[i] - form.lower[i] : 1 / centre.rate[i];
      base[c] = is_bounded ? (centre.rate[i] - (shape[c] - 1) / centre.x[i]) * unit[c] : 1;
      middle[c] = (centre.x[i] - offset[c]) / unit[c];
      const double scale = unit[c] / projector.spread[i];
      in_stratum[c] = scale * span->stratum_part[i];
      gross[stratum] = target[stratum] += in_stratum[c] * middle[c];
      for (Index k = 0; k < rows; ++k) {
        const double coefficient = scale * span->basis(i, k);
        coefficients[k / panel_width * size() + c][k % panel_width] = coefficient;
        target[strata + k] += coefficient * middle[c];
        gross[strata + k] += std::abs(coefficient * middle[c]);
      }
      has_bounded_weights |= is_bounded && i < form.weights();
    }
  }

  Index size() const { return static_cast<Index>(variable.size()); }
  const Panel* panel(Index p, const Chunk& chunk) const { return &coefficients[p * size() + chunk.begin]; }

  Index strata;  ///< The last holds the slacks, and has no equation.
  Index rows, panels;
  Indices variable;
  std::vector<Chunk> chunks;
  std::vector<Panel> coefficients;
  Vector in_stratum;  ///< The coefficient in the column's own stratum.
  Vector shape, excess_rate, offset, unit, base, leverage;
  Vector middle;  ///< y at the centre.
  Vector target;  ///< The right-hand sides: strata, then the other rows.
  Vector gross;   ///< The sum of the sizes of each row's terms, which sets its rounding.
  bool has_bounded_weights = false;
};

}  // namespace polyakit::detail::sampling
