// The least and greatest value of a linear function on a reduced set.
#pragma once

#include <polyakit/detail/exact/guess/barrier.hpp>
#include <polyakit/detail/exact/prove/simplex.hpp>

namespace polyakit::detail::exact {

/// The least `cost p` by the barrier method, if a lower and an upper bound on it come to agree.
/// No cost exceeds 1 in size.
inline std::optional<double> lowest_in_doubles(const ScaledSystem& scaled, const Vector& cost,
                                               const Vector& interior, Budget& budget) {
  constexpr int most_iterations = 150;
  constexpr double least_gap = 1e-15;
  const Index n = scaled.cols();
  const Vector start = standard_point(scaled, interior);
  if (!(start.minCoeff() > 0)) return std::nullopt;
  Vector padded = Vector::Zero(start.size());
  padded.head(n) = cost;
  double below = -infinity, above = infinity;
  for (const bool moves_origin : {true, false}) {
    Barrier path(scaled, {}, padded, start, 0, budget);
    for (int iteration = 0;
         iteration < most_iterations && above - below > range_target && path.gap() > least_gap; ++iteration) {
      if (!path.step()) break;
      if (path.gap() < range_guarantee) {
        // Any y bounds the cost from below; the point's own cost, allowing for its drift, from above.
        Vector y = path.y;
        y.tail(scaled.inequalities()) = y.tail(scaled.inequalities()).cwiseMax(0);
        const Vector x = path.point(), drift = standard_product(scaled, x) - scaled.rhs;
        below = std::max(below, (scaled.W.row_sum(y) + cost).minCoeff() - y.dot(scaled.rhs));
        above = std::min(above, padded.dot(x) + y.cwiseAbs().dot(drift.cwiseAbs()));
      }
      if (moves_origin) path.move_origin(Vector::Ones(start.size()));
    }
    if (above - below < range_good_enough) break;
  }
  return std::abs(above - below) < range_guarantee ? std::optional(below) : std::nullopt;
}

/// The least and greatest `c p`: exact before rounding if the rows are few, and otherwise good to
/// at least seven digits of the spread of c, and usually twelve.
inline std::pair<double, double> range_of(Workspace& work, const Live& live, const System& system,
                                          const Vector& interior, const Row& c) {
  const auto unscaled = [&](const Rational& value) {
    return nearest(times_power_of_two(value * work.total, c.exponent));
  };
  const CoefficientRange range = coefficient_range(c, live);
  const double middle = (range.least + range.greatest) / 2, radius = range.greatest - middle;
  const auto rows = static_cast<Index>(system.equalities.size() + system.inequalities.size());
  const bool is_large =
      rows > most_exact_range_rows || (rows > 1 && live.count() > most_exact_range_variables);
  if (radius > 0 && is_large) {
    Vector cost = Vector::Constant(live.count(), -middle / radius);
    live.for_each(c, [&](Index j, double value) { cost[j] = (value - middle) / radius; });
    const ScaledSystem scaled(work, live, system);
    if (const auto low = lowest_in_doubles(scaled, cost, interior, work.budget))
      if (const auto high = lowest_in_doubles(scaled, -cost, interior, work.budget)) {
        const auto value = [&](double x) {
          return unscaled(std::clamp(middle + radius * x, range.least, range.greatest));
        };
        return std::minmax({value(*low), value(-*high)});
      }
  }
  std::vector<Rational> cost(live.count());
  live.for_each(c, [&](Index j, double value) { cost[j] = c.exact(live.columns[j], value); });
  Simplex simplex(work, live, system);
  const double low = unscaled(simplex.lowest(cost));
  for (Rational& value : cost) value = -value;
  return {low, unscaled(-simplex.lowest(cost))};
}

}  // namespace polyakit::detail::exact
