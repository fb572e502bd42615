// What was observed of p, besides counts.
#pragma once

#include <polyakit/polytope.hpp>

namespace polyakit {

/// Either part may have no rows.
struct Likelihood {
  /// Multiplies the density by prod (M p)^powers, and confines p to M p >= 0. Each power is above -1.
  SparseRows M{};
  Vector powers{};
  /// Each entry of A p was measured as b, with an independent Gaussian error of standard deviation sd > 0.
  SparseRows A{};
  Vector b{}, sd{};
};

}  // namespace polyakit
