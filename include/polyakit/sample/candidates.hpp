// The tunings that the warm-up tries, each with a guess at the least that an effective draw could cost.
#pragma once

#include <polyakit/sample/tuning.hpp>

namespace polyakit {

enum class Method { automatic, tilt, hit_and_run, billiard, isotropic };

namespace detail {

struct Candidate {
  Tuning tuning;
  double least_cost;
};

inline void add_tilt_candidates(const Target& target, std::vector<Candidate>& candidates) {
  const StandardForm& form = *target.form;
  std::vector<std::size_t> counts;
  for (double looseness : {2.0, 8.0, 0.0}) {
    const std::size_t tight = tight_slacks(form, *target.centre, looseness).size();
    if (std::count(counts.begin(), counts.end(), tight)) continue;
    const double rows = double(form.equalities()) + double(tight);
    const double cost =
        double(form.size()) * (4 + 0.5 * rows + 0.06 * rows * rows) * (counts.empty() ? 1 : 10);
    Tuning tuning{KernelKind::tilt};
    tuning.looseness = looseness;
    candidates.push_back({tuning, cost});
    counts.push_back(tight);
  }
}

inline void add_hit_and_run_candidates(const Target& target, bool with_pools,
                                       std::vector<Candidate>& candidates) {
  const StandardForm& form = *target.form;
  const double size = double(form.size()), dimension = double(form.dimension());
  const double density = double((form.rows.array() != 0).count()) / size;
  if (target.can_pivot && (target.needs_logs || form.alpha.minCoeff() < 0.6))
    candidates.push_back({{KernelKind::pivot}, 2 * dimension * (400 + size + 100 * density)});
  if (!with_pools) return;
  const double cost =
      dimension * (1 + density / 2) * (10 + density) * ((form.alpha.array() == 1).all() ? 1 : 6);
  Tuning tuning{KernelKind::circuits};
  tuning.moves = (form.dimension() + 1) / 2;
  candidates.push_back({tuning, cost});
  tuning.kernel = KernelKind::tableau;
  candidates.push_back({tuning, cost * std::max(1.0, dimension / (20 * (size - dimension)))});
}

inline void add_billiard_candidates(const Target& target, std::vector<Candidate>& candidates) {
  const StandardForm& form = *target.form;
  const double size = double(form.size()), least = std::min(form.alpha.minCoeff(), 1.0);
  const double cost = (200 + size * (8 + 0.3 * double(form.dimension()))) / (least * least * least);
  Tuning tuning{KernelKind::billiard};
  tuning.time = 4.2;
  if (form.alpha.maxCoeff() < 3) candidates.push_back({tuning, cost});
  tuning.time = 1.9;
  tuning.step = 0.6;
  if (form.alpha.maxCoeff() > 1.2) candidates.push_back({tuning, 2 * cost});
}

/// `is_forced`: run the named method even where it could be wrong without showing it.
inline std::vector<Candidate> list_candidates(const Target& target, Method method, bool is_forced) {
  std::vector<Candidate> candidates;
  const bool is_automatic = method == Method::automatic;
  const bool can_walk = !target.needs_logs && !target.leans_on_poles;
  const auto wants = [&](Method family, bool is_safe) {
    if (is_automatic) return is_safe && (family == Method::tilt || !target.has_only_strata);
    return method == family && (is_safe || is_forced);
  };
  if (wants(Method::tilt, !target.needs_logs)) add_tilt_candidates(target, candidates);
  if (wants(Method::billiard, can_walk)) add_billiard_candidates(target, candidates);
  if (wants(Method::hit_and_run, true))
    add_hit_and_run_candidates(target, can_walk || (is_forced && !is_automatic && !target.can_pivot),
                               candidates);
  if (!is_automatic && wants(Method::isotropic, can_walk)) candidates.push_back({{KernelKind::isotropic}, 0});
  return candidates;
}

}  // namespace detail
}  // namespace polyakit
