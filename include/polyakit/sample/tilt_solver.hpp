// Finds the tilt that makes a set of variates meet the rows, for one proposal in each lane.
// No lane's result depends on another's: that keeps the kernel reversible, and a resumed chain exact.
#pragma once

#include <memory>

#include <polyakit/sample/arrow_matrix.hpp>
#include <polyakit/sample/tilt_system.hpp>

namespace polyakit::detail {

class TiltSolver {
 public:
  explicit TiltSolver(std::shared_ptr<const TiltSystem> system)
      : theta(system->target.size()),
        system_(std::move(system)),
        hessian_(system_->strata, system_->rows, system_->panels * width),
        residual_(theta.size()),
        step_(theta.size()),
        newton_(theta.size()) {}

  /// Writes each variable to `x`, and returns the log of the importance weight, or NaN on failure.
  Lanes solve(const Lanes* variates, Lanes* x) {
    const LaneMask converged = iterate(variates);
    const Lanes log_determinant = hessian_.log_determinant();
    const double tolerance = 1e-23 + 1e-28 * system_->target.squaredNorm();
    LaneMask open = converged;
    for (int pass = 0; pass < 4 && (pass == 0 || any(open)); ++pass) {
      if (pass > 0) newton_step();
      for (std::size_t k = 0; k < theta.size(); ++k) theta[k] += open ? newton_[k] : Lanes{};
      evaluate(variates, false, x);
      open &= ~(dot(residual_.data(), residual_.data(), Index(theta.size())) < tolerance);
    }
    return converged & ~open & (least_rate_ > 0) ? log_tilt_factor_ - log_determinant : broadcast(NAN);
  }

  /// Sets lane 0 of `variates` to those that `tilt` maps to `x`.
  void invert(const Vector& x, const Indices& source, const double* tilt, Lanes* variates) {
    const TiltSystem& system = *system_;
    for (std::size_t k = 0; k < theta.size(); ++k) theta[k] = broadcast(tilt[k]);
    for (const Chunk& chunk : system.chunks) {
      find_rates(chunk);
      for (Index c = chunk.begin; c < chunk.end; ++c) {
        const double y = (x[source[system.variable[c]]] - system.offset[c]) / system.unit[c];
        const double rate = rate_[c - chunk.begin][0];
        variates[c][0] = chunk.is_bounded ? bounded_probability(y, rate) : y * rate;
      }
    }
  }

  LaneVector theta;
  /// The Hessian is renewed once in this many iterations. Above 1, the first ones use the centre's.
  int period = 1;
  double work = 0;

 private:
  using Chunk = TiltSystem::Chunk;
  using Panel = TiltSystem::Panel;
  static constexpr Index width = TiltSystem::panel_width;

  /// Newton's method from the centre. Returns the lanes that stopped one short step from their root, with
  /// that step in `newton_`, and the Hessian at their theta.
  LaneMask iterate(const Lanes* variates) {
    const Index size = Index(theta.size());
    std::fill(theta.begin(), theta.end(), Lanes{});
    std::fill(step_.begin(), step_.end(), Lanes{});
    hessian_.set_identity();
    LaneMask converged{}, running = ~LaneMask{}, has_hessian = running;
    Lanes slope{};
    for (int iteration = 1; iteration <= 40 * period && any(running); ++iteration) {
      const bool renews = iteration % period == 0;
      evaluate(variates, renews, nullptr);
      // The equations minimise a convex function. A step is halved if it climbs far past the line's minimum.
      const LaneMask is_good = (least_rate_ > 0) & (dot(residual_.data(), step_.data(), size) >= -slope);
      if (renews) has_hessian = is_good;
      if (iteration == 1 && !system_->has_bounded_weights) rescale_strata();
      newton_step();
      const Lanes decrement = dot(residual_.data(), newton_.data(), size);
      if (renews) {
        converged |= running & is_good & (decrement < 1e-11);
        running &= ~converged & ~(is_good & (least_rate_ < 1e-7));
      }
      const LaneMask advances = running & is_good & has_hessian, retreats = running & ~is_good;
      for (Index k = 0; k < size; ++k) {
        step_[k] = advances ? newton_[k] : retreats ? step_[k] / 2 : Lanes{};
        theta[k] += advances ? step_[k] : -step_[k];
      }
      slope = advances ? decrement : retreats ? slope / 2 : Lanes{};
    }
    return converged;
  }

