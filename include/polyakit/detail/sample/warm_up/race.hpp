// Chooses the kernel and the thinning, by a race of pilot runs. Nothing adapts afterwards.
#pragma once

#include <polyakit/detail/sample/warm_up/pilot.hpp>
#include <polyakit/sample/mixing_error.hpp>

namespace polyakit::detail::sampling {

/// The candidates of a method. `is_forced`: if it has no kernel to trust, take those that could be wrong
/// without showing it. Throws MixingError if there are none.
inline std::vector<Candidate> list_candidates(const Target& target, Method method, bool is_forced) {
  constexpr double least_share_kept = 0.06;
  const bool is_automatic = method == Method::automatic;
  std::vector<Candidate> trusted, untrusted;
  std::string reason;
  for (const KernelType& type : kernel_types) {
    if (is_automatic ? type.use == Use::on_request : type.method != method) continue;
    const double share_kept = type.takes_walls ? 1 : target.share_inside;
    if (!type.sees_all_of(target) || share_kept < least_share_kept) continue;
    const std::string too_large = type.why_too_large(target), doubt = type.why_untrusted(target);
    const std::vector<Candidate> candidates = type.candidates(target);
    if (candidates.empty()) continue;
    if (reason.empty() || type.use == Use::last_resort) reason = too_large.empty() ? doubt : too_large;
    if (!too_large.empty()) continue;
    for (Candidate candidate : candidates) {
      candidate.tuning.kernel = kind_of(type);
      candidate.least_cost /= share_kept;
      candidate.is_unbeatable &= doubt.empty();
      if (candidate.is_unbeatable) return {candidate};
      (doubt.empty() ? trusted : untrusted).push_back(candidate);
    }
  }
  if (!trusted.empty()) return trusted;
  if (is_forced && !is_automatic && !untrusted.empty()) return untrusted;
  if (reason.empty()) reason = "this method does not take so many factors or inequalities";
  throw MixingError(message(
      reason, is_automatic ? "; raise the smallest alphas, or name a method and set thin at your own risk"
                           : "; try the automatic method"));
}

inline Pilot without_pilot_runs(const Target& target, const Candidate& independent,
                                const Interrupt& interrupt) {
  Pilot chosen(independent);
  SharedTables tables(target, interrupt);
  chosen.kernel = make_kernel(tables, chosen.tuning);
  chosen.tuning.burn_in = 1;
  return chosen;
}

/// Large problems get more: enough for the pilots of a kernel that is quadratic in the rows.
inline double warm_up_budget(const StandardForm& form) {
  constexpr double most_counted_rows = 300, work_a_squared_row = 300;
  const double rows = std::min(double(form.constraints()), most_counted_rows);
  return std::max(least_warm_up_budget,
                  double(form.size()) * (warm_up_budget_a_variable + work_a_squared_row * rows * rows));
}

inline std::pair<std::unique_ptr<Kernel>, Tuning> warm_up_part(const std::shared_ptr<const Target>& target,
                                                               const Interrupt& interrupt);

/// A challenger may take half the work that the leader took, or a moment. For more, it must promise a gain
/// that is clear even if its guess is as optimistic as guesses are.
inline bool may_challenge(const Pilot& pilot, const Pilot& leader) {
  constexpr double share_of_work = 0.5, moment = 5e7, sure_gain = 0.25;
  return pilot.next_work() < std::max(share_of_work * leader.spent - pilot.spent, moment) ||
         pilot.cost < sure_gain * leader.cost;
}

/// Always advances the pilot that could still be cheapest, until that one is measured.
/// If the user sets the thinning, it settles for the most promising pilot when the budget ends.
inline Pilot race(const std::shared_ptr<const Target>& shared_target, const RowMatrixView& outmat,
                  std::uint64_t seed, const WarmUpOptions& options) {
  const Target& target = *shared_target;
  const Method method = options.method;
  const bool must_mix = options.thin == 0;
  std::vector<Pilot> pilots;
  for (const Candidate& candidate : list_candidates(target, method, !must_mix)) {
    if (candidate.is_unbeatable) return without_pilot_runs(target, candidate, options.interrupt);
    pilots.emplace_back(candidate);
  }
  Pilot::Context context{shared_target, outmat, seed, options.threads, options.interrupt};
  context.tables.warm_up = warm_up_part;
  constexpr double share_if_thinned = 0.03;
  const double budget = warm_up_budget(*target.form) * (must_mix ? 1 : share_if_thinned);
  // A pilot must promise a clear gain over one that is measured, or it is not worth its pilot runs.
  constexpr double clear_gain = 0.6;
  const auto score = [](const Pilot& pilot) {
    return pilot.cost * (pilot.is_measured || pilot.is_nearly_independent() ? clear_gain : 1);
  };
  const auto cheapest = [&](auto is_eligible) -> Pilot* {
    Pilot* best = nullptr;
    for (Pilot& pilot : pilots)
      if (pilot.cost < infinity && is_eligible(pilot) && (!best || score(pilot) < score(*best)))
        best = &pilot;
    return best;
  };
  const auto can_go_on = [&](const Pilot& pilot) {
    if (pilot.is_measured) return true;
    const Pilot* leader = cheapest([](const Pilot& other) { return other.is_measured; });
    return context.spent + pilot.next_work() < budget && (!leader || may_challenge(pilot, *leader));
  };
  while (Pilot* pilot = cheapest(can_go_on)) {
    if (pilot->is_measured) return std::move(*pilot);
    pilot->advance(context);
  }
  while (Pilot* pilot = must_mix ? nullptr : cheapest([](const Pilot&) { return true; })) {
    if (pilot->kernel) return std::move(*pilot);
    pilot->advance(context);
  }
  const bool all_gave_up = !cheapest([](const Pilot&) { return true; });
  throw MixingError(message("the warm-up found no way to nearly independent draws",
                            all_gave_up ? ", as each kernel failed its own checks; " : " within its budget; ",
                            method == Method::automatic ? "" : "try the automatic method, or ",
                            "set thin yourself, and judge the run by its effective sample size and R-hat"));
}

/// With a fixed seed, so that the same problem gives the same kernel.
inline std::pair<std::unique_ptr<Kernel>, Tuning> warm_up_part(const std::shared_ptr<const Target>& target,
                                                               const Interrupt& interrupt) {
  WarmUpOptions options;
  options.threads = 1;
  options.interrupt = interrupt;
  const RowMatrix no_outputs;
  Pilot winner = race(target, no_outputs, 0, options);
  return {std::move(winner.kernel), winner.tuning};
}

}  // namespace polyakit::detail::sampling
