// The rows of the tilt's equations, other than strata, in the two layouts that the solver can pass over.
#pragma once

#include <array>

#include <polyakit/detail/sample/kernels/tilt/arrow_matrix.hpp>
#include <polyakit/detail/sample/problem/sparse_rows.hpp>

namespace polyakit::detail::sampling {

/// Neighbouring columns of one stratum and kind, few enough to stay in the first-level cache.
struct Chunk {
  static constexpr Index most_columns = 64;
  Index size() const { return end - begin; }

  Index begin, end, stratum;
  bool is_bounded;
};

/// A matrix A. Each product takes the columns of one chunk, and a vector in each lane.
class TiltRows {
 public:
  /// Vectors with an entry for each row are padded to a multiple of this.
  static constexpr Index width = 4;
  static Index padded(Index rows) { return (rows + width - 1) / width * width; }

  virtual ~TiltRows() = default;

  /// rates += A' theta
  virtual void add_to_rates(const Chunk& chunk, const Lanes* theta, Lanes* rates) const = 0;
  /// sums += A values
  virtual void add_to_sums(const Chunk& chunk, const Lanes* values, Lanes* sums) const = 0;
  /// The dense block of `hessian` += A diag(responses) A'
  virtual void add_to_hessian(const Chunk& chunk, const Lanes* responses, ArrowMatrix& hessian) const = 0;

  /// Over all chunks: of the first two products together, and of the third.
  double pass_work = 0, hessian_work = 0;
};

/// Dense rows go in panels of four, which fit the registers.
class DenseTiltRows : public TiltRows {
 public:
  /// `entry(row, column)` gives A.
  template <class Entry>
  DenseTiltRows(Index rows, const std::vector<Chunk>& chunks, Entry entry)
      : count_(padded(rows) / width), panels_(count_ * chunks.back().end) {
    for (const Chunk& chunk : chunks)
      for (Index k = 0; k < rows; ++k)
        for (Index i = 0; i < chunk.size(); ++i)
          panels_[place(k / width, chunk) + i][k % width] = entry(k, chunk.begin + i);
    pass_work = 1.6 * double(panels_.size());
    hessian_work = double(panels_.size() + 6 * chunks.size() * count_) * (2.5 + 1.3 * double(count_));
  }

  void add_to_rates(const Chunk& chunk, const Lanes* theta, Lanes* rates) const override {
    const Index size = chunk.size();
    for (Index p = 0; p < count_; ++p, theta += width) {
      const Panel* a = panel(p, chunk);
      const Lanes t0 = theta[0], t1 = theta[1], t2 = theta[2], t3 = theta[3];
      for (Index i = 0; i < size; ++i)
        rates[i] = rates[i] + a[i][0] * t0 + a[i][1] * t1 + a[i][2] * t2 + a[i][3] * t3;
    }
  }

  void add_to_sums(const Chunk& chunk, const Lanes* values, Lanes* sums) const override {
    const Index size = chunk.size();
    for (Index p = 0; p < count_; ++p, sums += width) {
      const Panel* a = panel(p, chunk);
      Lanes even[width] = {}, odd[width] = {};
      Index i = 0;
      for (; i + 1 < size; i += 2)
        for (Index k = 0; k < width; ++k) {
          even[k] += a[i][k] * values[i];
          odd[k] += a[i + 1][k] * values[i + 1];
        }
      for (Index k = 0; k < width; ++k)
        sums[k] += i < size ? even[k] + odd[k] + a[i][k] * values[i] : even[k] + odd[k];
    }
  }

  void add_to_hessian(const Chunk& chunk, const Lanes* responses, ArrowMatrix& hessian) const override {
    Lanes weighted[Chunk::most_columns][width];
    for (Index p = 0; p < count_; ++p) {
      const Panel* a = panel(p, chunk);
      add_block<true>(chunk, p, p, hessian,
                      [&](Index i, Index j) { return weighted[i][j] = a[i][j] * responses[i]; });
      for (Index q = 0; q < p; ++q)
        add_block<false>(chunk, p, q, hessian, [&](Index i, Index j) { return weighted[i][j]; });
    }
  }

 private:
  using Panel = std::array<double, width>;

  /// A pass reads the panels in the order in which they lie.
  Index place(Index p, const Chunk& chunk) const { return count_ * chunk.begin + p * chunk.size(); }
  const Panel* panel(Index p, const Chunk& chunk) const { return &panels_[place(p, chunk)]; }

  /// `weighted_entry(i, j)` is row j of panel p times the response, in column i.
  template <bool is_diagonal, class Entry>
  void add_block(const Chunk& chunk, Index p, Index q, ArrowMatrix& hessian, Entry weighted_entry) const {
    const Panel* b = panel(q, chunk);
    Lanes sums[width][width] = {};
    for (Index i = 0, size = chunk.size(); i < size; ++i)
      for (Index j = 0; j < width; ++j) {
        const Lanes weighted = weighted_entry(i, j);
        for (Index k = 0; k < (is_diagonal ? j + 1 : width); ++k) sums[j][k] += weighted * b[i][k];
      }
    for (Index j = 0; j < width; ++j)
      for (Index k = 0; k < (is_diagonal ? j + 1 : width); ++k)
        hessian.dense(p * width + j)[q * width + k] += sums[j][k];
  }

  Index count_;
  std::vector<Panel> panels_;
};

class SparseTiltRows : public TiltRows {
 public:
  explicit SparseTiltRows(SparseColumns columns) : columns_(std::move(columns)) {
    columns_.makeCompressed();
    for (Index c = 0; c < columns_.cols(); ++c) {
      const double entries = double(columns_.col(c).nonZeros());
      pass_work += 1 + 1.5 * entries;
      hessian_work += 2 + entries * (1.9 + 0.4 * entries);
    }
  }

  void add_to_rates(const Chunk& chunk, const Lanes* theta, Lanes* rates) const override {
    for_each_column(chunk, [=](Index i, const int* row, const double* entry, int count) {
      Lanes rate = rates[i];
      for (int k = 0; k < count; ++k) rate += entry[k] * theta[row[k]];
      rates[i] = rate;
    });
  }

  void add_to_sums(const Chunk& chunk, const Lanes* values, Lanes* sums) const override {
    for_each_column(chunk, [=](Index i, const int* row, const double* entry, int count) {
      const Lanes value = values[i];
      for (int k = 0; k < count; ++k) sums[row[k]] += entry[k] * value;
    });
  }

  void add_to_hessian(const Chunk& chunk, const Lanes* responses, ArrowMatrix& hessian) const override {
    for_each_column(chunk, [&](Index i, const int* row, const double* entry, int count) {
      for (int j = 0; j < count; ++j) {
        const Lanes weighted = entry[j] * responses[i];
        Lanes* sums = hessian.dense(row[j]);
        for (int k = 0; k <= j; ++k) sums[row[k]] += entry[k] * weighted;
      }
    });
  }

 private:
  /// Calls `use(place in the chunk, rows, entries, their count)`.
  template <class Use>
  void for_each_column(const Chunk& chunk, Use use) const {
    const int *start = columns_.outerIndexPtr() + chunk.begin, *rows = columns_.innerIndexPtr();
    const double* entries = columns_.valuePtr();
    for (Index i = 0, size = chunk.size(); i < size; ++i)
      use(i, rows + start[i], entries + start[i], start[i + 1] - start[i]);
  }

  SparseColumns columns_;
};

}  // namespace polyakit::detail::sampling
