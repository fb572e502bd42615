// The weighted inner products of a matrix's rows.
#pragma once

#include <numeric>

#include <polyakit/detail/exact/guess/cholesky.hpp>
#include <polyakit/detail/exact/guess/mixed_rows.hpp>

#include <Eigen/OrderingMethods>

namespace polyakit::detail::exact {

inline Indices first_indices(Index count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Forms W diag(weights) W' for the first rows of W: the short ones, ordered to limit fill, come first.
template <class Real>
class GramOf {
 public:
  using Values = VectorOf<Real>;

  /// Long rows are multiplied this many columns at a time, which also limits their rounding error.
  static constexpr Index block_width = 256;

  GramOf(const MixedRows& W, Index count, Budget& budget)
      : W_(W),
        budget_(budget),
        long_(MixedRows::among_first(W.dense_rows, count)),
        short_(first_indices(count - long_)) {
    if (short_.empty()) return;
    by_column_ = W.sparse.topRows(short_count());
    // The rows that meet in one column make a full triangle.
    for (Index j = 0; j < W.cols(); ++j)
      Budget::require_room(bytes_per_entry / 2 * std::pow(by_column_.col(j).nonZeros(), 2));
    constexpr Index too_few_to_order = 50;
    if (short_count() > too_few_to_order) order_short_rows();
  }

  SymmetricOf<Real> operator()(const Values& weights) const {
    assert(weights.size() == W_.cols());
    SymmetricOf<Real> G;
    for (const Index i : short_) G.order.push_back(W_.sparse_rows[i]);
    G.order.insert(G.order.end(), W_.dense_rows.begin(), W_.dense_rows.begin() + long_);
    G.sparse = short_products(weights, border(weights));
    G.corner = long_products(weights);
    return G;
  }

 private:
  using Dense = MatrixOf<Real>;
  using Sparse = Eigen::SparseMatrix<Real>;

  Index short_count() const { return static_cast<Index>(short_.size()); }

  void order_short_rows() {
    const SparseColumns lower = short_products(Values::Ones(W_.cols()), Dense()).template cast<double>();
    if (lower.nonZeros() == short_count()) return;
    Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> order;
    Eigen::AMDOrdering<int>()(lower.selfadjointView<Eigen::Lower>(), order);
    short_.assign(order.indices().begin(), order.indices().end());
    by_column_ = order.transpose() * W_.sparse.topRows(short_count());
  }

  /// The products of the long rows with the short ones, a column for each short row.
  Dense border(const Values& weights) const {
    Dense products(long_, short_count());
    Values weighted;
    for (Index i = 0; i < long_ && !short_.empty(); ++i) {
      weighted = W_.dense.row(i).transpose().template cast<Real>().cwiseProduct(weights);
      for (Index j = 0; j < short_count(); ++j)
        products(i, j) = W_.template sparse_dot<Real>(short_[j], weighted);
      budget_.spend(2.0 * (W_.cols() + by_column_.nonZeros()));
    }
    return products;
  }

  Sparse short_products(const Values& weights, const Dense& below) const {
    Sparse products(short_count() + below.rows(), short_count());
    products.reserve(short_count() + below.size());
    Accumulator<Real> column(short_count());
    for (Index j = 0; j < short_count(); ++j) {
      column.add(static_cast<int>(j), 0);
      for (SparseRows::InnerIterator entry(W_.sparse, short_[j]); entry; ++entry) {
        const Real factor = entry.value() * weights[entry.col()];
        for (SparseColumns::ReverseInnerIterator other(by_column_, entry.col()); other && other.row() >= j;
             --other)
          column.add(other.index(), factor * other.value());
      }
      budget_.spend(20.0 * column.count() * (1 + W_.sparse.row(short_[j]).nonZeros()));
      products.startVec(j);
      column.drain([&](int row, Real value) { products.insertBack(row, j) = value; });
      for (Index i = 0; i < below.rows(); ++i) products.insertBack(short_count() + i, j) = below(i, j);
      require_room_for(products);
    }
    products.finalize();
    return products;
  }

  Dense long_products(const Values& weights) const {
    constexpr Index strip_height = 32, few_rows = 20;
    Budget::require_room(1.0 * sizeof(Real) * long_ * long_);
    Dense products = Dense::Zero(long_, long_);
    Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> weighted;
    for (Index start = 0; start < W_.cols(); start += block_width) {
      const auto given = W_.dense.block(0, start, long_, std::min(block_width, W_.cols() - start));
      const auto& block = given.template cast<Real>();
      weighted = block * weights.segment(start, block.cols()).asDiagonal();
      // Strips of the lower triangle; a narrow one is quicker by dot products.
      for (Index i = 0; i < long_; i += strip_height) {
        const Index height = std::min(strip_height, long_ - i);
        if (long_ > few_rows)
          products.block(i, 0, height, i + height).noalias() +=
              weighted.middleRows(i, height) * block.topRows(i + height).transpose();
        else
          for (Index j = 0; j < long_; ++j)
            for (Index k = j; k < long_; ++k) products(k, j) += weighted.row(k).dot(block.row(j));
        budget_.spend(1.0 * height * (i + height) * block.cols());
      }
    }
    return products;
  }

  const MixedRows& W_;
  Budget& budget_;
  Index long_;
  Indices short_;
  SparseColumns by_column_;  ///< The short rows, numbered by their positions in `short_`.
};

using Gram = GramOf<double>;

}  // namespace polyakit::detail::exact
