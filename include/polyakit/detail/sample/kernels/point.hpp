// The kernel for a set that is one point.
#pragma once

#include <polyakit/detail/sample/kernels/kernel.hpp>

namespace polyakit::detail::sampling {

struct Stay : Cloneable<Stay> {
  static std::vector<Candidate> candidates(const Target&) { return {}; }

  static std::unique_ptr<Kernel> make(Workshop& workshop, const Tuning&) {
    return workshop.target.is_point() ? std::make_unique<Stay>() : nullptr;
  }

  void sweep(ChainState&, Engine&) override { ++work; }
};

}  // namespace polyakit::detail::sampling
