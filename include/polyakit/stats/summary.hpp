// Moments, quantiles and the diagnostics of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).
#pragma once

#include <polyakit/stats/ess.hpp>

namespace polyakit {

/// What is known of a quantity besides its draws.
struct Quantity {
  bool is_fixed = false;  ///< It cannot vary, so constant draws are no sign of a stuck chain.
  double noise = 0;       ///< Its absolute rounding error, if that can pass 1e-11 of its value.
};

/// One entry, or row, for each quantity. The last three are NaN for chains of under four draws, and for
/// constant draws of a quantity that is not fixed. All are NaN if a draw is not finite.
struct Summary {
  Vector mean, sd;
  RowMatrix quantiles;
  Vector mcse;   ///< The Monte Carlo standard error of the mean.
  Vector ess;    ///< The bulk effective sample size: that of the ranks' normal scores, over half chains.
  Vector r_hat;  ///< The larger of the split R-hats of the draws' ranks and of their distances' ranks.
};

/// Summarises each column of `draws`, whose rows are `chains` chains of equal length, one after another.
/// `quantities` is empty, or has an entry for each column.
Summary summarize(const RowMatrixView& draws, Index chains, const VectorView& levels, Index threads = 1,
                  const Interrupt& interrupt = {}, const std::vector<Quantity>& quantities = {});

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/stats/summary.ipp>
#endif
