// A reference for any density of modest dimension: a Gaussian copula that is fitted to its draws.
#pragma once

#include <polyakit/detail/sample/mass/bridge.hpp>
#include <polyakit/detail/sample/mass/membership.hpp>
#include <polyakit/detail/sample/mass/tableau.hpp>

namespace polyakit::detail::mass {

/// The coordinates are the log odds of the nonbasic variables within their intervals. Each is a piecewise
/// linear function of a normal score, with knots at the quantiles of the draws.
class Copula : public Reference {
 public:
  static constexpr Index most_dimensions = 600;

  /// The fit loses about d^2 / (4 draws) in the log of the overlap.
  static Index draws_to_fit(Index dimension) { return least_draws + dimension * dimension / 2; }

  /// Null if doubles lose too many of the draws.
  static std::shared_ptr<const Reference> fit(const std::shared_ptr<const StandardForm>& form, Walker& walker,
                                              const Interrupt& interrupt) {
    constexpr Index draws_a_dimension = 16;  // The margins lose about 4 d / draws.
    const Index dimension = form->dimension(), count = std::max(least_draws, draws_a_dimension * dimension);
    const Draws draws = walker.draw(count);
    const auto x = draws.values.topRows(form->size());
    const Vector mean = x.rowwise().mean(), spread = (x.colwise() - mean).cwiseAbs().rowwise().mean();
    auto copula = std::make_shared<Copula>(
        form, make_tableau(*form, spread.cwiseMax(sampling::least_testable), interrupt));
    copula->fit_rounding(draws);
    const Matrix first = copula->finite_coordinates(draws);
    if (first.cols() < count / 2 || !copula->fit_margins(first)) return nullptr;
    Matrix squares = Matrix::Zero(dimension, dimension);
    Vector sums = Vector::Zero(dimension);
    double used = 0;
    for (Index drawn = 0; drawn + least_draws / 2 < draws_to_fit(dimension); drawn += count) {
      const Matrix scores =
          copula->scores_of(drawn == 0 ? first : copula->finite_coordinates(walker.draw(count)));
      squares.noalias() += scores * scores.transpose();
      sums += scores.rowwise().sum();
      used += double(scores.cols());
    }
    return copula->fit_scores(sums / used, squares / used) ? copula : nullptr;
  }

  Copula(std::shared_ptr<const StandardForm> form, Tableau tableau)
      : form_(std::move(form)),
        tableau_(std::move(tableau)),
        sizes_(tableau_.table.cwiseAbs()),
        low_(form_->lower(tableau_.nonbasic)),
        high_(form_->upper(tableau_.nonbasic)) {
    for (Index k = 0; k < dimension(); ++k)
      if (const Index i = tableau_.nonbasic[k]; i < form_->weights())
        high_[k] = std::min(high_[k], form_->share[form_->stratum[i]]);
  }

  Vector ratios_at(const Draws& draws, Engine&) const override {
    const Matrix x = draws.values(tableau_.nonbasic, all), scores = scores_of(coordinates_of(x));
    return ratios(x, scores, root_.triangularView<Eigen::Lower>().solve(scores.colwise() - mean_));
  }

  Vector propose(Engine& rng) const override {
    const Matrix normals = Matrix::NullaryExpr(dimension(), block_length, [&] { return normal(rng); });
    const Matrix scores = (root_ * normals).colwise() + mean_;
    Matrix x(dimension(), block_length);
    for (Index d = 0; d < block_length; ++d)
      for (Index k = 0; k < dimension(); ++k) {
        const Index piece = piece_of(scores(k, d));
        x(k, d) = knots_(piece, k) + slopes_(piece, k) * (scores(k, d) - score_at(piece));
      }
    x = x.array().exp();
    for (Index k = 0; k < dimension(); ++k) {
      auto odds = x.row(k).array();
      if (high_[k] < infinity) odds *= (high_[k] - low_[k]) / (1 + odds);
      odds += low_[k];
    }
    return ratios(x, scores, normals);
  }

  double work() const override {
    const double d = double(dimension()), factors = double(form_->factors.count());
    return 30 * d + double(form_->size()) * (8 + d / 4) + factors * (4 + d / 8);
  }

 private:
  static constexpr Index least_draws = 1024, pieces = 8;
  static constexpr double piece_width = 0.6;

  static double score_at(Index knot) { return piece_width * double(knot - pieces / 2); }
  static Index piece_of(double score) {
    return Index(std::fmin(std::fmax(score / piece_width + pieces / 2, 0), pieces - 1));
  }
  Index dimension() const { return low_.size(); }

  /// The distance to the upper end of each interval, or 1 if it has none.
  Eigen::ArrayXXd headroom(const Matrix& x) const {
    const Eigen::ArrayXXd room = (-x).colwise() + high_;
    return (room < infinity).select(room, 1);
  }

  Matrix coordinates_of(const Matrix& x) const { return ((x.colwise() - low_).array() / headroom(x)).log(); }

