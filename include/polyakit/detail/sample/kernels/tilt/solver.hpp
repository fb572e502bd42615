// Finds the tilt that makes a set of variates meet the rows, for one proposal in each lane.
// No lane's result depends on another's: that keeps the kernel reversible, and a resumed chain exact.
#pragma once

#include <memory>

#include <polyakit/detail/sample/kernels/tilt/arrow_matrix.hpp>
#include <polyakit/detail/sample/kernels/tilt/bounded_exponential.hpp>
#include <polyakit/detail/sample/kernels/tilt/secants.hpp>
#include <polyakit/detail/sample/kernels/tilt/system.hpp>

namespace polyakit::detail::sampling {

class TiltSolver {
 public:
  explicit TiltSolver(std::shared_ptr<const TiltSystem> system)
      : theta(system->target.size()),
        system_(std::move(system)),
        hessian_(system_->strata, system_->rows, system_->panels * width),
        secants_(unknowns()),
        residual_(theta.size()),
        step_(theta.size()),
        newton_(theta.size()),
        strictness_(1 / (tilt_residual + tilt_relative_residual * system_->gross.array().square())) {}

  /// Writes each variable to `x`, and returns the log of the importance weight, or NaN on failure.
  Lanes solve(const Lanes* variates, Lanes* x) {
    constexpr int most_polishes = 4;
    const LaneMask converged = iterate(variates);
    const Lanes log_determinant = hessian_.log_determinant();
    LaneMask open = converged;
    for (int pass = 0; pass < most_polishes && (pass == 0 || any(open)); ++pass) {
      if (pass > 0) newton_step();
      for (std::size_t k = 0; k < theta.size(); ++k) theta[k] += open ? newton_[k] : Lanes{};
      evaluate(variates, Hessian::keep, x);
      open &= ~meets_the_rows();
    }
    // To give up on a region of theta costs no exactness, since the target makes x independent of it.
    has_failed = (~converged | open) & (least_rate_ > small_rate);
    return (converged & ~open & (least_rate_ > 0)) ? log_numerator_ - log_determinant : broadcast(NAN);
  }

  /// Sets lane 0 of `variates` to those that `tilt` maps to `x`.
  void invert(const Vector& x, const Indices& source, const double* tilt, Lanes* variates) {
    const TiltSystem& system = *system_;
    for (std::size_t k = 0; k < theta.size(); ++k) theta[k] = broadcast(tilt[k]);
    for (const Chunk& chunk : system.chunks) {
      find_rates(chunk);
      for (Index c = chunk.begin; c < chunk.end; ++c) {
        const double y = (x[source[system.variable[c]]] - system.offset[c]) / system.unit[c];
        const Lanes rate = rate_[c - chunk.begin];
        variates[c][0] =
            (chunk.is_bounded ? BoundedExponential(rate).probability(broadcast(y)) : y * rate)[0];
      }
    }
  }

  LaneVector theta;
  LaneMask has_failed{};  ///< The lanes that failed though no rate was near zero.
  /// The Hessian is renewed once in this many iterations. Above 1, the first ones use the centre's.
  /// It is at most Secants::most.
  int period = 1;
  double work = 0;

 private:
  enum class Hessian { keep, renew };
  using Chunk = TiltSystem::Chunk;
  using Panel = TiltSystem::Panel;
  /// Rates are 1 at the centre. Under the second, a lane gives up; under the first, that is no surprise.
  static constexpr double small_rate = 1e-4, hopeless_rate = 1e-5;
  static constexpr Index width = TiltSystem::panel_width;

  /// The rest of theta pads the last panel, and stays zero.
  Index unknowns() const { return system_->strata + system_->rows; }

  LaneMask meets_the_rows() const {
    Lanes sum{};
    for (Index k = 0; k < unknowns(); ++k) sum += residual_[k] * residual_[k] * strictness_[k];
    return sum < 1;
  }

  /// Newton's method from the centre. Returns the lanes that stopped one short step from their root, with
  /// that step in `newton_`, and the Hessian at their theta.
  LaneMask iterate(const Lanes* variates) {
    constexpr double rounding = 1e-16, share_to_boundary = 0.9, least_kept = 0.3;
    const int most_iterations = 50 + 20 * period;
    const Index size = unknowns();
    std::fill(theta.begin(), theta.end(), Lanes{});
    std::fill(step_.begin(), step_.end(), Lanes{});
    hessian_.set_identity();
    LaneMask converged{}, running = ~LaneMask{}, has_hessian = running;
    Lanes slope{}, last_least_rate = broadcast(1);
    for (int iteration = 1; iteration <= most_iterations && any(running); ++iteration) {
      const bool renews = iteration % period == 0;
      evaluate(variates, renews ? Hessian::renew : Hessian::keep, nullptr);
      // The equations minimise a convex function. A step is cut if it climbs far past the line's minimum.
      const LaneMask is_good =
          (least_rate_ > 0) & (dot(residual_.data(), step_.data(), size) >= -slope - rounding);
      if (renews) has_hessian = is_good;
      if (renews || iteration == 1) secants_.forget();
      if (period > 1) secants_.note(step_, residual_, is_good, !renews && iteration > 1);
      if (iteration == 1 && renews && !system_->has_bounded_weights) rescale_strata();
      newton_step();
      const Lanes decrement = dot(residual_.data(), newton_.data(), size);
      if (renews) {
        converged |= running & is_good & (decrement < tilt_decrement);
        running &= ~converged & ~(is_good & (least_rate_ < hopeless_rate));
      }
      const LaneMask advances = running & is_good & has_hessian, retreats = running & ~is_good;
      const Lanes inside = share_to_boundary * last_least_rate / (last_least_rate - least_rate_);
      const Lanes kept =
          retreats ? (least_rate_ < 0 ? max(inside, broadcast(least_kept)) : broadcast(0.5)) : Lanes{};
      for (Index k = 0; k < size; ++k) {
        theta[k] += advances ? newton_[k] : retreats ? (kept - 1) * step_[k] : Lanes{};
        step_[k] = advances ? newton_[k] : kept * step_[k];
      }
      slope = advances ? decrement : kept * slope;
      last_least_rate = is_good ? least_rate_ : last_least_rate;
    }
    return converged;
  }

