// Chooses the kernel and the thinning, by a race of pilot runs. Nothing adapts afterwards.
#pragma once

#include <polyakit/sample/trial.hpp>

namespace polyakit {

/// No kernel gave nearly independent draws within the warm-up's budget.
struct MixingError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Always advances the trial that could still be cheapest, until that one is measured.
/// With `must_mix` false, it settles for the most promising trial when the budget ends.
inline Trial race(Trial::Context context, Method method, bool must_mix) {
  const Target& target = *context.target;
  std::vector<Trial> trials;
  for (const Candidate& candidate : list_candidates(target, method, !must_mix))
    trials.emplace_back(candidate);
  const double rows = std::min(double(target.form->rows.cols()), 300.0);
  const double budget =
      std::max(3e10, double(target.form->size()) * (2e6 + 300 * rows * rows)) * (must_mix ? 1 : 0.03);
  // A trial must promise a clear gain over one that is measured, or it is not worth its pilot runs.
  const auto score = [](const Trial& trial) { return trial.cost * (trial.is_measured ? 0.6 : 1); };
  const auto cheapest = [&](auto is_eligible) -> Trial* {
    Trial* best = nullptr;
    for (Trial& trial : trials)
      if (trial.cost < infinity && is_eligible(trial) && (!best || score(trial) < score(*best)))
        best = &trial;
    return best;
  };
  const auto is_affordable = [&](const Trial& trial) {
    return trial.is_measured || context.spent + (trial.kernel ? trial.next_work() : 64 * trial.cost) < budget;
  };
  while (Trial* trial = cheapest(is_affordable)) {
    if (trial->is_measured) return std::move(*trial);
    trial->advance(context);
  }
  while (Trial* trial = must_mix ? nullptr : cheapest([](const Trial&) { return true; })) {
    if (trial->kernel) return std::move(*trial);
    trial->advance(context);
  }
  if ((target.needs_logs || target.leans_on_poles) && !target.can_pivot)
    throw MixingError(
        "alphas this small need the kernel that works in logs, and this problem has too many rows "
        "and variables for it; raise the smallest alphas, or name a method and set thin at your own risk");
  throw MixingError(message("the warm-up found no way to nearly independent draws within its budget; ",
                            method == Method::automatic ? "" : "try the automatic method, or ",
                            "set thin yourself, and judge the run by its effective sample size and R-hat"));
}

}  // namespace detail
}  // namespace polyakit
