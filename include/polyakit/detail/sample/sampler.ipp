// The bodies of `Sampler`.
#pragma once

#include <polyakit/detail/parallel.hpp>
#include <polyakit/detail/sample/warm_up/burn_in.hpp>
#include <polyakit/sample/sampler.hpp>

namespace polyakit {

POLYAKIT_INLINE Sampler Sampler::thinned(Index thin) const {
  detail::require(thin > 0, "thin must be at least 1, not ", thin);
  Sampler copy = *this;
  copy.tuning_.thin = thin;
  return copy;
}

POLYAKIT_INLINE Chain Sampler::cold_chain() const {
  return Chain(std::make_unique<detail::sampling::MarkovChain>(
      target_, *kernel_, tuning_, target_->is_point() ? Vector() : target_->centre->x));
}

POLYAKIT_INLINE Chain Sampler::chain_from(std::uint64_t seed, const Interrupt& interrupt) const {
  Chain fresh = cold_chain();
  Engine engine(seed);
  fresh.chain_->advance(engine, tuning_.burn_in, interrupt);
  return fresh;
}

POLYAKIT_INLINE void Sampler::burn_in(Chain& chain, Engine& rng, const Interrupt& interrupt) const {
  require_own(chain);
  if (target_->is_point()) return;
  Chain burnt_in = this->chain(rng, interrupt);
  if (!run_until_met(*chain.chain_, *burnt_in.chain_, {*target_, RowMatrix()}, tuning_.thin, rng, interrupt))
    throw MixingError("a chain did not get from its start to where the mass lies; leave the start out");
  chain.chain_->advance(rng, tuning_.burn_in, interrupt);
}

POLYAKIT_INLINE void Sampler::run(Chain& chain, Engine& rng, const RowMatrixView& outmat,
                                  Eigen::Ref<RowMatrix> out, const RunOptions& options) const {
  constexpr Index slow_outmat_size = 100'000;  // Its product takes long enough to poll after each.
  const Index size = target_->size(), length = options.batch_length;
  require_own(chain);
  detail::require(length > 0, "batch_length must be at least 1, not ", length);
  detail::require(out.cols() == target_->output_count(outmat), "out has the wrong number of columns");
  detail::sampling::MarkovChain& inner = *chain.chain_;
  Vector mean(size);
  Index unreported = 0;
  const Interrupt report = [&] {
    if (options.progress) *options.progress += std::exchange(unreported, 0);
    detail::poll(options.interrupt);
  };
  for (Index d = 0; d < out.rows(); ++d) {
    Eigen::Map<Vector> sum(outmat.rows() > 0 ? mean.data() : &out(d, 0), size);
    for (Index b = 0; b < length; ++b, ++unreported) {
      inner.advance(rng, tuning_.thin, report);
      if (b == 0)
        inner.write_point(sum);
      else
        sum += inner.point();
    }
    if (length > 1) sum /= double(length);
    if (outmat.rows() > 0) out.row(d).transpose().noalias() = outmat * mean;
    if (outmat.size() > slow_outmat_size) report();
  }
  report();
}

POLYAKIT_INLINE std::vector<Snapshot> Sampler::start_chains(std::uint64_t seed, Index count,
                                                            const StartOptions& options) const {
  const bool has_starts = options.starts.rows() > 0;
  const Index sweeps = options.burn_in.value_or(tuning_.burn_in);
  detail::require(count > 0, "chains must be at least 1, not ", count);
  detail::require(!has_starts || options.starts.rows() == count, "starts must have a row for each chain");
  std::vector<Snapshot> chains(count, {{}, Engine(), {}});
  detail::parallel_for(count, options.threads, options.interrupt, [&](Index c, const Interrupt& check) {
    Engine rng(seed, options.first_chain + c);
    Chain chain = cold_chain();
    if (has_starts) chain.move_to(options.starts.row(c).transpose());
    if (has_starts && sweeps > 0)
      burn_in(chain, rng, check);
    else
      chain.chain_->advance(rng, sweeps, check);
    chains[c] = {chain.state(), rng, chain.point()};
  });
  return chains;
}

POLYAKIT_INLINE void Sampler::run_chains(std::vector<Snapshot>& chains, const RowMatrixView& outmat,
                                         Eigen::Ref<RowMatrix> out, Index begin, Index end,
                                         const RunOptions& options) const {
  const Index count = Index(chains.size());
  detail::require(count > 0 && out.rows() % count == 0, "out must have as many rows for each chain");
  const Index length = out.rows() / count;
  detail::require(0 <= begin && begin <= end && end <= length, "out has no draws ", begin, " to ", end);
  detail::parallel_for(count, options.threads, options.interrupt, [&](Index c, const Interrupt& check) {
    // Another processor may have rounded its way to another working set.
    Chain chain = restored(target_->form->walls.count() > 0 ? adopt(chains[c]) : chains[c]);
    Engine rng = chains[c].engine;
    auto rows = out.middleRows(c * length + begin, end - begin);
    run(chain, rng, outmat, rows, {options.batch_length, check, options.progress});
    chains[c] = {chain.state(), rng, chain.point()};
  });
}

POLYAKIT_INLINE Snapshot Sampler::adopt(const Snapshot& stored) const {
  Snapshot fitting = stored;
  if (!fits(stored)) {
    Chain fresh = cold_chain();
    fresh.move_to(stored.point);
    fitting.state = fresh.state();
  }
  Chain chain = restored(fitting);
  return {chain.state(), stored.engine, chain.point()};
}

POLYAKIT_INLINE bool Sampler::fits(const Snapshot& stored) const {
  constexpr double rounding = 1e-9;  // Far more than a chain gathers, and far less than damage does.
  const auto are_close = [&](const auto& a, const auto& b) { return !((a - b).abs() > rounding).any(); };
  const Vector &x = stored.state.x, &memory = stored.state.memory;
  if (x.size() != target_->form->size() || stored.point.size() != target_->size()) return false;
  Chain entered = cold_chain();
  entered.restore({x, Vector()});
  Vector implied = x;
  target_->form->set_slacks(implied);
  const Vector& logs = entered.state().memory;
  const bool keeps_logs = kernel_->keeps_logs() && memory.size() == logs.size();
  return restored(stored).point() == stored.point && are_close(implied.array(), x.array()) &&
         (!keeps_logs || are_close(logs.array().exp(), memory.array().exp()));
}

POLYAKIT_INLINE Chain Sampler::restored(const Snapshot& snapshot) const {
  detail::require(snapshot.engine.state() != Engine::State{}, "the engine's state is all zeros");
  Chain chain = cold_chain();
  chain.restore(snapshot.state);
  return chain;
}

POLYAKIT_INLINE RowMatrix Sampler::trace(const Snapshot& from, Index steps,
                                         const Interrupt& interrupt) const {
  detail::require(!target_->chart, "only steps in a simplex are traced");
  Chain chain = restored(from);
  Engine rng = from.engine;
  const Index size = chain.point().size();
  const Indices& origin = target_->form->origin;
  RowMatrix record = RowMatrix::Zero(steps, 3 * size + 6);
  for (auto row : record.rowwise()) {
    row.head(size) = row.segment(2 * size, size) = chain.point();
    chain.chain_->advance(rng, 1, interrupt);
    const detail::sampling::ChordStep* step = chain.chain_->kernel().last_step();
    if (!step) continue;
    const auto& [direction, proposal, low, high, position, test, log_ratio, is_accepted] = *step;
    for (Index i = 0; i < Index(origin.size()); ++i) {
      row[size + origin[i]] = direction[i];
      row[2 * size + origin[i]] = proposal[i];
    }
    row.tail(6) << low, high, position, test, log_ratio, is_accepted;
  }
  return record;
}

POLYAKIT_INLINE void Sampler::require_own(const Chain& chain) const {
  detail::require(chain.chain_->runs(*target_, tuning_), "the chain belongs to another problem or kernel");
}

}  // namespace polyakit
