// Lets a search work with few of very many inequalities.
#pragma once

#include <polyakit/detail/exact/workspace.hpp>

namespace polyakit::detail::exact {

/// Of very many inequalities in few variables, those that a search works with. It grows as the others are
/// missed.
class WorkingSet {
 public:
  /// Starts with the bounds, and an even sample of the other rows.
  WorkingSet(const Workspace& work, const Indices& inequalities, Index variables) {
    constexpr Index rows_per_variable = 10, least_rows = 200;
    const std::size_t stride =
        std::max<std::size_t>(1, inequalities.size() / (least_rows + rows_per_variable * variables));
    for (std::size_t k = 0; k < inequalities.size(); ++k)
      (k % stride == 0 || work.rows[inequalities[k]].values.size() == 1 ? rows : others_)
          .push_back(inequalities[k]);
  }

  Indices rows;

  /// Leaves out the rows for which `is_far` holds.
  template <class Test>
  void leave_out(Test is_far) {
    const auto far = std::stable_partition(rows.begin(), rows.end(), [&](Index id) { return !is_far(id); });
    others_.insert(others_.end(), far, rows.end());
    rows.erase(far, rows.end());
  }

  /// Takes in the rows whose `score` is below `least`, the lowest first, until the set has doubled.
  /// Returns whether there were any.
  template <class Score>
  bool grow(Score score, double least) {
    std::vector<std::pair<double, Index>> missed;
    Indices rest;
    for (const Index id : others_)
      if (const double value = score(id); value < least)
        missed.emplace_back(value, id);
      else
        rest.push_back(id);
    const std::size_t taken = std::min(missed.size(), rows.size() + 1);
    std::partial_sort(missed.begin(), missed.begin() + taken, missed.end());
    for (std::size_t k = 0; k < missed.size(); ++k) (k < taken ? rows : rest).push_back(missed[k].second);
    others_ = std::move(rest);
    return taken > 0;
  }

 private:
  Indices others_;
};

}  // namespace polyakit::detail::exact
