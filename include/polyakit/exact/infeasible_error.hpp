// The error for an empty set, with its proof.
#pragma once

#include <optional>
#include <stdexcept>
#include <utility>

#include <polyakit/exact/rational.hpp>
#include <polyakit/exact/source.hpp>

namespace polyakit {

/// No point satisfies the constraints.
class InfeasibleError : public std::invalid_argument {
 public:
  struct Multiplier {
    Source source;
    Rational value;
  };

  struct Conflict {
    /// Write each constraint as `a p <= b` or `a p = b`, a lower bound as `-p[j] <= -low`. Then the sum of
    /// `value * (a[j] - b)` is positive for every j outside `zeros`, and no inequality has a negative value.
    /// With groups: the least sum of `value * a[j]` in each group, summed, exceeds the sum of `value * b`.
    /// In space: the sum of `value * a` vanishes, and that of `value * b` is negative.
    std::vector<Multiplier> certificate;
    Indices zeros;  ///< The variables forced to zero that take part.
    /// In a simplex, if just one row of A_ub or A_eq takes part, the least and greatest `a p` that the rest
    /// allows.
    std::optional<std::pair<double, double>> reach;
  };

  InfeasibleError(const std::string& text, Conflict found)
      : std::invalid_argument(text), conflict(std::move(found)) {}

  Conflict conflict;
};

}  // namespace polyakit
