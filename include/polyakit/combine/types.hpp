// What the combiners take and what they give.
#pragma once

#include <string>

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

/// A log density, up to a constant, at each row of a matrix. It is minus infinity outside the support.
using LogDensity = std::function<Vector(const Matrix&)>;

/// Every shard's log density. The argument has a matrix of points for each shard, or one for them all.
using ShardDensities = std::function<std::vector<Vector>(const std::vector<Matrix>&)>;

/// Calls a function for each shard, one after another.
inline ShardDensities in_turn(std::vector<LogDensity> functions) {
  return [functions = std::move(functions)](const std::vector<Matrix>& points) {
    std::vector<Vector> levels;
    for (const LogDensity& function : functions)
      levels.push_back(function(points[levels.size() % points.size()]));
    return levels;
  };
}

struct CombineOptions {
  Combiner method = Combiner::automatic;
  /// For `automatic`: each shard's log density at each of its draws, up to a constant of its own.
  std::vector<Vector> log_density;
  /// For `automatic`, if each shard used the whole prior: its log density. Runs on the caller's thread.
  LogDensity log_prior;
  /// Whether the linear methods pair the shards' draws at random rather than in order.
  bool shuffle = false;
  /// For `semiparametric`: the kernel's standard deviation in each column. Empty means Silverman's rule.
  Vector bandwidth;
  bool anneal = true;
  /// Whether to return, with a warning, a result that cannot be trusted.
  bool force = false;
  Index threads = 1;
  Interrupt interrupt;
  /// For messages. Empty means numbers from 0.
  std::vector<std::string> shard_names, column_names;
  /// For `automatic`: asks the shards for their densities until those verify the result. Runs on the
  /// caller's thread.
  ShardDensities second_round;
  /// For `automatic`: whether the model's parameters come before any columns that are functions of them.
  bool parameters_first = false;
};

struct Combined {
  RowMatrix draws;
  /// The least, over shards, of the share of a shard's draws that lie further from its mean than the median
  /// combined draw does. NaN if the shards are too short to tell.
  double overlap = 1;
  Index worst_shard = 0;
  /// What the user should be told.
  std::vector<std::string> warnings;
  /// The likely error of each column's mean, in posterior standard deviations. It is empty for the methods
  /// other than `automatic`, and where there was nothing to combine: `likely_error` serves for those.
  Vector error;
  bool verified = false;  ///< Whether the shards' own densities confirmed the draws.
  Indices derived;        ///< The columns that were worked out from the others.
};

}  // namespace polyakit
