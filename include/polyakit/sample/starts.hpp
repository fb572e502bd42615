// Where the pilot chains start: apart, so that a kernel which cannot travel between them shows it.
#pragma once

#include <set>

#include <polyakit/sample/jump_table.hpp>
#include <polyakit/sample/kernel.hpp>

namespace polyakit::detail {

/// The centre, where real chains start, and points far out along the strongest lever and random directions.
inline std::vector<Vector> scattered_starts(const Target& target, Engine& rng) {
  constexpr double furthest = 2.5, share_of_chord = 0.99;  // The first is in standard deviations.
  const StandardForm& form = *target.form;
  const auto& [centre, rate, projector] = *target.centre;
  Projector::Workspace work(form);
  std::vector<Vector> starts{centre};
  for (double push : {-1, 1, 0}) {
    Vector step = Vector::NullaryExpr(form.size(), [&] { return normal(rng); });
    if (push != 0 && !target.levers.empty()) step = push * Vector::Unit(form.size(), target.levers.front());
    const double before = step.norm();
    projector.project(step, work);
    if (step.norm() < 1e-6 * before) step.setZero();  // The rows fix the lever.
    step = (furthest * std::sqrt(before / std::max(step.norm(), 1e-6)) * step).cwiseProduct(projector.spread);
    const Vector room = (step.array() < 0).select(centre - form.lower, form.upper - centre);
    const double overshoot = step.cwiseAbs().cwiseQuotient(room).maxCoeff() / share_of_chord;
    starts.push_back(centre + step / std::max(overshoot, 1.0));
  }
  return starts;
}

/// The centre, and the best fits with some poles held off: all of them, each time those that the last fit
/// used, and random sets. Each start has another set of poles on, so a mode of any weight has one near it.
inline std::vector<Vector> starts_in_modes(Workshop& workshop, Engine& rng) {
  constexpr std::size_t most_starts = 16;
  constexpr int most_fits = 48, fits_in_turn = 6;
  constexpr double search_work = 3e7;
  constexpr double cost_of_a_unit = 100, least_on = 0.1;  // In the table's units.
  const JumpTable& table = *workshop.shared<JumpTable>();
  const double fit_work = double(table.rows.size()) * (200 + 20 * double(table.rows.cols()));
  std::vector<Vector> starts{workshop.target.centre->x};
  std::set<Indices> seen;
  Indices on;
  Vector cost = Vector::Zero(table.unit.size());
  for (int fit = 0; fit < most_fits && starts.size() < most_starts; ++fit) {
    if (fit > fits_in_turn + 2 && fit * fit_work > search_work) break;
    // From all poles but about one, to none.
    const double share_free =
        fit == fits_in_turn ? 0 : std::pow(1.0 + double(table.poles.size()), -uniform(rng));
    if (fit >= fits_in_turn)
      for (Index i : table.poles) cost[i] = uniform(rng) < share_free ? 0 : cost_of_a_unit / table.unit[i];
    else
      for (Index i : on) cost[i] = cost_of_a_unit / table.unit[i];
    Vector x = CentreSearch(*table.form, least_ordinary_alpha, cost).run(workshop.interrupt).x;
    on.clear();
    for (Index i : table.poles)
      if (x[i] > least_on * table.unit[i]) on.push_back(i);
    if (seen.insert(on).second) starts.push_back(std::move(x));
  }
  return starts;
}

inline std::vector<Vector> pilot_starts(Workshop& workshop, Engine rng) {
  const Target& target = workshop.target;
  if (!target.has_modes || target.has_only_strata || !JumpTable::can_hold(*target.form))
    return scattered_starts(target, rng);
  // One pilot may leave a sticky mode by luck, so a small problem starts several in each.
  const std::size_t least_starts = target.form->size() <= 100 ? 12 : 4;
  std::vector<Vector> starts = starts_in_modes(workshop, rng);
  for (std::size_t k = 0; starts.size() < least_starts; ++k) starts.push_back(Vector(starts[k]));
  return starts;
}

}  // namespace polyakit::detail
