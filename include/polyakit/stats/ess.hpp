// Effective sample size and R-hat of chains as they are given: no splitting, no ranks.
#pragma once

#include <polyakit/common.hpp>

namespace polyakit {

/// Chains with fewer draws give NaN, as a constant does.
inline constexpr Index shortest_chain = 2;

/// The effective sample size for the mean, by Geyer's (1992) initial monotone sequence as Vehtari et al.
/// (2021) extend it to several chains. One column is a chain.
double effective_sample_size(const Eigen::Ref<const Matrix>& draws);

/// Gelman and Rubin's potential scale reduction. One column is a chain.
double potential_scale_reduction(const Eigen::Ref<const Matrix>& draws);

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/stats/ess.ipp>
#endif
