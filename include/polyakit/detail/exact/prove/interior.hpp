// Proves in floating point that an interior point lies near a given one.
#pragma once

#include <optional>

#include <polyakit/detail/exact/guess/gram.hpp>
#include <polyakit/detail/exact/prove/slacks.hpp>

namespace polyakit::detail::exact {

/// The scaled equalities, as something to move points onto.
class AffineHull {
 public:
  AffineHull(const ScaledSystem& scaled, Budget& budget)
      : scaled_(scaled), budget_(budget), gram_(scaled.W, scaled.equalities, budget) {}

  /// Sets the metric: each variable moves in proportion to its entry of `point`.
  void scale_by(const Vector& point) {
    scales_ = point;
    products_ = gram_(point.cwiseAbs2());
    diagonal_ = products_.diagonal();
    constexpr double least_pivot = 1e-15;  // Relative to the diagonal. Any less is rounding.
    factor_.emplace(products_, Vector::Zero(count()), least_pivot * diagonal_, budget_);
  }

  Vector project(Vector p) const {
    constexpr int passes = 2;  // The second mends the rounding of the first.
    for (int pass = 0; pass < passes; ++pass) {
      const Vector y = factor_->solve(scaled_.rhs.head(count()) - scaled_.W.times(p, count()));
      p.array() += scales_.array().square() * scaled_.W.row_sum(y).array();
      budget_.spend(4 * scaled_.W.entries());
    }
    return p;
  }

  /// Whether a point close to p satisfies the equalities exactly, with every variable and slack positive,
  /// and the equalities are independent.
  ///
  /// Let B be the equalities times diag(scales), with rows of unit length, and r their residuals at p. Then
  /// a solution lies at p + diag(scales) d, with |d| <= |r| / sigma_min(B). We find how large |d| may be,
  /// and prove that sigma_min is large enough by factoring B B' - c I (Rump, BIT 46, 2006).
  bool proves_interior(const Vector& p, Margin margin) const {
    assert(factor_ && p.size() == scaled_.cols());
    const double least = p.cwiseQuotient(scales_).minCoeff(), length = scales_.norm();
    if (!(least > 0 && factor_->skipped().empty() && diagonal_.minCoeff() > least_squared_norm)) return false;
    const Slacks slacks = slacks_at(scaled_, p);
    budget_.spend(8 * scaled_.W.entries());
    const Vector allowance =
        scaled_.rounding + (margin == Margin::beyond_tolerances ? p.sum() : 0.0) * scaled_.tolerance;
    double room = 1;
    for (Index i = count(); i < scaled_.rows(); ++i)
      room = std::min(
          room, (slacks.values[i] - slacks.errors[i] - allowance[i]) / (slacks.norms[i] + allowance[i]));
    if (!(room > 0)) return false;

    const auto relative = [&](const Vector& v) {
      return v.head(count()).cwiseQuotient(diagonal_.cwiseSqrt()).norm();
    };
    const double residual = relative(slacks.values.cwiseAbs() + slacks.errors + allowance);
    const double sigma = singular_value_safety * (residual / (room * least) + relative(allowance) * length) +
                         singular_value_error(count());
    return has_singular_values_above(sigma);
  }

  /// The same for free variables: whether the equalities are independent, and have a solution with |d| <=
  /// radius, however each entry moves by `share` of itself.
  bool proves_solution_near(const Vector& x, double radius, double share) const {
    if (!(factor_->skipped().empty() && diagonal_.minCoeff() > least_squared_norm)) return false;
    const Slacks slacks = slacks_at(scaled_, x);
    const Vector sizes = scaled_.rhs.cwiseAbs() + std::sqrt(double(x.size())) * slacks.norms;
    const Vector misses = slacks.values.cwiseAbs() + slacks.errors + share * sizes;
    const double residual = misses.head(count()).cwiseQuotient(diagonal_.cwiseSqrt()).norm();
    return has_singular_values_above(singular_value_safety *
                                         (residual / radius + share * std::sqrt(double(count()))) +
                                     singular_value_error(count()));
  }

 private:
  bool has_singular_values_above(double sigma) const {
    const double roundoff = eigenvalue_error(product_roundings() + factor_->entries(), count());
    const double shift = sigma * sigma + roundoff;
    return shift < 1 &&
           Cholesky(products_, -shift * diagonal_, Vector::Zero(count()), budget_).skipped().empty();
  }

  Index count() const { return scaled_.equalities; }

  /// The roundings that an entry of the Gram matrix may meet, summed over its rows.
  double product_roundings() const {
    const Index dense = MixedRows::among_first(scaled_.W.dense_rows, count());
    return dense * (std::min(scaled_.cols(), Gram::block_width) + 1.0 * scaled_.cols() / Gram::block_width) +
           scaled_.W.sparse.topRows(count() - dense).nonZeros();
  }

  const ScaledSystem& scaled_;
  Budget& budget_;
  Gram gram_;
  Vector scales_, diagonal_;
  Symmetric products_;
  std::optional<Cholesky> factor_;
};

}  // namespace polyakit::detail::exact
