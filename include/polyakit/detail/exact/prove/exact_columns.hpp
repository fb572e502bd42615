// Exact rows read by column, and a basis among those columns.
#pragma once

#include <polyakit/detail/exact/prove/elimination.hpp>
#include <polyakit/detail/exact/sparse.hpp>
#include <polyakit/detail/exact/workspace.hpp>

namespace polyakit::detail::exact {

/// Some of the workspace's rows, read by column.
class ExactColumns {
 public:
  ExactColumns(const Workspace& work, const Indices& ids) {
    std::size_t entries = 0;
    for (const Index id : ids) {
      if (work.rows[id].columns.empty()) full_.push_back(static_cast<int>(rows_.size()));
      rows_.push_back(&work.rows[id]);
      entries += work.rows[id].columns.size();
    }
    Eigen::SparseMatrix<bool, Eigen::RowMajor> by_row(rows(), static_cast<Index>(work.slots.size()));
    by_row.reserve(checked_entries(entries));
    for (Index i = 0; i < rows(); ++i) {
      by_row.startVec(i);
      for (const int j : rows_[i]->columns) by_row.insertBack(i, j) = true;
    }
    by_row.finalize();
    pattern_ = by_row;
  }

  Index rows() const { return static_cast<Index>(rows_.size()); }

  /// The nonzeros of a variable's column, indexed by position in `ids`.
  Terms operator[](Index j) const {
    const int *const sparse = pattern_.innerIndexPtr(), *const starts = pattern_.outerIndexPtr();
    std::vector<int> positions;
    std::merge(full_.begin(), full_.end(), sparse + starts[j], sparse + starts[j + 1],
               std::back_inserter(positions));
    Terms column;
    column.reserve(positions.size() + 1);
    for (const int i : positions)
      if (const double value = rows_[i]->at(j); value != 0) column.push_back({i, rows_[i]->exact(j, value)});
    return column;
  }

 private:
  std::vector<const Row*> rows_;
  std::vector<int> full_;              ///< The rows that are stored in full.
  Eigen::SparseMatrix<bool> pattern_;  ///< Where the others have entries.
};

/// Short rows first, since eliminating them first causes the least fill.
inline void sort_by_length(const Workspace& work, Indices& ids) {
  const auto key = [&](Index id) { return std::pair(work.rows[id].values.size(), -id); };
  std::sort(ids.begin(), ids.end(), [&](Index a, Index b) { return key(a) < key(b); });
}

/// The first columns in `order` that make a basis for some rows; too few if the rows are dependent.
inline Indices basic_columns(Workspace& work, const ExactColumns& columns, const Indices& order) {
  Echelon echelon(columns.rows(), work.budget);
  Indices basic;
  for (auto j = order.begin(); j != order.end() && !echelon.is_full(); ++j)
    if (echelon.add(columns[*j])) basic.push_back(*j);
  return basic;
}

}  // namespace polyakit::detail::exact
