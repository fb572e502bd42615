// One slice-sampling update with shrinkage (Neal, 2003).
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

/// A step from 0 within (low, high), or 0 itself. `log_ratio(t)` is the log density at t less that at 0;
/// its last call is at the step returned.
template <class LogRatio>
double slice_step(Engine& rng, double low, double high, LogRatio log_ratio) {
  constexpr int most_shrinks = 100;  // By then the interval is below rounding.
  const double level = -exponential(rng);
  for (int shrinks = 0; shrinks < most_shrinks; ++shrinks) {
    const double t = low + (high - low) * uniform(rng);
    if (log_ratio(t) > level) return t;
    (t < 0 ? low : high) = t;
  }
  return 0;
}

}  // namespace polyakit::detail::sampling
