// A density with a tuned sampler, and its draws.
#pragma once

#include <polyakit/detail/sample/examine.hpp>
#include <polyakit/detail/sample/markov_chain.hpp>
#include <polyakit/detail/sample/mass/parts.hpp>
#include <polyakit/detail/sample/mass/stage.hpp>
#include <polyakit/sample/sampler.hpp>

namespace polyakit::detail::mass {

/// A draw in each column: the variables of the form, and then the slack of each bound.
struct Draws {
  bool has_logs() const { return kept_logs.size() > 0; }
  Matrix logs() const { return has_logs() ? kept_logs : values.array().max(tiny).log().matrix(); }

  Matrix values;
  Matrix kept_logs;  ///< Small values underflow, so some kernels keep their logs.
};

/// A chain that has burnt in. It borrows the engine and the interrupt.
class Walker {
 public:
  Walker(const Sampler& sampler, Engine& rng, const Interrupt& interrupt)
      : chain_(sampler.chain(rng, interrupt)),
        bounds_(sampling::list_bounds(chain_.chain_->form())),
        thin_(sampler.tuning().thin),
        rng_(rng),
        interrupt_(interrupt) {}

  Draws draw(Index count) {
    sampling::MarkovChain& chain = *chain_.chain_;
    const bool keeps_logs = chain.kernel().keeps_logs();
    Vector plain(chain.form().size() + Index(bounds_.size()));
    Draws draws{Matrix(plain.size(), count), Matrix(keeps_logs ? plain.size() : 0, count)};
    for (Index d = 0; d < count; ++d) {
      chain.advance(rng_, thin_, interrupt_);
      write_plain(bounds_, chain.state().x, plain);
      draws.values.col(d) = plain;
      if (keeps_logs) draws.kept_logs.col(d) = chain.state().memory;
    }
    return draws;
  }

  double work_a_draw() const {
    return chain_.chain_->kernel().work * double(thin_) / double(chain_.state().sweeps);
  }

 private:
  Chain chain_;
  std::vector<sampling::Bound> bounds_;
  Index thin_;
  Engine& rng_;
  const Interrupt& interrupt_;
};

/// Throws MixingError if no kernel mixes.
struct Rung {
  static Rung warm_up(StandardForm density, Engine& rng, Index threads, const Interrupt& interrupt) {
    const Distribution model(sampling::examine(std::move(density), interrupt));
    return {model.target_->form, model.warm_up(rng, {Method::automatic, 0, threads, interrupt})};
  }

  std::shared_ptr<const StandardForm> form;
  Sampler sampler;
};

}  // namespace polyakit::detail::mass
