// A reference for many variables under few tight rows: gamma variates, tilted until those rows hold.
#pragma once

#include <polyakit/detail/sample/mass/bridge.hpp>
#include <polyakit/detail/sample/mass/counting.hpp>
#include <polyakit/detail/sample/mass/tight_rows.hpp>

namespace polyakit::detail::mass {

/// A block of Gamma(alpha) variates, a draw in each column.
inline Matrix draw_gammas(const VectorView& alpha, Engine& rng) {
  Matrix gammas(alpha.size(), block_length);
  LaneEngine engine(rng());
  LaneVector lanes(alpha.size());
  for (Index first = 0; first < block_length; first += lane_count) {
    fill_gammas(engine, alpha.data(), alpha.size(), false, lanes.data());
    for (Index i = 0; i < alpha.size(); ++i)
      for (int lane = 0; lane < lane_count; ++lane) gammas(i, first + lane) = lanes[i][lane];
  }
  return gammas;
}

/// In units that put the centre at y = alpha, the rows are Q' y = Q' alpha, with Q' diag(alpha) Q = I. Each g
/// of Gamma(alpha) variates has one theta at which y = g exp(-Q theta) meets them. The pair then has the
/// density
///     prod y^(alpha - 1) / Gamma(alpha)  *  exp(alpha . Q theta - sum g)  *  det(Q' diag(y) Q).
/// A rung's draws get an independent theta: normal for the rows, and the log of a gamma variate for each
/// stratum. Unlike the tilt kernel's, this map has no cone to leave, and so the constant is known.
class TiltedGammas : public Reference {
 public:
  /// Null where the rows are too many for it.
  static std::shared_ptr<const Reference> fit(const std::shared_ptr<const StandardForm>& form,
                                              const TightRows& tight, const Interrupt& interrupt) {
    constexpr Index least_weights_a_row = 3, most_rows = 200;
    const Index rows = form->equalities() + Index(tight.slacks.size() + tight.bounds.size());
    if (form->factors.count() > 0 || rows > std::min(most_rows, form->weights() / least_weights_a_row))
      return nullptr;
    const Widened wide = widen(*form, tight);
    StandardForm part = wide.form.keeping(wide.tight);
    part.lower.setZero();
    part.upper.setConstant(infinity);
    Indices source(wide.source.begin(), wide.source.begin() + form->weights());
    for (Index slack : wide.tight) source.push_back(wide.source[form->weights() + slack]);
    const Vector spread = sampling::find_centre(part, 0, interrupt).x.cwiseQuotient(part.alpha.cwiseSqrt());
    return std::make_shared<TiltedGammas>(part, spread, sampling::RowBasis(part, spread, interrupt),
                                          std::move(source), Membership(form, tilt_margin));
  }

  TiltedGammas(const StandardForm& part, const Vector& spread, const sampling::RowBasis& basis,
               Indices source, Membership set)
      : alpha_(part.alpha),
        unit_(spread.cwiseQuotient(alpha_.cwiseSqrt())),
        in_stratum_(basis.stratum_part.cwiseQuotient(alpha_.cwiseSqrt())),
        rows_(alpha_.cwiseSqrt().cwiseInverse().asDiagonal() * basis.basis),
        shapes_(part.strata()),
        starts_(stratum_starts(part)),
        source_(std::move(source)),
        set_(std::move(set)) {
    for (Index i = 0; i < alpha_.size(); ++i)
      log_constant_ += std::lgamma(alpha_[i]) + alpha_[i] * std::log(unit_[i]);
    const Matrix columns = part.dense_columns();
    // The rows are Q times a triangular matrix, whose diagonal these loops take out.
    for (Index k = 0; k < rows_.cols(); ++k)
      log_constant_ -=
          std::log(basis.basis.col(k).dot(spread.cwiseProduct(columns.col(k)))) + log_root_two_pi;
    for (Index h = 0; h < strata(); ++h) {
      const double skewness = (of(h, alpha_).array() * of(h, in_stratum_).array().cube()).sum();
      const double shape = shapes_[h] = 1 / (skewness * skewness);
      log_constant_ += (shape - 0.5) * std::log(shape) - std::lgamma(shape) - std::log(of(h, spread).norm());
    }
  }

  Vector ratios_at(const Draws& draws, Engine& rng) const override {
    Matrix gammas = draws.values(source_, all);
    Vector theta(strata() + rows_.cols());
    for (auto draw : gammas.colwise()) {
      for (Index h = 0; h < strata(); ++h)
        theta[h] = std::sqrt(shapes_[h]) * (log_gamma_variate(rng, shapes_[h]) - std::log(shapes_[h]));
      for (Index k = strata(); k < theta.size(); ++k) theta[k] = normal(rng);
      draw.array() *= shift(theta).array().exp() / unit_.array();
    }
    return ratios(gammas);
  }

