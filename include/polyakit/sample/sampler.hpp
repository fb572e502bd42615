// Draws from a Dirichlet distribution under linear constraints.
#pragma once

#include <polyakit/sample/arrival.hpp>
#include <polyakit/sample/fixed_outputs.hpp>
#include <polyakit/sample/warm_up.hpp>

namespace polyakit {

struct WarmUpOptions {
  Method method = Method::automatic;
  Index thin = 0;  ///< Sweeps between draws; 0 leaves it to the warm-up.
  Index threads = 1;
  Interrupt interrupt{};
};

struct RunOptions {
  Index batch_length = 1;  ///< Each draw returned is the mean of this many.
  Interrupt interrupt{};
  std::atomic<Index>* progress = nullptr;  ///< Counts the draws made, before batching.
};

/// A tuned kernel. It never changes, so threads may share it.
class Sampler {
 public:
  /// Get samplers from a ConstrainedDirichlet.
  Sampler(std::shared_ptr<const detail::Target> target, std::shared_ptr<const detail::Kernel> kernel,
          Tuning tuning)
      : target_(std::move(target)), kernel_(std::move(kernel)), tuning_(tuning) {}

  const Tuning& tuning() const { return tuning_; }

  Sampler thinned(Index thin) const {
    detail::require(thin > 0, "thin must be at least 1, not ", thin);
    Sampler copy = *this;
    copy.tuning_.thin = thin;
    return copy;
  }

  /// A chain at the centre, to be restored, moved or burnt in.
  Chain cold_chain() const {
    return {target_, *kernel_, tuning_, target_->is_point() ? Vector() : target_->centre->x};
  }

  /// A chain that has forgotten its start.
  template <class Rng>
  Chain chain(Rng& rng, const Interrupt& interrupt = {}) const {
    Chain fresh = cold_chain();
    Engine engine(detail::random_word(rng));
    fresh.advance(engine, tuning_.burn_in, interrupt);
    return fresh;
  }

  /// Runs a chain that was moved until it has forgotten its start. Throws MixingError if it cannot leave it.
  void burn_in(Chain& chain, Engine& rng, const Interrupt& interrupt = {}) const {
    require_own(chain);
    if (target_->is_point()) return;
    Chain settled = this->chain(rng, interrupt);
    if (!detail::reaches(chain, settled, {*target_, RowMatrix()}, tuning_.thin, rng, interrupt))
      throw MixingError("a chain did not get from its start to where the mass lies; leave the start out");
    chain.advance(rng, tuning_.burn_in, interrupt);
  }

  /// Fills each row of `out` with the mean of p, or of outmat * p if `outmat` has rows, over one batch.
  void run(Chain& chain, Engine& rng, const Eigen::Ref<const RowMatrix>& outmat, Eigen::Ref<RowMatrix> out,
           const RunOptions& options = {}) const {
    const Index size = target_->form->fixed.size(), length = options.batch_length;
    require_own(chain);
    detail::require(length > 0, "batch_length must be at least 1, not ", length);
    detail::require(outmat.rows() == 0 || outmat.cols() == size, "outmat has ", outmat.cols(),
                    " columns, not ", size);
    detail::require(out.cols() == (outmat.rows() > 0 ? outmat.rows() : size),
                    "out has the wrong number of columns");
    Vector mean(size);
    Index unreported = 0;
    const Interrupt report = [&] {
      if (options.progress) *options.progress += std::exchange(unreported, 0);
      detail::poll(options.interrupt);
    };
    for (Index d = 0; d < out.rows(); ++d) {
      Eigen::Map<Vector> sum(outmat.rows() > 0 ? mean.data() : &out(d, 0), size);
      for (Index b = 0; b < length; ++b, ++unreported) {
        chain.advance(rng, tuning_.thin, report);
        b == 0 ? chain.write_point(sum) : void(sum += chain.point());
      }
      if (length > 1) sum /= double(length);
      if (outmat.rows() > 0) out.row(d).transpose().noalias() = outmat * mean;
      if (outmat.size() > 100000) report();
    }
    report();
  }

 private:
  void require_own(const Chain& chain) const {
    detail::require(chain.runs(*target_, tuning_), "the chain belongs to another problem or kernel");
  }

  std::shared_ptr<const detail::Target> target_;
  std::shared_ptr<const detail::Kernel> kernel_;
  Tuning tuning_;
};

/// The density prod p^(alpha - 1) on a polytope. It never changes, so threads may share it.
class ConstrainedDirichlet {
 public:
  /// Throws std::invalid_argument on a bad alpha, or infinite mass. Where an alpha is 0, `region` must
  /// force the variable to zero.
  ConstrainedDirichlet(const VectorView& alpha, const Polytope& region, const Interrupt& interrupt = {})
      : target_(std::make_shared<detail::Target>(alpha, region, interrupt)) {}

  Index size() const { return target_->form->fixed.size(); }

  /// Whether the constraints fix each entry of p or, if `outmat` has rows, of outmat * p.
  std::vector<bool> fixed_outputs(const Eigen::Ref<const RowMatrix>& outmat = RowMatrix()) const {
    require_width(outmat);
    return detail::fixed_outputs(*target_->form, outmat);
  }

  /// Chooses a kernel that mixes, on outmat * p too. Throws MixingError if there is none and `thin` is 0.
  template <class Rng>
  Sampler warm_up(Rng& rng, const WarmUpOptions& options = {},
                  const Eigen::Ref<const RowMatrix>& outmat = RowMatrix()) const {
    return warm_up_from(detail::random_word(rng), options, outmat);
  }

  /// The sampler that an earlier warm-up of this problem chose.
  Sampler sampler(const Tuning& tuning, const Interrupt& interrupt = {}) const {
    const bool is_sound = tuning.thin > 0 && tuning.burn_in >= 0 && tuning.moves >= 0 &&
                          tuning.moves <= 8 * size() &&
                          std::isfinite(tuning.looseness + tuning.time + tuning.step);
    detail::Workshop workshop(*target_, interrupt);
    auto kernel = is_sound ? detail::make_kernel(workshop, tuning) : nullptr;
    detail::require(kernel != nullptr, "the tuning does not suit this problem");
    return {target_, std::move(kernel), tuning};
  }

  /// Nearly independent draws, one a row, from one chain.
  template <class Rng>
  RowMatrix sample(Index draws, Rng& rng, const WarmUpOptions& options = {}) const {
    detail::require(draws >= 0, "draws must be at least 0, not ", draws);
    const Sampler tuned = warm_up(rng, options);
    Chain chain = tuned.chain(rng, options.interrupt);
    Engine engine(detail::random_word(rng));
    RowMatrix out(draws, size());
    tuned.run(chain, engine, RowMatrix(), out, {1, options.interrupt});
    return out;
  }

 private:
  void require_width(const Eigen::Ref<const RowMatrix>& outmat) const {
    detail::require(outmat.rows() == 0 || outmat.cols() == size(), "outmat has ", outmat.cols(),
                    " columns, not ", size());
  }

  Sampler warm_up_from(std::uint64_t seed, const WarmUpOptions& options,
                       const Eigen::Ref<const RowMatrix>& outmat) const {
    require_width(outmat);
    if (target_->is_point()) return sampler({});
    detail::Trial winner = detail::race({target_, outmat, seed, options.threads, options.interrupt},
                                        options.method, options.thin == 0);
    const Sampler tuned(target_, std::move(winner.kernel), winner.tuning);
    return options.thin == 0 ? tuned : tuned.thinned(options.thin);
  }

  std::shared_ptr<const detail::Target> target_;
};

}  // namespace polyakit
