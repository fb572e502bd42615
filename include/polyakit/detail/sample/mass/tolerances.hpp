// The numbers that decide whether a mass's stated error is honest, or a problem is refused. Every other one
// in mass/ affects only speed, since a bridge is consistent under any reference and offset.
#pragma once

#include <polyakit/detail/sample/tolerances.hpp>

namespace polyakit::detail::mass {

/// Doubles cannot tell the sign of a difference under this share of its terms.
inline constexpr double rounding_margin = 1e-13;
/// A point is weighed only this many times farther from a wall than rounding shifts the sampler's draws. The
/// shift then changes the density there by under 0.1%.
inline constexpr double margin_over_shift = 1000;
/// The tilt's last Newton step changes no log by more than the first, and its decrement is under the second.
/// The point's error is then about the square of the first, far inside the third, its `rounding_margin`.
inline constexpr double last_tilt_step = 1e-5, last_tilt_decrement = 1e-6, tilt_margin = 1e-8;
/// Each log of a gamma function, or power, that enters the answer has about this relative error.
inline constexpr double relative_rounding = 0x1p-51;

/// A task has this many batches, and a stage at least this many tasks. So a variance has at least 31 degrees
/// of freedom, and two standard errors cover 94.6%.
inline constexpr Index batches_a_task = 8, least_tasks = 4;
/// Batches merge down to this many, so that a long run also shows differences between its chains.
inline constexpr Index most_batch_groups = 128;
/// An error is at least the effect of this many more draws as extreme as can be, which a run may have missed.
/// A count of rare misses needs two, as it shows no other spread. That would overstate a close bridge's
/// error.
inline constexpr double unseen_in_a_bridge = 1, unseen_in_a_count = 2;

/// Counting is chosen only after this many hits, over the requested error, with no draw that doubles could
/// not judge. Such draws then add little to the error. The second number caps the pilot.
inline constexpr double least_hits_times_error = 10, most_pilot_hits = 1e5;
/// With less overlap between two rungs, the pilot draws are too few to place the bridge.
inline constexpr double least_rung_overlap = 0.02;
/// Of one stage. They take about an hour or more, and their results 2 GB.
inline constexpr double most_tasks = 1e7;
/// Alphas of 1e-8 take about 40 rungs.
inline constexpr int most_rungs = 100;

}  // namespace polyakit::detail::mass
