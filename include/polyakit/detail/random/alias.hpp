// Picks an index with probability proportional to its weight, in constant time.
#pragma once

#include <algorithm>
#include <vector>

#include <polyakit/detail/check.hpp>
#include <polyakit/detail/random/variates.hpp>

namespace polyakit::detail {

/// Walker's alias method. A weight of zero gets no cell, so no rounding can ever pick it.
class AliasTable {
 public:
  AliasTable() = default;

  explicit AliasTable(const VectorView& weights) {
    const double largest = weights.maxCoeff();
    assert(largest > 0 && weights.minCoeff() >= 0);
    const auto count = (weights.array() > 0).count();
    const double scale = static_cast<double>(count) / (weights / largest).sum();
    // Cells under the mean fill the table from its front, and the others from its back.
    cells_.resize(count);
    Index light_end = 0, heavy = count;
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      const double share = weights[i] / largest * scale;
      const Cell cell{share, {i, i}};
      cells_[light_end] = cell;  // Writing at both ends saves a branch that could not be predicted.
      cells_[heavy - 1] = cell;
      light_end += share < 1;
      heavy -= share >= 1;
    }
    for (Index light = 0; light < heavy && heavy < count; ++light) {
      cells_[light].indices[1] = cells_[heavy].indices[0];
      cells_[heavy].share -= 1 - cells_[light].share;
      heavy += cells_[heavy].share < 1;
    }
  }

  template <class Rng>
  Index operator()(Rng& rng) const {
    const double place = uniform(rng) * static_cast<double>(static_cast<Index>(cells_.size()));
    const auto whole = static_cast<Index>(place);
    return cells_[whole].indices[place - static_cast<double>(whole) >= cells_[whole].share];
  }

  bool empty() const { return cells_.empty(); }

 private:
  struct Cell {
    double share;
    Index indices[2];  ///< Its own, and the one that fills the rest of the cell.
  };
  std::vector<Cell> cells_;
};

}  // namespace polyakit::detail
