// What the combiners take and what they give.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <polyakit/common.hpp>

namespace polyakit {

/// One shard's draws, a row each, viewed in place in any memory order. Strides count doubles.
struct ShardView {
  const double* data;
  Index rows, columns, row_stride, column_stride;

  ShardView(const double* first, Index draws, Index width, Index between_rows, Index between_columns)
      : data(first), rows(draws), columns(width), row_stride(between_rows), column_stride(between_columns) {}

  /// From an Eigen matrix, map or block, which must outlive the view.
  template <class Derived>
  ShardView(const Eigen::DenseBase<Derived>& draws)
      : ShardView(draws.derived().data(), draws.rows(), draws.cols(), draws.derived().rowStride(),
                  draws.derived().colStride()) {}
  template <class Derived>
  ShardView(Eigen::PlainObjectBase<Derived>&&) = delete;

  double operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }
};

enum class Combiner { automatic, average, consensus_diagonal, consensus, semiparametric };

struct CombineOptions {
  Combiner method = Combiner::automatic;
  /// For `automatic`: each shard's log density at each of its draws, up to a constant of its own.
  std::vector<Vector> log_density;
  /// For `automatic`, if each shard used the whole prior: its log density at each row. Runs on the caller's
  /// thread.
  std::function<Vector(const Matrix&)> log_prior;
  /// Whether the linear methods pair the shards' draws at random rather than in order.
  bool shuffle = false;
  /// For `semiparametric`: the kernel's standard deviation in each column. Empty means Silverman's rule.
  Vector bandwidth;
  bool anneal = true;
  /// Whether to combine shards that are too far apart for the answer to mean anything.
  bool force = false;
  Index threads = 1;
  Interrupt interrupt;
  /// For messages. Empty means numbers from 0.
  std::vector<std::string> shard_names, column_names;
};

struct Combined {
  RowMatrix draws;
  /// The least, over shards, of the share of a shard's draws that lie further from its mean than the median
  /// combined draw does. NaN if the shards are too short to tell.
  double overlap = 1;
  Index worst_shard = 0;
  /// What the user should be told.
  std::vector<std::string> warnings;
};

}  // namespace polyakit
