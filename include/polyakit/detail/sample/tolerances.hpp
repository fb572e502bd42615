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
/// A face's order is 0, and the mass infinite, if it is under the first. At the second, 1e-4 of the mass is
/// within rounding of the face.
inline constexpr double least_order = 1e-12, safe_order = 0.25;

}  // namespace polyakit::detail::sampling
