// A change of coordinates, under which the default method runs when the given ones do not suit it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/types.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

struct Recoding {
  Indices columns;                                    ///< The given column behind each new one.
  std::function<Matrix(const Matrix&)> encode;        ///< From given rows to new ones,
  std::function<Matrix(const Matrix&)> decode;        ///< and back.
  std::function<Vector(const Matrix&)> log_jacobian;  ///< Of `decode`; empty if it is constant.
};

/// Calls `combine` on the recoded shards, and decodes its result. Every shard's density gains the Jacobian,
/// but their product must have it once, so it counts as a prior that each shard used in full.
inline Combined combine_recoded(const Shards& shards, const Recoding& recoding,
                                const std::function<Combined(const Shards&)>& combine) {
  const CombineOptions& given = shards.options();
  CombineOptions options = given;
  std::vector<Matrix> draws;
  for (Index m = 0; m < shards.size(); ++m) {
    poll(given.interrupt);
    draws.push_back(recoding.encode(shards.subsample(m, shards[m].rows)));
    if (recoding.log_jacobian && !given.log_density.empty())
      options.log_density[m] += recoding.log_jacobian(draws[m]);
  }
  options.column_names.clear();
  for (const Index j : recoding.columns)
    options.column_names.push_back(j < static_cast<Index>(given.column_names.size()) ? given.column_names[j]
                                                                                     : message(j));
  options.log_prior = recoding.log_jacobian;
  if (given.log_prior)
    options.log_prior = [&](const Matrix& rows) {
      Vector levels = given.log_prior(recoding.decode(rows));
      if (recoding.log_jacobian && levels.size() == rows.rows()) levels += recoding.log_jacobian(rows);
      return levels;
    };
  Combined result = combine({std::vector<ShardView>(draws.begin(), draws.end()), options});
  result.draws = recoding.decode(result.draws);
  require(result.draws.allFinite(), "the shards' tails are too heavy for their product to be estimated");
  return result;
}

}  // namespace polyakit::detail::combining
