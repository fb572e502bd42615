// The cells' means and the features' totals, for a batch of draws. Nearly all of raking's time goes here.
#pragma once

#include <polyakit/detail/simd.hpp>
#include <polyakit/detail/survey/model.hpp>

namespace polyakit::detail::survey {

/// `out += left * right`, where `left` and `out` have a batch in each column. It is twice as fast as Eigen's
/// general product, which spends as long in packing such thin operands as in multiplying them.
template <class Right>
[[gnu::flatten]] void add_product(const double* left, const Right& right, double* out) {
  constexpr Index ahead = 1024;  // `right` streams from memory.
  using Column = Eigen::Map<const Batch>;
  for (Index j = 0; j < right.cols(); j += 2) {
    const Index next = std::min(j + 1, right.cols() - 1);  // Two sums at once keep the processor busy.
    Batch first = Column(out + j * batch_size), second = Column(out + next * batch_size);
    for (Index k = 0; k < right.rows(); ++k) {
      const double* entry = right.data() + k * right.rowStride() + j * right.colStride();
      prefetch(entry, ahead);
      first += Column(left + k * batch_size) * right(k, j);
      second += Column(left + k * batch_size) * right(k, next);
    }
    Batch::Map(out + j * batch_size) = first;
    Batch::Map(out + next * batch_size) = second;
  }
}

/// Indicators multiply a cell's mean, which saves an exponential, so they need the link (0, infinity).
///
/// A cell's cost grows with its number of indicators. So several columns of codes are crossed into one, whose
/// codes are *combinations* of indicators, for as long as a table of them fits the processor's cache.
class BatchModel {
 public:
  BatchModel(const Features& described, Link mean) : features(described), link(mean) {
    constexpr Index most_combinations = 100, cells_per_combination = 8;
    const Index most = std::min(most_combinations, features.cells() / cells_per_combination);
    std::vector<std::vector<Indices>> crossings;
    Codes crossed = Codes::Zero(features.cells(), features.codes.cols());
    for (Index term = 0; term < features.codes.cols(); ++term) {
      const auto codes = features.codes.col(term).array();
      const std::int32_t first = codes.minCoeff(), count = codes.maxCoeff() - first + 1;
      if (crossings.empty() || static_cast<Index>(crossings.back().size()) * count > most)
        crossings.push_back({{}});
      std::vector<Indices> longer;
      for (const Indices& combination : crossings.back())
        for (Index code = first; code < first + count; ++code) {
          longer.push_back(combination);
          longer.back().push_back(code);
        }
      crossings.back() = longer;
      auto column = crossed.col(static_cast<Index>(crossings.size()) - 1).array();
      column = column * count + (codes - first);
    }
    codes_ = crossed.leftCols(static_cast<Index>(crossings.size()));
    for (Index j = 0; j < codes_.cols(); ++j) {
      codes_.col(j).array() += static_cast<std::int32_t>(combinations_.size());
      combinations_.insert(combinations_.end(), crossings[j].begin(), crossings[j].end());
    }
  }

  /// Each cell's mean.
  void means(const Batches& coefficients, Batches& out) const {
    out.resize(batch_size, features.cells());
    for_each_mean(coefficients, [&](Index i, const Batch& mean) { out.col(i) = mean; }, [](Index, Index) {});
  }

  /// The features' totals, with each cell weighted by its mass times its mean.
  Batches totals(const Batches& coefficients, const Batches& masses) const {
    Batches result = Batches::Zero(batch_size, features.size()), weights(batch_size, chunk_size);
    Batches sums = Batches::Zero(batch_size, combination_count());
    const auto add_cell = [&](Index i, const Batch& mean) {
      const Batch weight = mean * masses.col(i);
      for (Index j = 0; j < codes_.cols(); ++j) sums.col(codes_(i, j)) += weight;
      weights.col(i % chunk_size) = weight;
    };
    const auto add_chunk = [&](Index first, Index length) {
      add_product(weights.data(), features.numbers.middleRows(first, length),
                  result.data() + features.levels * batch_size);
    };
    for_each_mean(coefficients, add_cell, add_chunk);
    for (Index k = 0; k < sums.cols(); ++k)
      for (const Index code : combinations_[k]) result.col(code) += sums.col(k);
    return result;
  }

  const Features& features;
  const Link link;

 private:
  Index combination_count() const { return static_cast<Index>(combinations_.size()); }

  /// Calls `use(i, mean)` for each cell, and `finish(first, length)` after each chunk of them.
  template <class Use, class Finish>
  [[gnu::flatten]] void for_each_mean(const Batches& coefficients, Use use, Finish finish) const {
    const Batches growth = coefficients.leftCols(features.levels).exp();
    Batches factors = Batches::Ones(batch_size, combination_count());
    for (Index k = 0; k < factors.cols(); ++k)
      for (const Index code : combinations_[k]) factors.col(k) *= growth.col(code);
    const auto slopes = coefficients.rightCols(features.numbers.cols());
    const bool is_flat = (slopes == 0).all();
    Batches chunk = Batches::Zero(batch_size, chunk_size);
    link.apply(chunk);
    for (Index first = 0; first < features.cells(); first += chunk_size) {
      const Index length = std::min(chunk_size, features.cells() - first);
      if (!is_flat) {
        chunk.setZero();
        add_product(slopes.data(), features.numbers.middleRows(first, length).transpose(), chunk.data());
        link.apply(chunk.leftCols(length));
      }
      for (Index i = 0; i < length; ++i) {
        Batch mean = chunk.col(i);
        for (Index j = 0; j < codes_.cols(); ++j) mean *= factors.col(codes_(first + i, j));
        use(first + i, mean);
      }
      finish(first, length);
    }
  }

  Codes codes_;
  std::vector<Indices> combinations_;  ///< The indicators of each.
};

}  // namespace polyakit::detail::survey
