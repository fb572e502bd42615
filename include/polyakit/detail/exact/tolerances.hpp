// The numbers that decide the reduction's answers. Every other one in exact/ affects only its speed, since a
// poor guess fails its certificate.
#pragma once

namespace polyakit::detail::exact {

/// The float rule: the share of a row's largest entry by which its doubles, or its single-precision floats,
/// may miss what was meant.
inline constexpr double twelve_digits = 0x1p-40, six_digits = 0x1p-21;

}  // namespace polyakit::detail::exact
