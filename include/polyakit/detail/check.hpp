// Checks of arguments, and the polling of interrupts.
#pragma once

#include <cassert>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>

#include <polyakit/common.hpp>

namespace polyakit::detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
/// Stands in for zero under a log or a division. It is far enough from the subnormals, which are slow.
inline constexpr double tiny = 1e-300;

inline void poll(const Interrupt& interrupt) {
  if (interrupt) interrupt();
}

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Throws std::invalid_argument, with the parts as its message.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw std::invalid_argument(message(parts...));
}

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) refuse(parts...);
}

}  // namespace polyakit::detail
