// What every step of one reduction shares.
#pragma once

#include <polyakit/detail/exact/budget.hpp>
#include <polyakit/detail/exact/face.hpp>

namespace polyakit::detail::exact {

struct Workspace {
  Rows& rows;
  Index total = 1;  ///< The user's p is this many times the one in the rows: the number of groups.  ///<
                    ///< Derived rows are appended to the given ones.
  Budget budget;
  std::vector<int> slots;  ///< Scratch for sparse sums: -1 for each variable.

  Workspace(Rows& all_rows, const Interrupt& interrupt)
      : rows(all_rows),
        budget(interrupt, all_rows[0].values.size() + all_rows.size()),
        slots(all_rows[0].values.size(), -1) {}
};

}  // namespace polyakit::detail::exact
