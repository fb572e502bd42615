// The sampler's refusal.
#pragma once

#include <stdexcept>

namespace polyakit {

/// No kernel gave nearly independent draws within the warm-up's budget.
struct MixingError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace polyakit
