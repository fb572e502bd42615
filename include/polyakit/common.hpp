// Types that every part of the library uses.
#pragma once

// GCC reports false uninitialised reads inside Eigen's AVX-512 code.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <Eigen/Core>
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#include <functional>
#include <vector>

// The bodies of the public functions are in .ipp files. Each header includes its own, unless the program
// links the CMake target polyakit::compiled, which defines this macro.
#ifdef POLYAKIT_COMPILED
#define POLYAKIT_INLINE
#else
#define POLYAKIT_INLINE inline
#endif

namespace polyakit {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using VectorView = Eigen::Ref<const Vector>;
using RowMatrixView = Eigen::Ref<const RowMatrix>;
using Indices = std::vector<Index>;

/// Called now and then during a long job, always on the caller's thread. Throw from it to stop the job.
using Interrupt = std::function<void()>;

#ifdef POLYAKIT_COMPILED
// Eigen's memory depends on the instruction set, so a mismatch with the compiled library must fail to link.
namespace detail {
template <int alignment>
void compile_polyakit_with_the_same_march();
[[gnu::used]] static void (*const march_check)() =
    compile_polyakit_with_the_same_march<EIGEN_DEFAULT_ALIGN_BYTES>;
}  // namespace detail
#endif

}  // namespace polyakit
