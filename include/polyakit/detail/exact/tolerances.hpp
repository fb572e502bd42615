// The numbers that decide the reduction's answers. The others, named where they are used, only steer a
// search: a poor guess fails its certificate, and costs time.
#pragma once

#include <polyakit/common.hpp>

namespace polyakit::detail::exact {

// The float rule.

/// The share of a row's largest entry by which its doubles, or its single-precision floats, may miss what was
/// meant. That leaves 12 bits for the caller's own arithmetic in doubles, and 2 in floats.
inline constexpr double twelve_digits = 0x1p-40, six_digits = 0x1p-21;
/// With groups, a row's tolerance is cut to the share of them that it reaches, but must stay above rounding.
inline constexpr double least_share_of_groups = 0x1p-7;
/// Whole numbers up to these are exact, since their type holds every one of them.
inline constexpr double most_whole_double = 0x1p53, most_whole_float = 0x1p24;
/// Within a tolerance, a light multiplier proves nothing: its row or variable could be far from zero. To
/// count, it must exceed this many tolerances, and this share of the heaviest.
inline constexpr double least_weight_in_tolerances = 256, least_relative_weight = 0x1p-10;
/// A certificate on float rows whose dual objective is relatively smaller than this holds to rounding, and is
/// taken at once. Any other leans on the tolerances, and waits for a better one.
inline constexpr double objective_from_rounding = 4e-15;
/// Where neither answer can be proved, tolerances shrink by this factor. Once down to the size of rounding,
/// they go to zero, so the retries end.
inline constexpr double tolerance_shrinkage = 8, least_tolerance = 0x1p-49;
/// Exact rows that leave less room than 16 float tolerances could pass for tight beside a float row.
inline constexpr double sliver_width = 16 * twelve_digits;
/// A lifted proof weighs a step's multipliers by at most 2 to these powers. A tolerance grows with the
/// weight, so float rows that need more are undecided. For exact ones the limit only ends the loop.
inline constexpr long most_float_lift = 64, most_exact_lift = 1 << 20;

/// In space, elimination holds each dependence to its own tolerance. The multipliers that it gives for float
/// rows are rounded, so the check of their whole sum allows this many tolerances.
inline constexpr double tolerances_for_multipliers = 256;
/// What a step of that elimination adds to the tolerance of a number that is no longer exact: 32 roundings.
inline constexpr double rounding_share = 0x1p-48;

/// A rounded direction is taken to change a row only if it does so by this share of the terms, which is above
/// any tolerance. Other rows are judged by elimination.
inline constexpr double least_clear_rate = 1e-5;

// Bounds on rounding errors. A smaller one could let a false proof pass.

inline constexpr double unit_roundoff = 0x1p-53;
/// The error of a plain sum of products, over the sum of their sizes. One unit a term would do; the rest
/// covers factors rounded from rationals, and sizes that leave out a row's entries and right-hand side, both
/// below 2.
inline double sum_error(Index terms) { return 4.0 * (terms + 4) * unit_roundoff; }
/// The same for a compensated sum of plain sums, each of `terms` products at most.
inline double compensated_sum_error(Index terms) { return (terms + 8.0) * unit_roundoff; }
/// The error of an entry less a right-hand side near it, over the size of that, if both came from rationals.
inline constexpr double shift_error = 4 * unit_roundoff;
/// What rounding the entries of rows of unit length can take from their least singular value.
inline double singular_value_error(Index rows) { return 4 * unit_roundoff * rows; }
/// What rounding can add to the least eigenvalue of a Gram matrix with a unit diagonal. `roundings` sums,
/// over its rows, those that an entry meets as the matrix is formed and factored.
inline double eigenvalue_error(double roundings, Index rows) {
  return 2 * unit_roundoff * (roundings + 8 * rows);
}
/// Bounds are themselves computed in doubles. These factors raise a sum of tolerances, and the singular value
/// that an interior point needs, by far more than that can lose.
inline constexpr double tolerance_safety = 1 + 1e-9, singular_value_safety = 1.01;
/// Underflow errs by an amount, not a share. These are above what it can take from an entry of a row, from a
/// term of a reduced cost, and from a norm whose squares underflow.
inline constexpr double entry_underflow = 1e-305, price_underflow = 1e-290, norm_underflow = 1e-150;
/// Below this squared length of a row, underflow would break the bounds on its Gram matrix.
inline constexpr double least_squared_norm = 1e-280;
/// A smaller row is not scaled up, since its tolerance and its multiplier could overflow.
inline constexpr double least_row_scale = 1e-250;

// What doubles resolve: the rows that the sampler gets, and the sets that it is refused.

/// Rows closer than this angle to the span of others are recombined. Normal equations square it, and keep
/// half their digits.
inline constexpr double least_angle = 1e-4;
/// In space, a row is recombined if elimination leaves less than this share of it. A network's rows often
/// come nearer than `least_angle`, and are worth more to the sampler as sparse as they were given.
inline constexpr double least_remainder = 1e-7;
/// A row whose entries are all within this share of its right-hand side has that offset taken out.
inline constexpr double least_relative_spread = 1e-4;
/// A row gets its own scale back only if that is within 2 to this power, so that its products cannot
/// overflow.
inline constexpr long most_restored_exponent = 100;
/// A set is too thin if its centre has an entry whose square nearly underflows, or a slack that is within a
/// few hundred roundings of the terms that make it up.
inline constexpr double least_resolved_entry = 1e-140, least_resolved_slack = 0x1p-44;

// The range of a linear function, in units of half the spread of its coefficients.

/// Up to this many rows, sum(p) = 1 included, and variables, the exact simplex method is quick enough.
inline constexpr Index most_exact_range_rows = 16, most_exact_range_variables = 20'000;
/// The barrier method stops when its two bounds are the first of these apart, and tries again if they are
/// over the second. Over the third, the exact method takes over.
inline constexpr double range_target = 1e-13, range_good_enough = 1e-10, range_guarantee = 1e-7;

/// In space, where each bound is a row, the exact method takes up to this many.
inline constexpr std::size_t most_exact_range_rows_in_space = 24;
/// There the unit is the distance of the end from the centre, plus this share of the sizes of the terms.
inline constexpr double least_range_share = 1e-6;

// Limits. Past one, a problem is refused.

/// Some minutes of exact elimination and pivoting, whose cost has no useful bound.
inline constexpr double most_exact_operations = 1e11;
/// In space, the exact simplex method is not begun with more rows and more variables than this: it would pass
/// that.
inline constexpr Index most_simplex_size = 1000;
/// For one matrix that fills in or whose entries grow. A reduction holds a few at a time.
inline constexpr double most_matrix_bytes = 1e9;
/// A pass of recombining equalities can gain ten digits, so this is ample for rationals of a thousand.
inline constexpr int most_recombining_passes = 500;
/// The search for a small conflict may spend this many operations beyond what the proof took, and fail to
/// remove rows this often. Then it leaves the spare rows in; the proof holds either way.
inline constexpr double conflict_operations = 1e9;
inline constexpr std::size_t most_conflict_failures = 80;
/// In space, it also leaves them in if it would take the exact simplex method on more than this.
inline constexpr Index most_conflict_simplex_size = 50;

/// In finding the units of a density, multipliers that cancel to under this share are equal but for rounding.
inline constexpr double least_multiplier_noise = 1e-12;

}  // namespace polyakit::detail::exact
