// Where the pilot chains start: apart, so that a kernel which cannot travel between them shows it.
#pragma once

#include <set>

#include <polyakit/detail/sample/kernels/kernel.hpp>
#include <polyakit/detail/sample/moves/jump_table.hpp>

namespace polyakit::detail::sampling {

/// A point far out from `centre`: along variable `lever`, up or down by the sign of `push`, or with a `push`
/// of 0 in a random direction.
inline Vector scatter(const StandardForm& form, const Centre& centre, Engine& rng, double push = 0,
                      Index lever = 0) {
  constexpr double furthest = 2.5;  // In standard deviations.
  // Many factors can leave a zero no mass at all. A pilot's slow way back from there would pass for slow
  // mixing.
  const double share_of_chord = centre.axes.size() > 0 ? 0.7 : 0.99;
  constexpr double least_length = 1e-3;
  const Vector& spread = centre.projector.spread;
  const Vector below = centre.x - form.lower, above = form.upper - centre.x;
  // A tiny alpha has far less room than spread, and would hold all the others back.
  const Vector room = below.cwiseMin(above).cwiseQuotient(furthest * spread).cwiseMin(1);
  Vector step = Vector::NullaryExpr(form.size(), [&](Index i) { return room[i] * normal(rng); });
  if (push != 0) step = push * Vector::Unit(form.size(), lever);
  Projector::Workspace work(form);
  centre.projector.project(step, work);
  if (push != 0) step /= std::max(step.norm(), least_length);  // It is nothing if the rows fix the lever.
  step = furthest * step.cwiseProduct(spread);
  if (centre.axes.size() > 0)
    step = furthest * centre.axes * Vector::NullaryExpr(form.dimension(), [&] { return normal(rng); }).eval();
  const double overshoot = (step.array() / (step.array() < 0).select(-below, above).array()).maxCoeff();
  step /= std::max(overshoot / share_of_chord, 1.0);
  while (!step.isZero(0) && !form.is_within_factors_and_walls(centre.x + step)) step /= 2;
  return centre.x + step;
}

/// The best fits with some poles held off: all of them, each time those that the last fit
/// used, and random sets. Each has another set of poles on, so a mode of any weight has one near it.
inline std::vector<Centre> search_modes(SharedTables& tables, Engine& rng) {
  constexpr std::size_t most_modes = 12;
  constexpr int most_fits = 48, fits_in_turn = 6;
  constexpr double search_work = 3e7;
  constexpr double cost_of_a_unit = 100, least_on = 0.1;  // In the table's units.
  const JumpTable& table = *tables.get<JumpTable>();
  const double fit_work = double(table.rows.size()) * (200 + 20 * double(table.rows.cols()));
  std::vector<Centre> modes;
  std::set<Indices> seen;
  Indices on;
  Vector cost = Vector::Zero(table.unit.size());
  for (int fit = 0; fit < most_fits && modes.size() < most_modes; ++fit) {
    if (fit > fits_in_turn + 2 && fit * fit_work > search_work) break;
    // From all poles but about one, to none.
    const double share_free =
        fit == fits_in_turn ? 0 : std::pow(1.0 + double(table.poles.size()), -uniform(rng));
    if (fit >= fits_in_turn)
      for (Index i : table.poles) cost[i] = uniform(rng) < share_free ? 0 : cost_of_a_unit / table.unit[i];
    else
      for (Index i : on) cost[i] = cost_of_a_unit / table.unit[i];
    Centre best = find_centre(*table.form, least_ordinary_alpha, tables.interrupt, cost);
    on.clear();
    for (Index i : table.poles)
      if (best.x[i] > least_on * table.unit[i]) on.push_back(i);
    if (seen.insert(on).second) modes.push_back(std::move(best));
  }
  return modes;
}

/// Four about the centre, where real chains start, and then some in each mode.
inline std::vector<Vector> pilot_starts(SharedTables& tables, Engine rng) {
  const Target& target = tables.target;
  const StandardForm& form = *target.form;
  std::vector<Vector> starts{target.centre->x, scatter(form, *target.centre, rng)};
  for (double push : {-1, 1})
    starts.push_back(target.levers.empty() ? scatter(form, *target.centre, rng)
                                           : scatter(form, *target.centre, rng, push, target.levers.front()));
  if (!target.has_modes || target.has_only_strata || form.factors.count() > 0 || !JumpTable::can_hold(form))
    return starts;
  // One pilot may leave a sticky mode by luck, so a small problem starts several in each.
  constexpr Index small_size = 100;
  constexpr std::size_t pilots_if_small = 8;
  const std::size_t least_in_modes = form.size() <= small_size ? pilots_if_small : 0;
  const std::vector<Centre> modes = search_modes(tables, rng);
  for (std::size_t k = 0; k < std::max(modes.size(), least_in_modes); ++k)
    starts.push_back(scatter(form, modes[k % modes.size()], rng));
  return starts;
}

}  // namespace polyakit::detail::sampling
