// A checked set of shards, read in tiles that stay in cache.
#pragma once

#include <cmath>

#include <polyakit/combine/types.hpp>
#include <polyakit/detail/combine/tolerances.hpp>
#include <polyakit/detail/parallel.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::combining {

constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }
constexpr Index round_up(Index count, Index size) { return divide_up(count, size) * size; }

/// A random order of 0, ..., count - 1 that needs no table as large as the input: a Feistel network, repeated
/// until it lands in range (Black and Rogaway, 2002).
class Permutation {
 public:
  Permutation(Index count, std::uint64_t key) : count_(count), key_(key) {
    while ((Index{1} << (low_bits_ + high_bits_)) < count)
      ++(low_bits_ < high_bits_ ? low_bits_ : high_bits_);
  }

  Index operator()(Index index) const {
    assert(index >= 0 && index < count_);
    const auto noise = [&](Index half, int round, int bits) {
      return static_cast<Index>(scramble(key_ + static_cast<std::uint64_t>(4 * half + round)) >> (64 - bits));
    };
    do {
      Index high = index >> low_bits_, low = index - (high << low_bits_);
      for (int round = 0; round < 4; round += 2) {
        high ^= noise(low, round, high_bits_);
        low ^= noise(high, round + 1, low_bits_);
      }
      index = high << low_bits_ | low;
    } while (index >= count_);
    return index;
  }

 private:
  Index count_;
  std::uint64_t key_;
  int low_bits_ = 1, high_bits_ = 1;
};

class Shards {
 public:
  /// Both arguments must outlive this object.
  Shards(const std::vector<ShardView>& views, const CombineOptions& options)
      : views_(views), options_(options) {
    require(!views.empty(), "there are no shards to combine");
    require(columns() > 0, "the shards have no columns");

    for (Index m = 0; m < size(); ++m) {
      if (views[m].rows == 0) refuse(shard_name(m), " has no draws");
      if (views[m].columns != columns())
        refuse(shard_name(m), " has ", views[m].columns, " columns, but ", shard_name(0), " has ", columns());
      shortest_ = std::min(shortest_, views[m].rows);
      longest_ = std::max(longest_, views[m].rows);
      const ShardView& view = views[m];
      are_row_major_ &= view.row_stride == columns() && (view.column_stride == 1 || columns() == 1);
      are_interleaved_ &= size() > 1 && view.row_stride == size() && view.data - views[0].data == m &&
                          view.rows == views[0].rows && view.column_stride == views[0].column_stride;
    }
  }

  Index size() const { return static_cast<Index>(views_.size()); }
  Index columns() const { return views_[0].columns; }
  Index shortest() const { return shortest_; }
  Index longest() const { return longest_; }
  bool are_row_major() const { return are_row_major_; }
  /// As in a Fortran array of shape (shards, draws, columns): each column is a row-major (draws, shards)
  /// matrix.
  bool are_interleaved() const { return are_interleaved_; }
  const ShardView& operator[](Index m) const { return views_[m]; }
  const CombineOptions& options() const { return options_; }

  std::string shard_name(Index m) const { return label("shard", options_.shard_names, m); }
  std::string column_name(Index j) const { return label("column", options_.column_names, j); }

  std::string column_names(const Indices& columns) const {
    assert(!columns.empty());
    constexpr std::size_t most = 5;
    std::string text = column_name(columns[0]);
    for (std::size_t k = 1; k < std::min(columns.size(), most); ++k) text += ", " + column_name(columns[k]);
    return columns.size() > most ? message(text, " and ", columns.size() - most, " more") : text;
  }

  /// The threads worth starting for a job of about this many operations on each number.
  Index threads(Index operations) const {
    constexpr double work_per_thread = 1e6;
    const double work = static_cast<double>(size() * shortest_ * columns()) * static_cast<double>(operations);
    return static_cast<Index>(
        std::clamp(work / work_per_thread, 1.0, std::max(static_cast<double>(options_.threads), 1.0)));
  }

  /// Calls `task(m, check)` for each shard, on threads.
  void for_each(Index operations, const std::function<void(Index, const Interrupt&)>& task) const {
    parallel_for(size(), threads(operations), options_.interrupt, task);
  }

  /// At most `most` draws of shard `m`, evenly spaced.
  Matrix subsample(Index m, Index most) const { return subsample(views_[m], most); }
  static Matrix subsample(const ShardView& view, Index most) {
    Matrix sample(std::min(most, view.rows), view.columns);
    const double spacing = static_cast<double>(view.rows) / static_cast<double>(sample.rows());
    for (Index t = 0; t < sample.rows(); ++t) {
      const auto row = static_cast<Index>(static_cast<double>(t) * spacing);
      for (Index j = 0; j < view.columns; ++j) sample(t, j) = view(row, j);
    }
    return sample;
  }

  /// At most about `most` draws, as many from each shard.
  Matrix pooled(Index most) const {
    const Index each = std::min(divide_up(most, size()), shortest_);
    Matrix pool(each * size(), columns());
    for (Index m = 0; m < size(); ++m) pool.middleRows(m * each, each) = subsample(m, each);
    return pool;
  }

  void require_density_for_each(std::size_t count) const {
    require(count == views_.size(), "log_density is for ", count, " shards, but there are ", size());
  }

  /// Names the first entry that is not finite, among draws `first` onward. It is slow: the fast passes call
  /// it when their result shows that there is one.
  void require_finite(Index first = 0) const {
    constexpr Index between_polls = 4096;
    for (Index m = 0; m < size(); ++m)
      for (Index t = first; t < views_[m].rows; ++t) {
        if (t % between_polls == 0) poll(options_.interrupt);
        for (Index j = 0; j < columns(); ++j)
          if (!std::isfinite(views_[m](t, j)))
            refuse(shard_name(m), ", draw ", t, ", ", column_name(j), " is ",
                   std::isnan(views_[m](t, j)) ? "NaN" : "infinite", "; every draw must be finite");
      }
  }

 private:
  static std::string label(const char* kind, const std::vector<std::string>& names, Index i) {
    if (i >= static_cast<Index>(names.size()) || names[i].empty()) return message(kind, ' ', i);
    return message(kind, ' ', i, " ('", names[i], "')");
  }

  const std::vector<ShardView>& views_;
  const CombineOptions& options_;
  Index shortest_ = std::numeric_limits<Index>::max(), longest_ = 0;
  bool are_row_major_ = true, are_interleaved_ = true;
};

}  // namespace polyakit::detail::combining
