// The bodies of `Distribution` and its kinds.
#pragma once

#include <polyakit/detail/sample/make_target.hpp>
#include <polyakit/detail/sample/problem/fixed_outputs.hpp>
#include <polyakit/detail/sample/warm_up/race.hpp>
#include <polyakit/sample/sampler.hpp>

namespace polyakit {

POLYAKIT_INLINE void check_alpha(const VectorView& alpha) { detail::sampling::check_alpha(alpha); }

POLYAKIT_INLINE ConstrainedDirichlet::ConstrainedDirichlet(const VectorView& alpha, const Polytope& region,
                                                           const Likelihood& likelihood,
                                                           const Interrupt& interrupt)
    : Distribution(detail::sampling::make_target(alpha, region, likelihood, interrupt)) {}

POLYAKIT_INLINE Uniform::Uniform(const Polytope& region, const Interrupt& interrupt)
    : Distribution(detail::sampling::make_uniform_target(region, interrupt)) {}

POLYAKIT_INLINE Distribution::Distribution(detail::sampling::Target target)
    : target_(std::make_shared<detail::sampling::Target>(std::move(target))) {}

POLYAKIT_INLINE Index Distribution::size() const { return target_->size(); }

POLYAKIT_INLINE std::vector<bool> Distribution::fixed_outputs(const RowMatrixView& outmat) const {
  return detail::sampling::fixed_outputs(*target_, outmat);
}

POLYAKIT_INLINE Sampler Distribution::warm_up_from(std::uint64_t seed, const WarmUpOptions& options,
                                                   const RowMatrixView& outmat) const {
  target_->output_count(outmat);
  if (target_->is_point()) return sampler({});
  auto winner = detail::sampling::race(target_, outmat, seed, options);
  const Sampler tuned(target_, std::move(winner.kernel), winner.tuning);
  return options.thin == 0 ? tuned : tuned.thinned(options.thin);
}

POLYAKIT_INLINE Sampler Distribution::warm_up_chains(std::uint64_t seed, const WarmUpOptions& options,
                                                     const RowMatrixView& outmat) const {
  Engine rng(seed, UINT64_MAX);
  return warm_up(rng, options, outmat);
}

POLYAKIT_INLINE Sampler Distribution::sampler(const Tuning& tuning, const Interrupt& interrupt) const {
  constexpr Index most_moves_a_variable = 8;  // No warm-up asks for more, and a damaged file might.
  const bool is_sound = tuning.thin > 0 && tuning.burn_in >= 0 && tuning.moves >= 0 &&
                        tuning.moves <= most_moves_a_variable * target_->form->fixed.size() &&
                        std::isfinite(tuning.looseness + tuning.time + tuning.step);
  detail::sampling::SharedTables tables(*target_, interrupt);
  tables.warm_up = detail::sampling::warm_up_part;
  auto kernel = is_sound ? make_kernel(tables, tuning) : nullptr;
  detail::require(kernel != nullptr, "the tuning does not suit this problem");
  return {target_, std::move(kernel), tuning};
}

POLYAKIT_INLINE Run Distribution::sample_chains(Index draws, std::uint64_t seed,
                                                const ChainsOptions& options) const {
  detail::require(draws >= 0, "draws must be at least 0, not ", draws);
  const std::uint64_t streams = seed_from(seed);
  Run run{{}, warm_up_chains(streams, options, options.outmat), {}};
  StartOptions start{0, options.starts, {}, options.threads, options.interrupt};
  if (options.starts.rows() > 0 && options.thin != 0) start.burn_in = 0;
  run.chains = run.sampler.start_chains(streams, options.chains, start);
  run.draws.resize(options.chains * draws, target_->output_count(options.outmat));
  run.sampler.run_chains(run.chains, options.outmat, run.draws, 0, draws,
                         {options.batch_length, options.interrupt, nullptr, options.threads});
  return run;
}

}  // namespace polyakit
