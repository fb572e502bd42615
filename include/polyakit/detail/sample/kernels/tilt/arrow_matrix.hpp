// A positive definite matrix with a diagonal block and a dense border, one in each lane.
#pragma once

#include <algorithm>

#include <polyakit/detail/simd.hpp>

namespace polyakit::detail::sampling {

/// [diag(diagonal), cross; cross', dense], of which `dense` holds the lower triangle.
class ArrowMatrix {
 public:
  /// Rows of `cross` and `dense` have room for `stride` entries.
  ArrowMatrix(Index diagonal_size, Index dense_size, Index stride)
      : diagonal(diagonal_size),
        size_(dense_size),
        stride_(stride),
        cross_(diagonal_size * stride),
        dense_(stride * stride),
        scratch_(stride) {}

  Lanes* cross(Index h) { return cross_.data() + h * stride_; }
  Lanes* dense(Index j) { return dense_.data() + j * stride_; }
  const Lanes* cross(Index h) const { return cross_.data() + h * stride_; }
  const Lanes* dense(Index j) const { return dense_.data() + j * stride_; }

  void set_zero() {
    for (LaneVector* part : {&diagonal, &cross_, &dense_}) std::fill(part->begin(), part->end(), Lanes{});
  }

  /// Overwrites the matrix with L D L', keeping the inverse of D.
  void factor() {
    for (Index h = 0; h < Index(diagonal.size()); ++h) {
      diagonal[h] = 1 / diagonal[h];
      Lanes* border = cross(h);
      for (Index j = size_ - 1; j >= 0; --j) {
        const Lanes multiplier = border[j] * diagonal[h];
        Lanes* row = dense(j);
        for (Index k = 0; k <= j; ++k) row[k] -= multiplier * border[k];
        border[j] = multiplier;
      }
    }
    for (Index j = 0; j < size_; ++j) {
      Lanes* row = dense(j);
      for (Index k = 0; k < j; ++k) {
        scratch_[k] = row[k] - dot(scratch_.data(), dense(k), k);
        row[k] = scratch_[k] * dense(k)[k];
      }
      row[j] = 1 / (row[j] - dot(scratch_.data(), row, j));
    }
  }

  void solve_in_place(Lanes* first) const {
    const Index count = Index(diagonal.size());
    Lanes* second = first + count;
    for (Index h = 0; h < count; ++h) subtract(first[h], cross(h), second, size_);
    for (Index j = 0; j < size_; ++j) second[j] -= dot(dense(j), second, j);
    for (Index j = 0; j < size_; ++j) second[j] *= dense(j)[j];
    for (Index j = size_ - 1; j > 0; --j) subtract(second[j], dense(j), second, j);
    for (Index h = 0; h < count; ++h) first[h] = first[h] * diagonal[h] - dot(cross(h), second, size_);
  }

  /// Of the matrix that was factored; NaN if rounding left it indefinite.
  Lanes log_determinant() const {
    Lanes sum{};
    for (const Lanes& inverse : diagonal) sum -= log(inverse);
    for (Index j = 0; j < size_; ++j) sum -= log(dense(j)[j]);
    return sum;
  }

  LaneVector diagonal;

 private:
  Index size_, stride_;
  LaneVector cross_, dense_, scratch_;
};

}  // namespace polyakit::detail::sampling
