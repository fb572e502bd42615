// The thresholds that decide the combiners' answers, refusals and stated errors. Those that affect only the
// speed, or how good a proposal or a fit is before it is judged, are named where they are used.
#pragma once

#include <cstddef>
#include <limits>

#include <polyakit/common.hpp>

namespace polyakit::detail::combining::tolerance {

// Rounding.

/// A few roundings of a double, relative to its size. A column that varies by no more is constant.
inline constexpr double round_off = 8 * std::numeric_limits<double>::epsilon();
/// Outside these, a variance or its inverse could overflow in a product. The refusal quotes their roots.
inline constexpr double least_variance = 1e-280, most_variance = 1e280;
/// Text files hold 6 to 10 digits of a draw. More digits are as good as all.
inline constexpr int fewest_written_digits = 6, most_written_digits = 10;
/// A value was written with some number of digits if it is this near a multiple of the last.
inline constexpr double written_digit_slack = 1e-4;
/// The draws that show how a column was rounded. So many would hardly all look rounded by chance.
inline constexpr Index rounding_sample = 16;
/// A column's share of variance that earlier columns leave unexplained. Above the first it is free, however
/// coarsely it was rounded. Below the second it is lost in the rounding of a covariance matrix.
inline constexpr double surely_free_variance = 1e-3, least_free_variance = 1e-13;
/// Ridges for Gram matrices with a unit diagonal, which let Cholesky succeed: for a chart, whose
/// columns are independent; for features, which may be collinear; and for logistic weights, which vary
/// widely.
inline constexpr double chart_ridge = 1e-15, regression_ridge = 1e-12, logistic_ridge = 1e-9;
/// The least variance of the product, in squared bandwidths. Below it the kernel's terms underflow.
inline constexpr double least_variance_in_bandwidths = 1e-200;
/// Eigenvalues below this share of the largest are rounding error, and may even be negative.
inline constexpr double least_eigenvalue_ratio = 1e-16;

// Columns.

/// Each shard gets a covariance matrix, which at this size takes 32 MB.
inline constexpr Index most_correlated_columns = 2000;
/// A column is discrete if this many draws are all whole numbers and its standard deviation is under this. A
/// wider one is near enough to having a density.
inline constexpr Index discrete_sample = 64;
inline constexpr double discrete_spread = 3;

// Derived columns. A formula's error is relative to that of the best linear one.

/// Under the first error a formula is taken as exact, and under the second its column is suspect. A column
/// that has noise of its own stays near 1.
inline constexpr double exact_formula_error = 0.015, suspect_formula_error = 0.1;
/// A formula stops growing at this error, which is about that of written digits.
inline constexpr double negligible_formula_error = 1e-7;
/// It also stops unless two rounds shrink its error by this factor, which fitting noise does not do.
inline constexpr double least_formula_progress = 0.85;
/// Distinct draws for each term, so that no formula fits by having enough terms.
inline constexpr Index draws_per_term = 8;
/// A column that moves by this many standard deviations for each of a derived one is derived too.
inline constexpr double least_derived_effect = 1e-3;

// Bounds and modes.

/// Draws crowd against a bound if this many of the outermost lie within this many standard deviations. In a
/// Gaussian tail they spread much further.
inline constexpr std::size_t crowd = 20;
inline constexpr double crowded_span = 0.05;
/// A Gaussian sample reaches this many standard deviations. A tail that stops short may have a bound.
inline constexpr double gaussian_tail = 2.5;
/// A crowd has a bound of its own, and not zero, if it is this many of its spans and this many standard
/// deviations from zero.
inline constexpr double spans_from_zero = 3, spreads_from_zero = 1e-3;
/// The second round ignores a bound that is not sure once it cuts off one proposed point in this many.
inline constexpr Index points_per_cut_point = 200;
/// A valley is this many times sparser than a place on each side. The widths of runs of 30 values or more
/// hardly differ so much by chance.
inline constexpr double least_valley_depth = 4;
/// One round looks for valleys in this many draws of each shard, in runs of this many.
inline constexpr Index valley_sample = 600, valley_run = 30;
/// The second round gives each mode a component of the proposal, and cannot afford more.
inline constexpr std::size_t most_modes = 64;
/// Draws have collapsed onto a bound if their mean distance from it is under this many standard deviations,
/// as that of a gamma law of shape under 1 / 2 is.
inline constexpr double collapsed_distance = 0.7;

// Whether the shards belong together.

/// The most standard deviations that a result may lie outside a shard. Two shards that are 50 apart are each
/// 25 from their combination.
inline constexpr double widest_gap = 20;
/// The chance that well-behaved shards get a warning of poor overlap.
inline constexpr double overlap_false_alarms = 0.01;
/// With fewer draws in a shard the overlap is not stated.
inline constexpr Index fewest_overlap_draws = 8;
/// The level of the test that a column's means scatter more than a random split explains.
inline constexpr double heterogeneity_false_alarms = 1e-3;
/// Then k columns are reported if each scatters by `base + extra / k` times the variance expected. A model
/// that merely fits badly reaches several times that variance in a column or two.
inline constexpr double heterogeneity_base = 2, heterogeneity_extra = 8;

// Whether log densities are those of the shards' draws.

/// The chance that right densities are called wrong. It is small because that stops the run.
inline constexpr double mismatch_false_alarms = 1e-5;
/// The share of its own draws at which a density may be zero, since rounding can put a draw on a bound.
inline constexpr double most_draws_outside = 0.05;
/// The draws of each shard that the second round tests. Each costs two evaluations.
inline constexpr Index tested_draws = 1200;

// Importance sampling.

/// The effective sample size that verifies a result. It gives each mean a standard error of 0.026 standard
/// deviations.
inline constexpr Index least_ess = 1500;
/// Past this Pareto shape, weights cannot be trusted (Vehtari and others, 2024).
inline constexpr double most_pareto_k = 0.7;
/// An improper target leads to log weights so large that rounding makes them all equal.
inline constexpr double most_log_weight = 1e13;
/// The sampler gives up after this many rounds, or points.
inline constexpr int most_sampling_rounds = 25;
inline constexpr double most_sampled_points = 500000;
/// A component may still be far from its mode if the log of its mass just grew by this much, and its weights
/// have an effective size under this. Nothing is verified meanwhile.
inline constexpr double climbing_gain = 1, climbing_ess = 20;
/// A component is dropped if the log of its mass is this far below the greatest: one draw in 22,000.
inline constexpr double negligible_log_mass = 10;

// Regression on given log densities. A misfit is the error to expect in the log density of the product.

/// Under the first misfit a fit is exact, and is trusted away from the draws. Under the second it is good
/// enough to need no more features.
inline constexpr double exact_misfit = 1e-3, good_misfit = 0.01;
/// More features must shrink the misfit by this factor to be worth their noise.
inline constexpr double least_misfit_progress = 0.95;
/// A fit whose misfit is over this share of the log densities' own spread explains too little to be used.
inline constexpr double most_unexplained = 0.7;
/// With more misfit in each shard, a failed test of the densities may be the fault of the fit.
inline constexpr double trusted_residual = 0.05;
/// Log densities are rounded too coarsely if they take fewer values than the first at more distinct draws
/// than the second, unless their spread is so small that they are flat.
inline constexpr Index fewest_distinct_densities = 16, draws_to_show_rounding = 100;
inline constexpr double flat_log_density = 1e-3;
/// A capped fit is held low at points more remote than the first quantile of its shard's draws: under the
/// second quantile of its values at them.
inline constexpr double remote_quantile = 0.99, low_quantile = 0.01;
/// Elsewhere it may rise this much for each dimension above its mean at the draws. In many dimensions no draw
/// comes near the mode, which for a Gaussian is 0.5 for each above that mean.
inline constexpr double peak_per_dimension = 0.6;

// Noise-contrastive estimation.

/// The chance, in each round, that a feature joins the fit of Gaussian shards.
inline constexpr double feature_false_alarms = 0.01;
/// A feature with less of its sum of squares left unexplained by the others adds nothing but rounding error.
inline constexpr double least_new_share = 1e-7;
/// The share of a shard's draws that is cut from each tail, where a few would steer a polynomial.
inline constexpr double trimmed_tail = 0.003;
/// A log's evidence is understated by the floor on the score test's weights, so it need only reach this share
/// of the best power's.
inline constexpr double log_handicap = 0.65;
/// A fit ends when a step would gain less than half this in log likelihood, which is far under its noise.
inline constexpr double least_likelihood_gain = 0.1;

// The stated error of one round, in posterior standard deviations. The biases are empirical: they were set on
// seeds 0 to 5 of the accuracy study in docs/combining.md.

/// A result with a larger likely error is refused.
inline constexpr double most_error = 1;
/// With a smaller one, no fit to the draws alone is tried, since its noise would be as large.
inline constexpr double small_error = 0.15;
/// That fit needs this many draws for each quadratic term. Its time grows as the fourth power of the rank, so
/// the rank is limited, and more so past a few shards.
inline constexpr Index draws_per_quadratic = 8, few_shards = 16, most_rank_of_few = 20,
                       most_rank_of_many = 12;
/// The batches whose means give a standard error: few enough that each outlasts the autocorrelation.
inline constexpr Index error_batches = 20;
/// The bias of the Gaussians' product, for each unit of the shards' skewness.
inline constexpr double bias_per_shape = 0.6;
/// The bias of a regression that is not exact: at least the first, or the second times the product's squared
/// distance, per dimension, from the furthest shard. The third times the misfit says how much of that
/// applies.
inline constexpr double least_regression_bias = 0.1, regression_bias_per_distance = 0.03,
                        inexactness_per_misfit = 300;
/// The bias of a fit to the draws alone, for each unit of the three things that `from_draws` names.
inline constexpr double bias_per_correction = 0.12, bias_per_distance = 0.12, bias_per_power = 0.13;
/// That fit's noise is judged on the points up to this quantile of leverage. The rest are under its cap.
inline constexpr double usual_leverage = 0.97;

}  // namespace polyakit::detail::combining::tolerance
