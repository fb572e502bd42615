// Types and checks that every part of the library uses.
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
#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace polyakit {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using VectorView = Eigen::Ref<const Vector>;
using Indices = std::vector<Index>;

/// Called now and then during a long job, always on the caller's thread. Throw from it to stop the job.
using Interrupt = std::function<void()>;

namespace detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline void poll(const Interrupt& interrupt) {
  if (interrupt) interrupt();
}

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Throws std::invalid_argument, with the parts as its message, unless `holds`.
template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) throw std::invalid_argument(message(parts...));
}

}  // namespace detail
}  // namespace polyakit
