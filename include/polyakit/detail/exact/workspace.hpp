// What every step of one reduction shares.
#pragma once

#include <polyakit/detail/exact/budget.hpp>
#include <polyakit/detail/exact/face.hpp>

namespace polyakit::detail::exact {

struct Workspace {
  Rows& rows;              ///< Derived rows are appended to the given ones.
  Index total = 1;         ///< The user's p is this many times the one in the rows: the number of groups.
  bool in_simplex = true;  ///< If not, the variables are free, all stay live, and row 0 is 0 = 0.
  Vector units;            ///< In space, a power of two for each variable that is a guess at its size.
  Index simplex_limit = most_simplex_size;  ///< In space.
  Budget budget;
  std::vector<int> slots;  ///< Scratch for sparse sums: -1 for each variable.

  Workspace(Rows& all_rows, const Interrupt& interrupt)
      : rows(all_rows),
        budget(interrupt, all_rows[0].values.size() + all_rows.size()),
        slots(all_rows[0].values.size(), -1) {}

  /// For a side problem in the same variables.
  Workspace with_rows(Rows& others) const {
    Workspace side(others, budget.interrupt());
    side.in_simplex = in_simplex;
    side.units = units;
    return side;
  }
};

}  // namespace polyakit::detail::exact