  Matrix finite_coordinates(const Draws& draws) const {
    const Matrix found = coordinates_of(draws.values(tableau_.nonbasic, all));
    Indices finite;
    for (Index d = 0; d < found.cols(); ++d)
      if ((found.col(d).array().abs() < -std::log(sampling::least_testable)).all()) finite.push_back(d);
    return found(all, finite);
  }

  Matrix scores_of(Matrix coordinates) const {
    for (auto draw : coordinates.colwise())
      for (Index k = 0; k < dimension(); ++k) {
        Index piece = 0;
        for (Index knot = 1; knot < pieces; ++knot) piece += draw[k] >= knots_(knot, k);
        draw[k] = score_at(piece) + (draw[k] - knots_(piece, k)) / slopes_(piece, k);
      }
    return coordinates;
  }

  /// The size of the terms that add up to each basic variable.
  Matrix terms_of(const Matrix& nonbasic) const {
    return (sizes_ * nonbasic).colwise() + tableau_.rhs.cwiseAbs();
  }

  /// The sampler solves the rows with other rounding errors than the tableau. Near a pole, that shift would
  /// move much mass, so each basic variable's margin is far beyond the greatest shift that the draws show.
  void fit_rounding(const Draws& draws) {
    const Matrix nonbasic = draws.values(tableau_.nonbasic, all);
    const Eigen::ArrayXXd shifts = (tableau_.solve(nonbasic) - draws.values(tableau_.basic, all)).cwiseAbs(),
                          terms = terms_of(nonbasic);
    const Vector greatest =
        (shifts > sampling::least_testable).select(shifts / terms, 0).rowwise().maxCoeff();
    rounding_ = (margin_over_shift * greatest).cwiseMax(rounding_margin).cwiseMin(1);
  }

  bool fit_margins(const Matrix& coordinates) {
    knots_.resize(pieces + 1, dimension());
    for (Index k = 0; k < dimension(); ++k) {
      Vector sorted = coordinates.row(k);
      std::sort(sorted.data(), sorted.data() + sorted.size());
      for (Index knot = 0; knot <= pieces; ++knot)
        knots_(knot, k) =
            sorted[Index(double(sorted.size()) * std::erfc(-score_at(knot) / std::sqrt(2)) / 2)];
    }
    slopes_ = (knots_.bottomRows(pieces) - knots_.topRows(pieces)) / piece_width;
    log_slopes_ = slopes_.array().log();
    return slopes_.minCoeff() > 0;
  }

  bool fit_scores(const Vector& mean, const Matrix& second_moment) {
    const Eigen::LLT<Matrix> factor(second_moment - mean * mean.transpose());
    mean_ = mean;
    root_ = factor.matrixL();
    log_constant_ = root_.diagonal().array().log().sum() + double(dimension()) * log_root_two_pi -
                    (high_.array() < infinity).select((high_ - low_).array().log(), 0).sum() -
                    tableau_.log_determinant;
    return factor.info() == Eigen::Success;
  }

  /// The basic variables are computed anew even for the sampler's draws, so that both sides of the bridge
  /// leave out the same points.
  Vector ratios(const Matrix& nonbasic, const Matrix& scores, const Matrix& normals) const {
    const StandardForm& form = *form_;
    Matrix x(form.size(), nonbasic.cols()), noise(form.size(), nonbasic.cols());
    x(tableau_.nonbasic, all) = nonbasic;
    x(tableau_.basic, all) = tableau_.solve(nonbasic);
    noise(tableau_.nonbasic, all) = rounding_margin * nonbasic;
    noise(tableau_.basic, all) = rounding_.asDiagonal() * terms_of(nonbasic);
    noise.array() += sampling::least_testable;

    const Matrix logs = x.array().max(tiny).log();
    const Matrix jacobian = ((nonbasic.colwise() - low_).array() * headroom(nonbasic)).max(tiny).log();
    Vector result = logs.transpose() * (form.alpha.array() - 1).matrix();
    result += (jacobian.colwise().sum() + normals.colwise().squaredNorm() / 2).transpose();
    if (const auto& [M, offset, powers] = form.factors; powers.size() > 0) {
      const Matrix factor_logs = ((M * x.topRows(form.weights())).colwise() + offset).array().log();
      result += factor_logs.transpose() * powers;
    }
    for (Index d = 0; d < x.cols(); ++d) {
      for (Index k = 0; k < dimension(); ++k) result[d] += log_slopes_(piece_of(scores(k, d)), k);
      if (place_of(form, x.col(d), noise.col(d)) != Place::inside) result[d] = not_a_number;
    }
    return result.array() + log_constant_;
  }

  std::shared_ptr<const StandardForm> form_;
  Tableau tableau_;
  Matrix sizes_;       ///< Of the table's entries.
  Vector rounding_;    ///< Each basic variable's margin, as a share of its terms.
  Vector low_, high_;  ///< The ends of each coordinate's interval.
  Matrix knots_, slopes_, log_slopes_;
  Vector mean_;
  Matrix root_;  ///< Of the scores' covariance.
  double log_constant_ = 0;
};

}  // namespace polyakit::detail::mass
