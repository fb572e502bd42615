// The name of a constraint.
#pragma once

#include <string>

#include <polyakit/common.hpp>

namespace polyakit {

/// Where a constraint came from: a row of A_ub or of A_eq, or a bound on a variable.
struct Source {
  enum Kind { ub, eq, lower, upper };
  Kind kind;
  Index index;

  std::string name() const {
    constexpr const char* prefixes[] = {"A_ub[", "A_eq[", "the lower bound of p[", "the upper bound of p["};
    return prefixes[kind] + std::to_string(index) + "]";
  }
};

}  // namespace polyakit
