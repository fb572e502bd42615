// Eigen's sparse matrices, within the reduction's limits.
#pragma once

#include <polyakit/detail/exact/budget.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::exact {

using SparseColumns = Eigen::SparseMatrix<double>;

/// The solvers work in doubles, or in a `Real` with more digits.
template <class Real>
using VectorOf = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
template <class Real>
using MatrixOf = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
/// An argument of this type takes any expression, and leaves `Real` to be named.
template <class Real>
using ViewOf = Eigen::Ref<const VectorOf<std::decay_t<Real>>>;

inline constexpr double bytes_per_entry = sizeof(double) + sizeof(int);

/// Eigen counts a sparse matrix's entries in an int, and does not check for overflow.
inline Index checked_entries(std::size_t entries) {
  require(entries <= std::numeric_limits<int>::max(), "the constraints have more than 2^31 nonzero entries");
  return static_cast<Index>(entries);
}

/// For a matrix that fills in. It may be unfinished.
template <class Sparse>
void require_room_for(const Sparse& matrix) {
  Budget::require_room(bytes_per_entry * matrix.data().size());
}

}  // namespace polyakit::detail::exact
