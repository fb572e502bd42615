// The bodies of sample/chain.hpp.
#pragma once

#include <polyakit/detail/sample/gibbs.hpp>
#include <polyakit/detail/sample/markov_chain.hpp>
#include <polyakit/sample/chain.hpp>

namespace polyakit {

POLYAKIT_INLINE Chain::Chain(std::unique_ptr<detail::sampling::MarkovChain> chain)
    : chain_(std::move(chain)) {}
POLYAKIT_INLINE Chain::Chain(Chain&&) noexcept = default;
POLYAKIT_INLINE Chain& Chain::operator=(Chain&&) noexcept = default;
POLYAKIT_INLINE Chain::~Chain() = default;

POLYAKIT_INLINE const Vector& Chain::step(Engine& rng) { return chain_->step(rng); }
POLYAKIT_INLINE void Chain::set_alpha(const VectorView& alpha) {
  detail::sampling::set_alpha(*chain_, alpha);
}
POLYAKIT_INLINE const Vector& Chain::point() { return chain_->point(); }
POLYAKIT_INLINE const ChainState& Chain::state() const { return chain_->state(); }
POLYAKIT_INLINE void Chain::restore(const ChainState& state) { chain_->restore(state); }
POLYAKIT_INLINE void Chain::move_to(const VectorView& p) { chain_->move_to(p); }

}  // namespace polyakit
