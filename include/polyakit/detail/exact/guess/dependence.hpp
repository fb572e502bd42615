// Finds, in floating point, the rows that nearly depend on others, and how.
#pragma once

#include <optional>

#include <polyakit/detail/exact/guess/gram.hpp>
#include <polyakit/detail/exact/guess/scaled_system.hpp>

namespace polyakit::detail::exact {

/// Whether the products of all pairs of so many rows would cost far more than the rank can be worth.
inline bool far_outnumber(std::size_t rows, Index columns) {
  constexpr Index least_rows = 500, rows_per_column = 4;
  return Index(rows) > least_rows + rows_per_column * columns;
}

/// A rank-revealing factor of the equalities. It splits them into a well-conditioned basis and the suspects:
/// rows that seem to depend on the basis, which exact arithmetic has yet to confirm.
class Dependence {
 public:
  /// A row is suspect if it is within `angle` of the span of those before it, or within its tolerance of
  /// zero. Columns are scaled by `point`.
  Dependence(const ScaledSystem& scaled, const Vector& point, double angle, Budget& budget)
      : scaled_(scaled),
        budget_(budget),
        weights_(point.cwiseAbs2()),
        gram_(Gram(scaled.W, count(), budget)(weights_)) {
    norms_ = gram_.diagonal().cwiseSqrt();
    floor_ = (angle * norms_).cwiseAbs2();
    const double length = point.norm();
    for (Index i = 0; i < count(); ++i)
      if (norms_[i] <= scaled.rounding[i] * length || scaled.largest[i] <= scaled.tolerance[i])
        floor_[i] = infinity;
    factor();
    // The least eigenvalue to accept, as a share of the least pivot. Rounding grows with the rows.
    constexpr double base_share = 1e-3, share_per_row = 1e-6;
    const double least = angle * angle * (base_share + share_per_row * count());
    while (const auto hidden = hidden_suspect(least)) exclude({*hidden});
  }

  Index count() const { return scaled_.equalities; }
  const Indices& suspects() const { return factor_->skipped(); }
  const Vector& norms() const { return norms_; }

  bool is_excluded(Index i) const { return floor_[i] == infinity; }

  /// Makes these rows suspects, which may clear others.
  void exclude(const Indices& rows) {
    for (const Index i : rows) floor_[i] = infinity;
    factor();
  }

  /// Multipliers that agree with y on the suspects and sum the rows to nearly nothing: a rough version.
  Vector complete(const Vector& y) const {
    budget_.spend(2 * factor_->entries());
    return factor_->complete(y);
  }

  /// The same by least squares, as precisely as doubles allow. If y goes on past the equalities, that part
  /// stays.
  Vector refine(Vector y) const { return fit(Vector::Zero(scaled_.cols()), std::move(y)); }

  /// What is left of a sum of rows, in the scaled norm.
  double length_of(const Vector& sum) const { return std::sqrt(sum.cwiseAbs2().dot(weights_)); }

  /// The part of `row` in the span of the basis, as multipliers.
  Vector project(const Vector& row) const { return fit(row, Vector::Zero(count())); }

  /// y without the multipliers of basis rows that add less than `share` of the most that any row adds.
  Vector pruned(Vector y, double share) const {
    const Vector kept = y, sizes = y.head(count()).cwiseProduct(norms_).cwiseAbs();
    y.head(count()) = (sizes.array() > share * sizes.maxCoeff()).select(kept.head(count()), 0);
    for (const Index i : suspects()) y[i] = kept[i];
    return y;
  }

  /// The workspace's numbers for the basis rows on which y is not zero.
  Indices basis_in(Vector y) const {
    for (const Index i : suspects()) y[i] = 0;
    Indices ids;
    for (Index i = 0; i < count(); ++i)
      if (y[i] != 0) ids.push_back(scaled_.ids[i]);
    return ids;
  }

 private:
  void factor() { factor_.emplace(gram_, Vector::Zero(count()), floor_, budget_); }

  /// Adjusts y on the basis until its sum of rows is nearest to `target`.
  Vector fit(const Vector& target, Vector y) const {
    constexpr int refinements = 3;
    for (int pass = 0; pass < refinements; ++pass) {
      y.head(count()) +=
          factor_->solve(scaled_.W.times((target - scaled_.W.row_sum(y)).cwiseProduct(weights_), count()));
      budget_.spend(4 * (scaled_.W.entries() + factor_->entries()));
    }
    return y;
  }

  /// The rows can be nearly dependent although no Cholesky pivot is small. Estimates the least eigenvalue by
  /// inverse iteration. If it is below `least`, returns the row that weighs most in its eigenvector: a float
  /// row if possible, and never the first.
  std::optional<Index> hidden_suspect(double least) const {
    constexpr int iterations = 3;
    constexpr double float_preference = 100;
    Vector direction(count());
    for (Index i = 0; i < count(); ++i) direction[i] = 1 + std::sin(1.0 * i * i);
    for (int pass = 0; pass < iterations; ++pass)
      direction = factor_->solve(direction.normalized().cwiseProduct(norms_)).cwiseProduct(norms_);
    budget_.spend(12 * factor_->entries());
    if (!(direction.norm() * least > 1)) return std::nullopt;
    Index blamed = 0;
    direction[0] = 0;
    for (Index i = 1; i < count(); ++i) {
      direction[i] = std::abs(direction[i]) * (scaled_.tolerance[i] > 0 ? float_preference : 1);
      if (direction[i] > direction[blamed]) blamed = i;
    }
    return blamed > 0 ? std::optional(blamed) : std::nullopt;
  }

  const ScaledSystem& scaled_;
  Budget& budget_;
  Vector weights_;
  Symmetric gram_;
  Vector norms_, floor_;
  std::optional<Cholesky> factor_;
};

}  // namespace polyakit::detail::exact
