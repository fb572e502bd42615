// Proves in floating point that an interior point lies near a given one, and moves a point to the centre.
#pragma once

#include <polyakit/detail/exact/guess/normal_equations.hpp>

namespace polyakit::detail::exact {

/// For each row of a frame at p: its slack, a bound on the error in that, and the norm of W_i diag(p).
struct Slacks {
  Vector values, errors, norms;
};

inline Slacks slacks_at(const Frame& frame, const Vector& p) {
  Slacks slacks{Vector(frame.rows()), Vector(frame.rows()), Vector(frame.rows())};
  // Short plain sums, joined by Kahan's compensation, so that the error does not grow with the length.
  const auto measure = [&](Index i, Index length, auto product) {
    double total = 0, lost = 0, size = std::abs(frame.rhs[i]), squares = 0;
    for (Index start = 0; start < length; start += 16) {
      double part = 0;
      for (Index j = start; j < std::min(length, start + 16); ++j) {
        const double term = product(j);
        part += term;
        size += std::abs(term);
        squares += term * term;
      }
      part -= lost;
      const double next = total + part;
      lost = (next - total) - part;
      total = next;
    }
    slacks.values[i] = frame.rhs[i] - total;
    slacks.errors[i] = (std::min<Index>(length, 16) + 8) * unit_roundoff * size + 2 * frame.rounding[i];
    slacks.norms[i] = std::sqrt(squares) + 1e-150;
  };
  const MixedRows& W = frame.W;
  for (Index k = 0; k < W.dense.rows(); ++k)
    measure(W.dense_rows[k], p.size(), [&](Index j) { return W.dense(k, j) * p[j]; });
  for (Index k = 0; k < W.sparse.count(); ++k) {
    const Index start = W.sparse.starts[k];
    measure(W.sparse_rows[k], W.sparse.starts[k + 1] - start,
            [&](Index j) { return W.sparse.values[start + j] * p[W.sparse.rows[start + j]]; });
  }
  return slacks;
}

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
           frame_.W.sparse.starts[count() - dense];
  }

  const Frame& frame_;
  Effort& effort_;
  Gram gram_;
  Vector scales_, diagonal_;
  Symmetric products_;
  std::optional<Cholesky> factor_;
};

/// Moves x > 0, a point with its slacks, towards the maximum of sum(log x), as far as doubles can.
inline Vector centred(const Frame& frame, Vector x, Effort& effort) {
  NormalEquations normal(frame, effort);
  for (int iteration = 0; iteration < 200; ++iteration) {
    const Vector weights = x.cwiseAbs2();
    normal.factor(weights);
    Vector move = x;
    for (int pass = 0; pass < 3; ++pass)
      move -= weights.cwiseProduct(standard_row_sum(frame, normal.solve(standard_product(frame, move))));
    const Eigen::ArrayXd rates = move.cwiseQuotient(x);
    if (!(rates.abs().maxCoeff() > 0.1)) break;
    const auto rises_at = [&](double step) {
      return (step * rates).minCoeff() > -0.9 && (rates / (1 + step * rates)).sum() > 0;
    };
    double step = 64;
    while (step > 1e-3 && !rises_at(step)) step /= 2;
    const Vector next = x + step * move;
    const Slacks slacks = slacks_at(frame, next.head(frame.cols()));
    Vector drift = slacks.values;
    drift.tail(frame.inequalities()) -= next.tail(frame.inequalities());
    if (step <= 1e-3 || !(drift.cwiseAbs().array() <= 100 * slacks.errors.array()).all()) break;
    x = next;
  }
  return x;
}

}  // namespace polyakit::detail::exact
