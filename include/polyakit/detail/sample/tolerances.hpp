// The numbers that decide whether draws are right, or a problem is refused. Every other one in sample/
// affects only speed, since each kernel is exact under any tuning. docs/methods.md has the campaigns that
// test these.
#pragma once

#include <polyakit/detail/check.hpp>

namespace polyakit::detail::sampling {

// Which kernels are trusted.

/// Beyond these, a variable's log or its relative spread is lost in rounding.
inline constexpr double least_alpha = 1e-8, greatest_alpha = 1e12;
/// A variable with an alpha under the first is mostly near zero, or "off". Under the second, it is so nearly
/// always, and ordinary moves seldom pass between "off" and "on".
inline constexpr double greatest_pole_alpha = 0.25, least_ordinary_alpha = 0.05;
/// A lever often comes near zero, and the rows lean on it.
inline constexpr double greatest_lever_alpha = 2, least_lever_leverage = 0.3;
/// The leverage over alpha is the squared shift of the rows, in standard deviations, when a cell is on.
inline constexpr double least_squared_shift = 0.5;
/// Ordinary moves can pass between the modes of ordinary alphas, so the full set of jump moves need not run
/// where it is slow: with more rows, or with so many poles that dozens are always on.
inline constexpr Index most_rows_to_jump = 64;
inline constexpr double most_pole_alphas = 8;
/// Under this, both sides of an inequality can be lost in rounding, so it needs a slack of its own.
inline constexpr double least_alpha_beside_walls = 0.125;
/// A face's order is 0, and the mass infinite, if it is under the first. At the second, 1e-4 of the mass is
/// within rounding of the face.
inline constexpr double least_order = 1e-12, safe_order = 0.25;
/// The search for a weak face drifts to it in a few sweeps, and ends after this many, or this much work.
inline constexpr int most_face_sweeps = 300;
inline constexpr double most_face_work = 3e8;

// Gaussian errors.

/// exp(-z^2 / 2) is taken as (1 - z^2 / 2k)^k. Their logs differ by z^4 / 8k: at this k, by less than the
/// kernels' rounding up to z = 16, and by 0.001 at the most errors that a measurement may lie from the
/// centre.
inline constexpr double gaussian_power = 1e10, most_errors_away = 100;
/// A row is met to about 1e-13 of its largest entry, which must be nothing beside its standard deviation.
inline constexpr double least_relative_error = 1e-9;

// The extent of a polytope that is in no simplex.

/// The ellipsoid's width is estimated from this many random moves, and multiplied by the margin. The chance
/// that it is then too small is under 1e-25 for each variable. It is never taken as under the share of the
/// variable's size that rounding could hide.
inline constexpr Index extent_samples = 32;
inline constexpr double extent_margin = 10, least_extent_share = 1e-15;

// What counts as rounding.

/// A difference under this share of its terms is zero, so that elimination keeps a sparse structure.
inline constexpr double cancellation = 4e-12;
/// An entry is no pivot if it is under the first, and under the second times the largest of its row.
inline constexpr double small_pivot = 1e-4, least_relative_pivot = 1e-8;
/// A sparse factor serves if one projection leaves less than this share of the error. Its leverages are as
/// accurate, which the proofs that use them can bear.
inline constexpr double most_gram_error = 1e-5;
/// The most by which a point may miss a row after a sweep in logs, or as a start that is kept as it is.
inline constexpr double most_row_error = 2e-11, most_start_drift = 1e-11;
/// A cone's members are scaled only if they meet their rows to this share of the largest, beyond what the
/// rounding of their logs explains. The second is that, as a share of a log.
inline constexpr double most_cone_error = 1e-11, log_rounding = 1e-14;
/// Mending a variable's rounding error changes it by less than this share. More would change its law.
inline constexpr double most_repair = 1e-3;
/// Elimination takes a right-hand side under this for rounding, but beside a pole much mass lies below it.
inline constexpr double least_resolved_bound = 1e-10;
/// Under the first, a variable may have underflowed, so it cannot enter a Metropolis test. The second stands
/// in for a value that has.
inline constexpr double least_testable = 1e-280, underflowed = 1e-305;
/// The tilt weighs a proposal by the Hessian at a Newton decrement under the first. The point itself meets
/// each row to a squared residual of the second, plus the third times the square of the size of its terms.
inline constexpr double tilt_decrement = 1e-11, tilt_residual = 1e-23, tilt_relative_residual = 1e-28;
/// The tilt leaves sparse rows as they are if, at unit length, their inner products have no smaller
/// eigenvalue. Rounding then changes a weight far less than that decrement does.
inline constexpr double least_tilt_eigenvalue = 1e-6;

// When draws count as nearly independent.

/// The thinning aims at this correlation between draws, which leaves 0.7 effective draws for each.
inline constexpr double wanted_correlation = 0.17;
/// Pilot draws whose autocorrelation time is longer are too few to judge by.
inline constexpr double longest_judged_time = 10;
/// A sum has drifted if two pilot runs differ by this many standard errors.
inline constexpr double drift_errors = 4;
/// The time to leave a mode is exponential, so a real chain's burn-in is this many times the pilots'.
inline constexpr Index burn_in_margin_for_modes = 4;
inline constexpr Index least_burn_in_draws = 16;
/// Two chains of one law cross on every probe in far fewer draws.
inline constexpr Index most_draws_to_meet = 2000;
/// The warm-up refuses after this much work, or this much for each variable, whichever is more.
inline constexpr double least_warm_up_budget = 3e10, warm_up_budget_a_variable = 2e6;

}  // namespace polyakit::detail::sampling
