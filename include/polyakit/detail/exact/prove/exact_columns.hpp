// Exact rows read by column, and a basis among those columns.
#pragma once

#include <polyakit/detail/exact/prove/elimination.hpp>
#include <polyakit/detail/exact/workspace.hpp>

namespace polyakit::detail::exact {

/// Some of the job's rows, read by column.
class ExactColumns {
 public:
  ExactColumns(const Job& job, const Indices& ids) : starts_(job.slots.size() + 2) {
    const auto for_each_sparse = [&](auto visit) {
      for (std::size_t i = 0; i < ids.size(); ++i)
        for (const int j : job.rows[ids[i]].columns) visit(static_cast<int>(i), j);
    };
    for (const Index id : ids) {
      if (job.rows[id].columns.empty()) full_.push_back(static_cast<int>(rows_.size()));
      rows_.push_back(&job.rows[id]);
    }
    for_each_sparse([&](int, int j) { ++starts_[j + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sparse_.resize(starts_.back());
    for_each_sparse([&](int i, int j) { sparse_[starts_[j + 1]++] = i; });
  }

  Index rows() const { return static_cast<Index>(rows_.size()); }

  /// The nonzeros of a variable's column, indexed by position in `ids`.
  Terms operator[](Index j) const {
    std::vector<int> positions;
    std::merge(full_.begin(), full_.end(), sparse_.begin() + starts_[j], sparse_.begin() + starts_[j + 1],
               std::back_inserter(positions));
    Terms column;
    column.reserve(positions.size() + 1);
    for (const int i : positions)
      if (const double value = rows_[i]->at(j); value != 0) column.push_back({i, rows_[i]->exact(j, value)});
    return column;
  }

 private:
  std::vector<const Row*> rows_;
  std::vector<int> full_, sparse_;
  Indices starts_;
};

/// Short rows first, since eliminating them first causes the least fill.
inline void sort_by_length(const Job& job, Indices& ids) {
  const auto key = [&](Index id) { return std::pair(job.rows[id].values.size(), -id); };
  std::sort(ids.begin(), ids.end(), [&](Index a, Index b) { return key(a) < key(b); });
}

/// The first columns in `order` that make a basis for some rows; too few if the rows are dependent.
inline Indices basic_columns(Job& job, const ExactColumns& columns, const Indices& order) {
  Echelon echelon(columns.rows(), job.effort);
  Indices basic;
  for (auto j = order.begin(); j != order.end() && !echelon.is_full(); ++j)
    if (echelon.add(columns[*j])) basic.push_back(*j);
  return basic;
}

}  // namespace polyakit::detail::exact