  Vector propose(Engine& rng) const override { return ratios(draw_gammas(alpha_, rng)); }

  double work() const override {
    const double count = double(rows_.cols());
    return 1500 + double(alpha_.size()) * (50 + count * (4 + count)) + set_.work();
  }

 private:
  Index strata() const { return shapes_.size(); }
  Eigen::VectorBlock<const Vector> of(Index h, const Vector& values) const {
    return values.segment(starts_[h], starts_[h + 1] - starts_[h]);
  }

  /// Q theta
  Vector shift(const Vector& theta) const {
    Vector sum = rows_ * theta.tail(rows_.cols());
    for (Index h = 0; h < strata(); ++h)
      sum.segment(starts_[h], of(h, sum).size()) += theta[h] * of(h, in_stratum_);
    return sum;
  }

  struct NewtonStep {
    Vector theta;
    double decrement, log_determinant;
  };

  /// The Hessian is diagonal in the strata, which are eliminated first.
  NewtonStep newton_step(const Vector& y) const {
    const Index count = rows_.cols();
    const Vector excess = y - alpha_, weighted = y.cwiseProduct(in_stratum_);
    Vector gradient(strata() + count), diagonal(strata());
    Matrix cross(count, strata());
    for (Index h = 0; h < strata(); ++h) {
      gradient[h] = of(h, excess).dot(of(h, in_stratum_));
      diagonal[h] = of(h, weighted).dot(of(h, in_stratum_));
      cross.col(h).noalias() = rows_.middleRows(starts_[h], of(h, y).size()).transpose() * of(h, weighted);
    }
    gradient.tail(count).noalias() = rows_.transpose() * excess;
    const Matrix scaled = y.asDiagonal() * rows_, multipliers = cross * diagonal.cwiseInverse().asDiagonal();
    const Eigen::LLT<Matrix> factor(rows_.transpose().lazyProduct(scaled) - multipliers * cross.transpose());
    Vector step(gradient.size());
    step.tail(count) = factor.solve(gradient.tail(count) - multipliers * gradient.head(strata()));
    step.head(strata()) =
        (gradient.head(strata()) - cross.transpose() * step.tail(count)).cwiseQuotient(diagonal);
    const double log_determinant =
        diagonal.array().log().sum() + 2 * factor.matrixLLT().diagonal().array().log().sum();
    return {step, factor.info() == Eigen::Success ? step.dot(gradient) : not_a_number, log_determinant};
  }

  /// Both sides of the bridge solve for theta, so that both leave out the points where that fails.
  double ratio(const Vector& gammas) const {
    constexpr int most_iterations = 30;
    Vector y = gammas, theta = Vector::Zero(strata() + rows_.cols());
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      const NewtonStep step = newton_step(y);
      if (!std::isfinite(step.decrement)) break;
      const Vector fall = shift(step.theta);
      // This length gives the variable that rises most the growth that the linear model meant for it.
      const double rise = -fall.minCoeff(), length = rise > 1 ? std::log1p(rise) / rise : 1;
      theta += length * step.theta;
      y.array() *= (-length * fall).array().exp();
      if (step.decrement > last_tilt_decrement || fall.cwiseAbs().maxCoeff() > last_tilt_step) continue;
      if (set_.place(y.cwiseProduct(unit_).head(starts_.back())) != Place::inside) break;
      const Eigen::ArrayXd logs = theta.head(strata()).array() / shapes_.array().sqrt();
      const double log_prior =
          (shapes_.array() * (logs - logs.exp())).sum() - theta.tail(rows_.cols()).squaredNorm() / 2;
      return log_constant_ + log_prior + gammas.sum() - alpha_.dot(shift(theta)) - step.log_determinant;
    }
    return not_a_number;
  }

  Vector ratios(const Matrix& gammas) const {
    return Vector::NullaryExpr(gammas.cols(), [&](Index d) { return ratio(gammas.col(d)); });
  }

  Vector alpha_, unit_;
  Vector in_stratum_;  ///< Each weight's entry in the column of Q for its stratum.
  Matrix rows_;        ///< The other columns of Q.
  Vector shapes_;      ///< Of the strata's gamma variates, which match the skewness of their sums.
  Indices starts_, source_;
  Membership set_;
  double log_constant_ = 0;
};

}  // namespace polyakit::detail::mass