  /// A stratum's sum is near 1 / rate, so the first step solves for its reciprocal, which is near linear.
  void rescale_strata() {
    for (Index h = 0; h + 1 < system_->strata; ++h) {
      const Lanes ratio = 1 + residual_[h] / system_->target[h];
      residual_[h] *= period == 1 ? ratio : broadcast(1);
    }
  }

  void newton_step() {
    newton_ = residual_;
    hessian_.solve_in_place(newton_.data());
  }

  /// One pass over the columns at theta: the residual, and on request the Hessian or the variables.
  void evaluate(const Lanes* variates, bool with_hessian, Lanes* x) {
    const TiltSystem& system = *system_;
    for (std::size_t k = 0; k < theta.size(); ++k) residual_[k] = broadcast(-system.target[Index(k)]);
    if (with_hessian) hessian_.set_zero();
    least_rate_ = broadcast(1);
    log_tilt_factor_ = Lanes{};
    for (const Chunk& chunk : system.chunks) {
      find_rates(chunk);
      chunk.is_bounded ? find_quantiles(chunk, variates) : divide(chunk, variates);
      add_to_residual(chunk);
      if (with_hessian) add_to_hessian(chunk);
      if (x) publish(chunk, x);
    }
    const double columns = double(system.size()), panels = double(system.panels), rows = double(system.rows);
    work += 30 + columns * (2 + 1.6 * panels + 5 * (x != nullptr)) +
            (rows + 2) * (rows + 2 * double(system.strata)) / 2;
    if (!with_hessian) return;
    hessian_.diagonal.back() = broadcast(1);
    hessian_.factor();
    work += (columns + 6 * double(system.chunks.size())) * panels * (2.5 + 1.5 * panels) +
            rows * (8 + rows * (rows / 3 + double(system.strata)) / 5);
  }

  void find_rates(const Chunk& chunk) {
    const TiltSystem& system = *system_;
    const Index count = chunk.end - chunk.begin;
    const double *base = &system.base[chunk.begin], *in_stratum = &system.in_stratum[chunk.begin];
    const Lanes tilt = theta[chunk.stratum];
    for (Index i = 0; i < count; ++i) rate_[i] = base[i] + in_stratum[i] * tilt;
    for (Index p = 0; p < system.panels; ++p) {
      const Panel* a = system.panel(p, chunk);
      const Lanes* t = &theta[system.strata + p * width];
      const Lanes t0 = t[0], t1 = t[1], t2 = t[2], t3 = t[3];
      for (Index i = 0; i < count; ++i)
        rate_[i] = rate_[i] + a[i][0] * t0 + a[i][1] * t1 + a[i][2] * t2 + a[i][3] * t3;
    }
  }

  void divide(const Chunk& chunk, const Lanes* variates) {
    Lanes least = least_rate_;
    for (Index i = 0, count = chunk.end - chunk.begin; i < count; ++i) {
      const Lanes inverse = 1 / rate_[i];
      least = min(least, rate_[i]);
      value_[i] = variates[chunk.begin + i] * inverse;
      response_[i] = value_[i] * inverse;
    }
    least_rate_ = least;
  }

  /// A negative rate mirrors the interval.
  void find_quantiles(const Chunk& chunk, const Lanes* variates) {
    const Index count = chunk.end - chunk.begin;
    for (Index i = 0; i < count; ++i) response_[i] = expm1(-max(abs(rate_[i]), broadcast(1e-100)));
    for (Index i = 0; i < count; ++i) {
      const LaneMask mirrored = rate_[i] < 0;
      const Lanes inverse = 1 / max(abs(rate_[i]), broadcast(1e-100)), fall = response_[i];
      const Lanes u = mirrored ? 1 - variates[chunk.begin + i] : variates[chunk.begin + i];
      const Lanes y = -log1p(u * fall) * inverse;
      value_[i] = mirrored ? 1 - y : y;
      response_[i] = inverse > 1e7 ? u * (1 - u) / 2 : (y - u * (1 + fall) / (1 + u * fall)) * inverse;
    }
    work += 16 * double(count);
  }

