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
    factor_.emplace(products_, Vector::Zero(count()), 1e-15 * diagonal_, effort_);
  }

  Vector project(Vector p) const {
    for (int pass = 0; pass < 2; ++pass) {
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
    const double least = p.cwiseQuotient(scales_).minCoeff(), length = scales_.norm();
    if (!(least > 0 && factor_->skipped().empty() && diagonal_.minCoeff() > 1e-280)) return false;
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
    const double sigma =
        1.01 * (residual / (room * least) + relative(blur) * length) + 4 * unit_roundoff * count();
    const double roundoff = 2 * unit_roundoff * (entries() + factor_->entries() + 8 * count());
    const double shift = sigma * sigma + roundoff;
    return shift < 1 &&
           Cholesky(products_, -shift * diagonal_, Vector::Zero(count()), effort_).skipped().empty();
  }

 private:
  Index count() const { return frame_.equalities; }

  double entries() const {
    const Index dense = MixedRows::among_first(frame_.W.dense_rows, count());
    return dense * (std::min<Index>(frame_.cols(), 256) + frame_.cols() / 256.0) +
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
