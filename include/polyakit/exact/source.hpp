// The name of a constraint.
#pragma once

#include <string>

#include <polyakit/common.hpp>

namespace polyakit {

/// Where a constraint came from: a row of A_ub or of A_eq, a bound on a variable, or the sum of a variable's
/// group.
struct Source {
  enum Kind { ub, eq, lower, upper, group };
  Kind kind;
  Index index;

  bool is_equality() const { return kind == eq || kind == group; }

  std::string name(const std::string& variables = "p") const {
    constexpr const char* prefixes[] = {"A_ub", "A_eq", "the lower bound of ", "the upper bound of ",
                                        "the group of "};
    return prefixes[kind] + (kind < lower ? "" : variables) + "[" + std::to_string(index) + "]";
  }
};

}  // namespace polyakit
