// The standard normal law cut to a polyhedron, for facts that are known only within ranges.
#pragma once

#include <algorithm>

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/survey/tolerances.hpp>
#include <polyakit/random/engine.hpp>

#include <Eigen/Cholesky>

namespace polyakit::detail::survey {

/// A standard normal variate given that it is from `low` to `high`, by rejection from the best of a uniform,
/// a normal and an exponential law (Robert, 1995).
inline double normal_between(Engine& rng, double low, double high) {
  assert(low <= high);
  if (high < 0) return -normal_between(rng, -high, -low);
  const double mode = std::max(low, 0.0), rate = (mode + std::sqrt(mode * mode + 4)) / 2;
  for (;;) {
    if ((high - low) * rate < 2) {
      const double z = low + (high - low) * uniform(rng);
      if (accept(rng, (mode - z) * (mode + z) / 2)) return z;
    } else if (low < 0) {
      const double z = normal(rng);
      if (low <= z && z <= high) return z;
    } else {
      const double z = low + exponential(rng) / rate;
      if (z <= high && accept(rng, -(z - rate) * (z - rate) / 2)) return z;
    }
  }
}

/// Moves `z` to the least of |z|^2 / 2 - sum(log(b - A z)), and returns directions, as columns, that
/// are conjugate there. They are short across the set where it is thin, and long along it.
inline Matrix centre_and_round(const Matrix& A, const Vector& b, Vector& z) {
  constexpr int most_steps = 1000;  // These affect only how fast the chain mixes.
  constexpr double near_enough = 0.1;
  const Matrix identity = Matrix::Identity(z.size(), z.size());
  Eigen::LDLT<Matrix> hessian;
  for (int count = 0; count < most_steps; ++count) {
    const Matrix scaled = (b - A * z).cwiseInverse().asDiagonal() * A;
    const Vector gradient = z + scaled.colwise().sum().transpose();
    hessian.compute(identity + scaled.transpose() * scaled);
    const Vector step = -hessian.solve(gradient);
    if (!(-gradient.dot(step) > near_enough * near_enough)) break;
    z += step / std::max(1.0, 2 * (scaled * step).maxCoeff());  // At most half way to a face.
  }
  const Matrix directions = hessian.transpositionsP().transpose() * hessian.matrixU().solve(identity);
  return directions.colwise().normalized();
}

/// `count` draws, as rows, given `A z <= b`, by Gibbs sampling from a point `z` strictly inside.
inline RowMatrix truncated_normal(const Matrix& A, const Vector& b, Vector z, Index count, std::uint64_t seed,
                                  const Interrupt& interrupt) {
  const Matrix directions = centre_and_round(A, b, z), rates = A * directions;
  Engine rng(seed);
  RowMatrix draws(count, z.size());
  for (Index draw = -tolerance::gibbs_burn_in; draw < count; ++draw) {
    poll(interrupt);
    Vector slack = b - A * z;
    for (Index move = 0; move < tolerance::gibbs_sweeps * z.size(); ++move) {
      const Index j = move % z.size();
      double back = -infinity, forth = infinity;
      for (Index i = 0; i < slack.size(); ++i) {
        const double reach = std::max(slack[i], 0.0) / rates(i, j);
        if (rates(i, j) > 0) forth = std::min(forth, reach);
        if (rates(i, j) < 0) back = std::max(back, reach);
      }
      const double now = z.dot(directions.col(j));
      const double length = normal_between(rng, now + back, now + forth) - now;
      z += length * directions.col(j);
      slack -= length * rates.col(j);
    }
    if (draw >= 0) draws.row(draw) = z;
  }
  return draws;
}

}  // namespace polyakit::detail::survey
