// Shortens heavy tails, under which a covariance says little and a polynomial fits badly.
#pragma once

#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include <polyakit/combine/evidence.hpp>
#include <polyakit/combine/hull.hpp>
#include <polyakit/combine/recoding.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/support.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// x = scale exp(y) for a column of one sign, or else x = centre + scale sinh(y).
struct Compression {
  Index column;
  bool is_log;
  double centre, scale;

  double encode(double x) const { return is_log ? std::log(x / scale) : std::asinh((x - centre) / scale); }
  double decode(double y) const { return is_log ? scale * std::exp(y) : centre + scale * std::sinh(y); }
  double log_jacobian(double y) const { return is_log ? y : std::log(std::cosh(y)); }
};

inline std::optional<Compression> compression_for(const Shards& shards, Index j) {
  constexpr double heavy = 20;  // An exponential's kurtosis is 9.
  const auto column = [&](Index m) {
    const ShardView& view = shards[m];
    return Array(
        Shards::subsample({view.data + j * view.column_stride, view.rows, 1, view.row_stride, 1}, view.rows));
  };
  const double count = static_cast<double>(shards.size()), sign = shards[0](0, j) < 0 ? -1 : 1;
  double kurtosis = 0, least = infinity;
  for (Index m = 0; m < shards.size(); ++m) {
    poll(shards.options().interrupt);
    const Array values = sign * column(m);
    kurtosis += shape_of(values)[1] / count;
    least = std::min(least, values.minCoeff());
  }
  if (!(kurtosis > heavy) || least == 0) return {};
  Compression found{j, least > 0, 0, least > 0 ? sign : 0};
  double skew_of_logs = 0;
  for (Index m = 0; m < shards.size(); ++m) {
    poll(shards.options().interrupt);
    const Array values = column(m);
    if (found.is_log) {
      skew_of_logs += shape_of(values.abs().log())[0] / count;
    } else {
      found.centre += quantile(values, 0.5) / count;
      found.scale += (quantile(values, 0.75) - quantile(values, 0.25)) / count;
    }
  }
  // Logs with a long lower tail mean a gamma law, which the features fit as it is.
  if (skew_of_logs < -1 || found.scale == 0) return {};
  return found;
}

/// Nothing if no tail is heavy, or if a change of coordinates would bend a linear tie between columns.
inline std::optional<Recoding> shorter_tails(const Shards& shards, const Hull& hull) {
  if (hull.rank() < (hull.spread.array() > 0).count()) return {};
  std::vector<Compression> changes;
  for (const Index j : hull.free)
    if (const auto found = compression_for(shards, j)) changes.push_back(*found);
  if (changes.empty()) return {};

  const auto applying = [changes](double (Compression::*map)(double) const) {
    return [changes, map](Matrix rows) {
      for (const Compression& change : changes)
        for (double& value : rows.col(change.column)) value = (change.*map)(value);
      return rows;
    };
  };
  const auto log_jacobian = [changes](const Matrix& rows) {
    Vector sums = Vector::Zero(rows.rows());
    for (const Compression& change : changes)
      for (Index t = 0; t < rows.rows(); ++t) sums[t] += change.log_jacobian(rows(t, change.column));
    return sums;
  };
  Indices columns(shards.columns());
  std::iota(columns.begin(), columns.end(), 0);
  return Recoding{columns, applying(&Compression::encode), applying(&Compression::decode), log_jacobian};
}

}  // namespace polyakit::detail::combining
