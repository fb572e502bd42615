// Runs a chain from a user's start until it has reached the mass, however far that is.
#pragma once

#include <polyakit/detail/sample/markov_chain.hpp>
#include <polyakit/detail/sample/warm_up/probes.hpp>

namespace polyakit::detail::sampling {

/// Runs `chain` beside `burnt_in`, which has burnt in, until they have met or crossed on every probe.
/// Returns false if they have not after far more draws than that takes two chains of the same law.
inline bool run_until_met(MarkovChain& chain, MarkovChain& burnt_in, const Probes& probes, Index thin,
                          Engine& rng, const Interrupt& interrupt) {
  const bool has_logs = chain.kernel().keeps_logs();
  const auto gap = [&](Index probe) {
    return probes.read(probe, chain.state(), has_logs) - probes.read(probe, burnt_in.state(), has_logs);
  };
  std::vector<std::pair<Index, double>> apart;  // Each probe, with the sign of its first gap.
  for (Index probe = 0; probe < probes.size(); ++probe) apart.emplace_back(probe, gap(probe) < 0 ? -1 : 1);
  const auto has_met = [&](const auto& item) {
    return item.second * gap(item.first) <= probes.noise(item.first);
  };
  for (Index draw = 0; draw < most_draws_to_meet && !apart.empty(); ++draw) {
    chain.advance(rng, thin, interrupt);
    burnt_in.advance(rng, thin, interrupt);
    apart.erase(std::remove_if(apart.begin(), apart.end(), has_met), apart.end());
  }
  return apart.empty();
}

}  // namespace polyakit::detail::sampling
