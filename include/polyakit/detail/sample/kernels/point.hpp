// The kernel for a set that is one point.
#pragma once

#include <polyakit/detail/sample/kernels/kernel.hpp>

namespace polyakit::detail::sampling {

struct Point : Cloneable<Point> {
  static std::vector<Candidate> candidates(const Target&) { return {}; }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning&) {
    return tables.target.is_point() ? std::make_unique<Point>() : nullptr;
  }

  void sweep(ChainState&, Engine&) override { ++work; }
};

}  // namespace polyakit::detail::sampling
