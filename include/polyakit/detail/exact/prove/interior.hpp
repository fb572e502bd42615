// Proves in floating point that an interior point lies near a given one.
#pragma once

#include <optional>

#include <polyakit/detail/exact/guess/gram.hpp>
#include <polyakit/detail/exact/prove/slacks.hpp>

namespace polyakit::detail::exact {

/// The equalities of a frame, as something to move points onto.
class AffineHull {
 public:
  AffineHull(const Frame& frame, Effort& effort)
      : frame_(frame), effort_(effort), gram_(frame.W, frame.equalities, effort) {}

  /// Sets the metric: each variable moves in proportion to its entry of `point`.
  void scale_by(const Vector& point) {
    scales_ = point;
    products_ = gram_(point.cwiseAbs2());
    diagonal_ = products_.diagonal();
    constexpr double least_pivot = 1e-15;  // Relative to the diagonal. Any less is rounding.
    factor_.emplace(products_, Vector::Zero(count()), least_pivot * diagonal_, effort_);
  }

  Vector project(Vector p) const {
    constexpr int passes = 2;  // The second mends the rounding of the first.
    for (int pass = 0; pass < passes; ++pass) {
      const Vector y = factor_->solve(frame_.rhs.head(count()) - frame_.W.times(p, count()));
      p.array() += scales_.array().square() * frame_.W.row_sum(y).array();
      effort_.spend(4 * frame_.W.entries());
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
    assert(factor_ && p.size() == frame_.cols());
    const double least = p.cwiseQuotient(scales_).minCoeff(), length = scales_.norm();
    if (!(least > 0 && factor_->skipped().empty() && diagonal_.minCoeff() > least_squared_norm)) return false;
    const Slacks slacks = slacks_at(frame_, p);
    effort_.spend(8 * frame_.W.entries());
    const Vector blur =
        frame_.rounding + (margin == Margin::beyond_tolerances ? p.sum() : 0.0) * frame_.tolerance;
    double room = 1;
    for (Index i = count(); i < frame_.rows(); ++i)
      room = std::min(room, (slacks.values[i] - slacks.errors[i] - blur[i]) / (slacks.norms[i] + blur[i]));
    if (!(room > 0)) return false;

    const auto relative = [&](const Vector& v) {
      return v.head(count()).cwiseQuotient(diagonal_.cwiseSqrt()).norm();
    };
    const double residual = relative(slacks.values.cwiseAbs() + slacks.errors + blur);
    const double sigma = singular_value_safety * (residual / (room * least) + relative(blur) * length) +
                         singular_value_error(count());
    const double roundoff = eigenvalue_error(product_roundings() + factor_->entries(), count());
    const double shift = sigma * sigma + roundoff;
    return shift < 1 &&
           Cholesky(products_, -shift * diagonal_, Vector::Zero(count()), effort_).skipped().empty();
  }

 private:
  Index count() const { return frame_.equalities; }

  /// The roundings that an entry of the Gram matrix may meet, summed over its rows.
  double product_roundings() const {
    const Index dense = MixedRows::among_first(frame_.W.dense_rows, count());
    return dense * (std::min(frame_.cols(), Gram::block_width) + 1.0 * frame_.cols() / Gram::block_width) +
           frame_.W.sparse.topRows(count() - dense).nonZeros();
  }

  const Frame& frame_;
  Effort& effort_;
  Gram gram_;
  Vector scales_, diagonal_;
  Symmetric products_;
  std::optional<Cholesky> factor_;
};

}  // namespace polyakit::detail::exact
