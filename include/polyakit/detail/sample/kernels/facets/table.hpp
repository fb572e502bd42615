// What the kernel on the facets computes once: a law near the target, with coordinates in which that law is a
// standard normal. Any such law is exact, and a poor one only slow.
#pragma once

#include <polyakit/detail/sample/kernels/facets/block.hpp>
#include <polyakit/detail/sample/kernels/facets/density.hpp>
#include <polyakit/detail/sample/problem/target.hpp>

namespace polyakit::detail::sampling {

/// A facet that is nearly exponential is half the squared length of a point in the plane. The others make up
/// the block.
struct FacetTable {
  FacetTable(const Target& target, const Interrupt& interrupt)
      : density(target.form), sizes(Vector::Zero(target.form->strata())) {
    constexpr double least_exponential_variance = 0.5, most_pull = 0.07;
    const StandardForm& form = *target.form;
    const Indices& facet = density.map().facet;
    const bool has_axes = target.centre->axes.size() > 0;
    const Centre mode = has_axes ? *target.centre : find_mode(form, target.centre->x, interrupt);
    for (Index h : form.stratum) ++sizes[h];
    typical = mode.x(facet).cwiseProduct(sizes.cwiseQuotient(form.share)(form.stratum));
    Vector variance = mode.projector.spread.cwiseQuotient(mode.x)(facet).cwiseAbs2();
    if (!has_axes) variance.array() *= 1 - mode.leverage(facet).array();
    variance += sizes(form.stratum).cwiseInverse();
    const Vector poles = pull_of_poles(form, mode.x);
    block.members = indices_where(form.weights(), [&](Index i) {
      return form.alpha[facet[i]] != 1 || poles[i] > most_pull || variance[i] < least_exponential_variance;
    });
    block.typical = typical(block.members);
    choose_axes(form, mode, variance(block.members), interrupt);
  }

  FacetDensity density;
  Vector sizes;    ///< Of the strata.
  Vector typical;  ///< Each facet at the mode of the logs. That is an exponential's mean.
  FacetBlock block;

 private:
  /// The centre counts every weight's zero as a facet, which adds one to each count. The search needs
  /// positive powers, so a tangent makes up for raising the others.
  Centre find_mode(StandardForm form, const Vector& start, const Interrupt& interrupt) const {
    constexpr double least_power = 0.1;
    constexpr int tangents = 3;
    const Vector powers = form.alpha(density.map().given).array() - 1;
    form.alpha(density.map().given) = powers.cwiseMax(least_power);
    form.interior = start;
    Vector raised = Vector::Zero(form.size());
    raised(density.map().given) = powers.cwiseMax(least_power) - powers;
    for (int round = 1;; ++round) {
      Centre mode = find_centre(form, 0, interrupt, raised.cwiseQuotient(form.interior));
      if (round == tangents || raised.isZero()) return mode;
      form.interior = mode.x;
    }
  }

  /// For each facet, roughly the sum of 1 - alpha times its squared share, over the weights whose alpha is
  /// below
  /// 1. In a plane those poles would be sharp, and in logs they are not.
  Vector pull_of_poles(const StandardForm& form, const Vector& x) const {
    const FacetMap& map = density.map();
    Vector pull =
        (1 - form.alpha.array()).max(0.0).head(form.weights()) / x.head(form.weights()).array().square();
    map.transposed.apply(pull.data());
    return pull.cwiseProduct(x(map.facet).cwiseProduct(map.slope).cwiseAbs2());
  }

  void choose_axes(const StandardForm& form, const Centre& mode, const Eigen::ArrayXd& variance,
                   const Interrupt& interrupt) {
    constexpr Index most_dense = 128, most_following = 8;
    // The log of a variable that is often near zero has a long tail, but a steep other side.
    constexpr double tail_widening = 2, most_variance = 8;
    constexpr double least_stiffness = 100;  // The block's variance over what the other facets leave of it.
    const Index count = block.size();
    block.spread = (variance * (1 + tail_widening * variance)).min(most_variance).sqrt();
    if (count == 0 || (count > most_dense && mode.axes.size() == 0)) return;
    const Matrix covariance = relative_covariance(form, mode, interrupt);
    if (count <= most_following && count < form.weights()) {
      const Matrix curvature = curvature_along_block(form, mode.x);
      const Matrix own = block.typical.asDiagonal() * curvature(block.members, Eigen::seqN(0, count));
      if (own.cwiseProduct(covariance).sum() > least_stiffness && own.llt().info() == Eigen::Success)
        return follow(curvature, own);
    }
    const Vector widening = block.spread.cwiseQuotient(covariance.diagonal().cwiseSqrt());
    set_axes(widening.asDiagonal() * covariance * widening.asDiagonal());
  }

  void set_axes(const Matrix& covariance) {
    const Eigen::LLT<Matrix> root(covariance);
    if (root.info() != Eigen::Success) return;
    block.axes = root.matrixL();
    block.inverse_axes = root.matrixL().solve(Matrix::Identity(block.size(), block.size()));
  }

  /// As for a convex shape, whose level and slope must make up for every bend.
  void follow(const Matrix& curvature, const Matrix& own) {
    const Matrix covariance = own.llt().solve(Matrix::Identity(block.size(), block.size()));
    set_axes(covariance);
    block.following = -curvature * covariance * block.typical.asDiagonal();
    for (Index i : block.members) block.following.row(i).setZero();
    block.intercept = block.typical - block.following.transpose() * typical;
  }

  Matrix relative_covariance(const StandardForm& form, const Centre& mode, const Interrupt& interrupt) const {
    const Index count = block.size();
    Indices variables;
    for (Index i : block.members) variables.push_back(density.map().facet[i]);
    Matrix moves = Matrix::Zero(form.size(), count);
    if (mode.axes.size() > 0) {
      moves = mode.axes(variables, Eigen::seqN(0, mode.axes.cols())).transpose();
    } else {
      for (Index k = 0; k < count; ++k) moves(variables[k], k) = mode.projector.spread[variables[k]];
      mode.projector.project_columns(form, moves, interrupt);
    }
    moves *= mode.x(variables).cwiseInverse().asDiagonal();
    return moves.transpose() * moves + Matrix::NullaryExpr(count, count, [&](Index j, Index k) {
             const Index h = form.stratum[block.members[j]];
             return h == form.stratum[block.members[k]] ? 1 / sizes[h] : 0;
           });
  }

  /// How the gradient in each facet falls with a relative change in each member, the factors aside.
  Matrix curvature_along_block(const StandardForm& form, const Vector& x) const {
    const FacetMap& map = density.map();
    const Index weights = form.weights();
    const Eigen::ArrayXd powers = form.alpha.head(weights).array() - 1,
                         scaled = x.head(weights).cwiseProduct(sizes.cwiseQuotient(form.share)(form.stratum));
    Matrix curvature = Matrix::Zero(weights, block.size());
    for (Index k = 0; k < block.size(); ++k) {
      const Index member = block.members[k], h = form.stratum[member];
      const Eigen::ArrayXd inside =
          Eigen::ArrayXd::NullaryExpr(weights, [&](Index i) { return double(form.stratum[i] == h); });
      auto column = curvature.col(k).array();
      column[member] = typical[member] * map.slope[member];
      map.to_weights.apply(column.data());
      const double growth = column.sum() / sizes[h];
      const Eigen::ArrayXd pull = powers * (column / scaled - growth * inside);
      column = pull / scaled + (growth - pull.sum() / sizes[h]) * inside;
      map.transposed.apply(column.data());
      column *= map.slope.array();
    }
    return curvature;
  }
};

}  // namespace polyakit::detail::sampling
