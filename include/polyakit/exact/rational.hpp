// The exact number type.
#pragma once

#include <gmpxx.h>

#ifdef __FAST_MATH__
#error "polyakit's error bounds need IEEE arithmetic: compile without -ffast-math"
#endif

namespace polyakit {

using Rational = mpq_class;

}  // namespace polyakit