  static double bounded_probability(double y, double rate) {
    if (rate < 0) return 1 - bounded_probability(1 - y, -rate);
    return rate > 1e-100 ? std::expm1(-rate * y) / std::expm1(-rate) : y;
  }

  /// sums[k] += sum over i of a[i][k] * factor[i]
  static void add_products(const Panel* a, const Lanes* factor, Index count, Lanes* sums) {
    Lanes even[width] = {}, odd[width] = {};
    Index i = 0;
    for (; i + 1 < count; i += 2)
      for (Index k = 0; k < width; ++k) {
        even[k] += a[i][k] * factor[i];
        odd[k] += a[i + 1][k] * factor[i + 1];
      }
    for (Index k = 0; k < width; ++k)
      sums[k] += i < count ? even[k] + odd[k] + a[i][k] * factor[i] : even[k] + odd[k];
  }

  void add_to_residual(const Chunk& chunk) {
    const TiltSystem& system = *system_;
    const Index count = chunk.end - chunk.begin;
    residual_[chunk.stratum] += dot(&system.in_stratum[chunk.begin], value_, count);
    for (Index p = 0; p < system.panels; ++p)
      add_products(system.panel(p, chunk), value_, count, &residual_[system.strata + p * width]);
  }

  void add_to_hessian(const Chunk& chunk) {
    const TiltSystem& system = *system_;
    const Index count = chunk.end - chunk.begin;
    const double* in_stratum = &system.in_stratum[chunk.begin];
    for (Index i = 0; i < count; ++i) value_[i] = in_stratum[i] * response_[i];
    hessian_.diagonal[chunk.stratum] += dot(in_stratum, value_, count);
    for (Index p = 0; p < system.panels; ++p) {
      add_products(system.panel(p, chunk), value_, count, hessian_.cross(chunk.stratum) + p * width);
      for (Index q = 0; q < p; ++q) add_block<false>(chunk, p, q);
      add_block<true>(chunk, p, p);
    }
  }

  template <bool is_diagonal>
  void add_block(const Chunk& chunk, Index p, Index q) {
    const Panel *a = system_->panel(p, chunk), *b = system_->panel(q, chunk);
    Lanes sums[width][width] = {};
    for (Index i = 0, count = chunk.end - chunk.begin; i < count; ++i)
      for (Index j = 0; j < width; ++j) {
        const Lanes weighted = a[i][j] * response_[i];
        for (Index k = 0; k < (is_diagonal ? j + 1 : width); ++k) sums[j][k] += weighted * b[i][k];
      }
    for (Index j = 0; j < width; ++j)
      for (Index k = 0; k < (is_diagonal ? j + 1 : width); ++k)
        hessian_.dense(p * width + j)[q * width + k] += sums[j][k];
  }

  /// Any function of theta is exact as the tilt's own factor. This one follows the determinant at the
  /// centre's x.
  void publish(const Chunk& chunk, Lanes* x) {
    const TiltSystem& system = *system_;
    Lanes sum{};
    for (Index c = chunk.begin; c < chunk.end; ++c) {
      x[system.variable[c]] = system.offset[c] + system.unit[c] * value_[c - chunk.begin];
      Lanes rate = rate_[c - chunk.begin];
      if (chunk.is_bounded) {
        const Lanes pull = rate * (rate > 0 ? 1 - system.middle[c] : system.middle[c]) / 2;
        rate = sqrt(1 + pull * pull);
      }
      sum -= system.leverage[c] * log(rate);
    }
    log_tilt_factor_ += sum;
  }

  std::shared_ptr<const TiltSystem> system_;
  ArrowMatrix hessian_;
  LaneVector residual_, step_, newton_;
  Lanes least_rate_{}, log_tilt_factor_{};
  /// For the chunk in hand: r, y, and -dy/dr.
  Lanes rate_[Chunk::most_columns] = {}, value_[Chunk::most_columns] = {},
        response_[Chunk::most_columns] = {};
};

}  // namespace polyakit::detail
