// The thresholds that decide the survey solvers' answers. Those that affect only the speed are named where
// they are used.
#pragma once

#include <polyakit/common.hpp>

namespace polyakit::detail::survey::tolerance {

/// Newton's method has met its target when the residual is this share of it, which is near rounding error.
inline constexpr double newton_residual = 1e-12;
/// A full step that changes no predictor by more leaves an error of only its square.
inline constexpr double final_move = 1e-7;
/// A step this long with the target already met shows that it is met only in a limit: on the way to one, each
/// step moves some predictor by about 1.
inline constexpr double endless_move = 0.1;
/// A target cannot be met if a step is this long, or this many do not reach it.
inline constexpr double hopeless_move = 1e30;
inline constexpr int most_newton_steps = 200;
/// Added to the Hessian's diagonal, as a share of its trace, so that it factors when some means vanish.
inline constexpr double hessian_ridge = 1e-15;
/// A batch has met its targets at the larger of the first residual and the second for each cell. With a
/// million cells that is still a ten-thousandth of a standard error, and saves a pass in four.
inline constexpr double batch_residual = 1e-10, batch_residual_per_cell = 1e-13;
/// If every step has shrunk the residual by this factor, as in a large sample, the last is trusted to do as
/// well as the slowest did, without a pass to check it.
inline constexpr double fast_convergence = 0.1;
/// Above this shape, single precision is too coarse for the test that accepts a gamma variate.
inline constexpr double largest_float_shape = 1000;
/// The Gibbs sampler of a truncated normal law drops this many draws, and makes this many sweeps for each.
/// Its directions are conjugate, so a few sweeps forget the start.
inline constexpr Index gibbs_burn_in = 50, gibbs_sweeps = 3;

}  // namespace polyakit::detail::survey::tolerance
