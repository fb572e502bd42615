// Chooses the kernel and the thinning, by a race of pilot runs. Nothing adapts afterwards.
#pragma once

#include <polyakit/sample/trial.hpp>

namespace polyakit {

/// No kernel gave nearly independent draws within the warm-up's budget.
struct MixingError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {

/// The candidates of a method. `is_forced`: if it has no kernel to trust, take those that could be wrong
/// without showing it. Throws MixingError if there are none.
inline std::vector<Candidate> list_candidates(const Target& target, Method method, bool is_forced) {
  const bool is_automatic = method == Method::automatic;
  std::vector<Candidate> trusted, untrusted;
  std::string hindrance;
  for (const KernelType& type : kernel_types) {
    if (is_automatic ? type.standing == Standing::on_request : type.method != method) continue;
    const std::string obstacle = type.obstacle(target), doubt = type.doubt(target);
    const std::vector<Candidate> candidates = type.candidates(target);
    if (candidates.empty()) continue;
    if (hindrance.empty() || type.standing == Standing::last_resort)
      hindrance = obstacle.empty() ? doubt : obstacle;
    if (!obstacle.empty()) continue;
    for (Candidate candidate : candidates) {
      candidate.tuning.kernel = kind_of(type);
      if (candidate.is_unbeatable) return {candidate};
      (doubt.empty() ? trusted : untrusted).push_back(candidate);
    }
  }
  if (!trusted.empty()) return trusted;
  if (is_forced && !is_automatic && !untrusted.empty()) return untrusted;
  throw MixingError(message(
      hindrance, is_automatic ? "; raise the smallest alphas, or name a method and set thin at your own risk"
                              : "; try the automatic method"));
}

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
  const auto score = [](const Trial& trial) {
    return trial.cost * (trial.is_measured || trial.is_nearly_independent() ? 0.6 : 1);
  };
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
  throw MixingError(message("the warm-up found no way to nearly independent draws within its budget; ",
                            method == Method::automatic ? "" : "try the automatic method, or ",
                            "set thin yourself, and judge the run by its effective sample size and R-hat"));
}

}  // namespace detail
}  // namespace polyakit