  /// A stratum's sum is near 1 / rate, so the first step solves for its reciprocal, which is near linear.
  void rescale_strata() {
    for (Index h = 0; h + 1 < system_->strata; ++h) residual_[h] *= 1 + residual_[h] / system_->target[h];
  }

  void newton_step() {
    for (Index k = 0; k < unknowns(); ++k) newton_[k] = residual_[k];
    secants_.apply(newton_.data(), [&] { hessian_.solve_in_place(newton_.data()); });
    work += (period - 1) * (10 + 0.6 * double(theta.size()));
  }

  /// One pass over the columns at theta: the residual, and on request the Hessian or the variables.
  void evaluate(const Lanes* variates, Hessian hessian, Lanes* x) {
    const bool with_hessian = hessian == Hessian::renew;
    const TiltSystem& system = *system_;
    for (std::size_t k = 0; k < theta.size(); ++k) residual_[k] = broadcast(-system.target[Index(k)]);
    if (with_hessian) hessian_.set_zero();
    least_rate_ = broadcast(1);
    log_numerator_ = Lanes{};
    for (const Chunk& chunk : system.chunks) {
      find_rates(chunk);
      chunk.is_bounded ? find_quantiles(chunk, variates) : divide(chunk, variates);
      add_to_residual(chunk);
      if (with_hessian) add_to_hessian(chunk);
      if (x) write_variables(chunk, x);
    }
    const double columns = double(system.size()), rows = double(system.rows);
    work +=
        120 + columns * (2 + 1.6 * double(system.panels)) + (rows + 2) * (rows / 2 + double(system.strata));
    if (with_hessian) factor_hessian();
  }

  void factor_hessian() {
    const TiltSystem& system = *system_;
    hessian_.diagonal.back() = broadcast(1);
    hessian_.factor();
    const double panels = double(system.panels), rows = double(system.rows);
    work += 100 + double(system.size() + 6 * Index(system.chunks.size())) * panels * (2.5 + 1.5 * panels) +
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

  void find_quantiles(const Chunk& chunk, const Lanes* variates) {
    for (Index i = 0; i < chunk.end - chunk.begin; ++i) {
      const BoundedExponential law(rate_[i]);
      value_[i] = law.quantile(variates[chunk.begin + i]);
      response_[i] = law.response(value_[i], variates[chunk.begin + i]);
    }
    work += 16 * double(chunk.end - chunk.begin);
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

  /// Writes the variables, and sums the weight's numerator. Any function of theta may stand in it: the
  /// leverage terms follow the determinant. The others correct for the laws that the variates really had.
  void write_variables(const Chunk& chunk, Lanes* x) {
    const TiltSystem& system = *system_;
    Lanes sum{};
    for (Index c = chunk.begin; c < chunk.end; ++c) {
      const Lanes rate = rate_[c - chunk.begin], y = value_[c - chunk.begin];
      const Lanes value = x[system.variable[c]] = system.offset[c] + system.unit[c] * y;
      if (chunk.is_bounded) {
        sum += system.leverage[c] * log(BoundedExponential(rate).response_at(broadcast(system.middle[c])));
        const Lanes ratio = value * (1 / (system.offset[c] + system.unit[c] * system.middle[c]));
        if (system.shape[c] != 1) sum += (system.shape[c] - 1) * (log(ratio) - (ratio - 1));
      } else {
        sum += system.excess_rate[c] * rate * (y - system.middle[c]) - system.leverage[c] * log(rate);
      }
    }
    log_numerator_ += sum;
    work += double(chunk.end - chunk.begin) * (chunk.is_bounded ? 25 : 5);
  }

  std::shared_ptr<const TiltSystem> system_;
  ArrowMatrix hessian_;
  Secants secants_;
  LaneVector residual_, step_, newton_;
  Vector strictness_;  ///< One over each row's squared tolerance.
  Lanes least_rate_{}, log_numerator_{};
  /// For the chunk in hand: r, y, and -dy/dr.
  Lanes rate_[Chunk::most_columns] = {}, value_[Chunk::most_columns] = {},
        response_[Chunk::most_columns] = {};
};

}  // namespace polyakit::detail::sampling
