// Explains an empty set by a few of its constraints.
#pragma once

#include <polyakit/detail/exact/conflict_message.hpp>
#include <polyakit/detail/exact/facial_reduction.hpp>
#include <polyakit/detail/exact/range.hpp>

namespace polyakit::detail::exact {

/// The face with no rows but those of y.
inline Face restricted(const Face& face, const Terms& y) {
  Face part{face.live, std::vector<Role>(face.roles.size(), Role::absent)};
  part.roles[0] = Role::equality;
  for (const Term& term : y) part.roles[term.index] = face.roles[term.index];
  return part;
}

/// Removes rows from a proof of emptiness while the rest stays empty, within a budget of work.
/// Rows go before bounds, light ones first, and in large batches while that succeeds.
inline Terms smallest_conflict(Workspace& work, const Face& start, const std::vector<Source>& sources,
                               Terms y) {
  const double most_spent = 2 * work.budget.spent() + conflict_operations;
  const auto is_bound = [&](Index id) { return sources[id].kind >= Source::lower; };
  std::vector<char> is_needed(start.roles.size());
  for (std::size_t batch = y.size(), failures = 0;
       y.size() > 1 && work.budget.spent() < most_spent && failures < most_conflict_failures;) {
    std::vector<std::pair<double, Index>> candidates;
    for (const bool bounds : {false, true})
      if (candidates.empty())
        for (const Term& term : y)
          if (!is_needed[term.index] && is_bound(term.index) == bounds)
            candidates.emplace_back(std::abs(term.value.get_d()), term.index);
    if (candidates.empty()) break;
    std::sort(candidates.begin(), candidates.end());
    batch = std::clamp<std::size_t>(batch, 1, (candidates.size() + 1) / 2);

    Face trial = restricted(start, y);
    for (std::size_t k = 0; k < batch; ++k) trial.roles[candidates[k].second] = Role::absent;
    Terms rest;
    for (const Term& term : y)
      if (trial.roles[term.index] != Role::absent) rest.push_back(term);
    if (verify(work, start, rest).kind != Certificate::empty) {
      FacialReduction reduction = reduce_faces(work, std::move(trial));
      work.rows.resize(start.roles.size());
      rest = reduction.outcome == FacialReduction::empty ? std::move(reduction.y) : Terms{};
    }
    if (!rest.empty()) {
      y = std::move(rest);
      batch *= 2;
    } else {
      if (batch == 1) is_needed[candidates[0].second] = true;
      batch = batch == 1 && candidates.size() == 1 ? y.size() : batch / 2;
      ++failures;
    }
  }
  return y;
}

inline void require_live_groups(const Rows& rows, const std::vector<Source>& sources, const Live& live) {
  for (std::size_t id = 0; id < sources.size(); ++id) {
    if (sources[id].kind != Source::group || coefficient_range(rows[id], live).greatest > 0) continue;
    Indices zeros;
    rows[id].for_each([&](Index j, double) { zeros.push_back(j); });
    throw InfeasibleError(message("every alpha in ", sources[id].name(), " is 0, so it cannot sum to 1"),
                          {{}, zeros, {}});
  }
}

/// The error for a set that `proof` shows to be empty.
inline InfeasibleError explain(Workspace& work, Face start, const std::vector<Source>& sources, Terms proof) {
  work.simplex_limit = most_conflict_simplex_size;
  Terms y = smallest_conflict(work, start, sources, std::move(proof));
  InfeasibleError::Conflict conflict;
  if (const Indices forced = start.live.zeros(); !forced.empty()) {
    // Blame the zeros only if the rows do not conflict without them.
    start.live.restore(forced);
    if (FacialReduction reduction = reduce_faces(work, restricted(start, y));
        reduction.outcome == FacialReduction::empty)
      y = std::move(reduction.y);
    const DualSlack z = dual_slack(work, start.live, y);
    Live blamed = start.live;
    blamed.remove(columns_above(z, start.live, z.tolerance + z.error));
    std::set_intersection(forced.begin(), forced.end(), blamed.columns.begin(), blamed.columns.end(),
                          std::back_inserter(conflict.zeros));
    start.live.remove(conflict.zeros);
  }

  Terms rows, bounds;
  for (const Term& term : y)
    if (const Source::Kind kind = sources[term.index].kind; kind != Source::group)
      (kind >= Source::lower ? bounds : rows).push_back(term);
  for (const Terms* part : {&rows, &bounds})
    for (const Term& term : *part)
      conflict.certificate.push_back(
          {sources[term.index], times_power_of_two(term.value, -work.rows[term.index].exponent)});
  double wanted = 0;
  if (rows.size() == 1 && work.in_simplex) {
    const Row& row = work.rows[rows[0].index];
    wanted = double(work.total) * std::scalbln(row.rhs, row.exponent);
    // Under all the bounds, if any take part: the other end of the range depends on other ones.
    for (std::size_t id = 1; id < sources.size(); ++id)
      if (sources[id].kind != Source::group && (bounds.empty() || sources[id].kind < Source::lower))
        start.roles[id] = Role::absent;
    if (const FacialReduction rest = reduce_faces(work, start); rest.outcome == FacialReduction::interior)
      conflict.reach = range_of(work, rest.face.live, rest.system, rest.point, row);
  }
  const std::string text = describe(conflict, wanted, work.in_simplex);
  return {text, std::move(conflict)};
}

}  // namespace polyakit::detail::exact
