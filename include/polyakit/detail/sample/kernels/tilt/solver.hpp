// Finds the tilt that makes a set of variates meet the rows, for one proposal in each lane.
// No lane's result depends on another's: that keeps the kernel reversible, and a resumed chain exact.
#pragma once

#include <memory>

#include <polyakit/detail/random/lane_variates.hpp>
#include <polyakit/detail/sample/kernels/tilt/arrow_matrix.hpp>
#include <polyakit/detail/sample/kernels/tilt/bounded_exponential.hpp>
#include <polyakit/detail/sample/kernels/tilt/secants.hpp>
#include <polyakit/detail/sample/kernels/tilt/system.hpp>

namespace polyakit::detail::sampling {

class TiltSolver {
 public:
  /// The Hessian is renewed after `period` iterations, or sooner if the lanes are near their roots. Above 1,
  /// the first ones use the centre's. By default, the dearer a Hessian is, the longer it is kept.
  explicit TiltSolver(std::shared_ptr<const TiltSystem> system, int period = 0)
      : theta(system->strata + TiltRows::padded(system->rows)),
        system_(std::move(system)),
        pass_work_(system_->pass_work()),
        period_(period > 0 ? period : period_for(system_->hessian_work() / pass_work_)),
        hessian_(system_->strata, system_->rows, TiltRows::padded(system_->rows)),
        secants_(unknowns(), period_),
        residual_(theta.size()),
        step_(theta.size()),
        newton_(theta.size()),
        strictness_(1 / (tilt_residual + tilt_relative_residual * system_->gross.array().square())) {
    LaneVector typical(system_->size());
    for (const Chunk& chunk : system_->chunks)
      for (Index c = chunk.begin; c < chunk.end; ++c)
        typical[c] = broadcast(chunk.is_bounded ? 0.5 : system_->middle[c] * system_->base[c]);
    evaluate(typical.data(), Hessian::renew, nullptr);
    central_hessian_ = std::make_shared<ArrowMatrix>(hessian_);
    work = 0;
  }

  /// Whether the Hessian at the centre has no small eigenvalue, by inverse iteration.
  bool is_well_conditioned() const {
    constexpr int iterations = 4;
    LaneVector probe(theta.size());
    const Matrix noise = fixed_noise(unknowns(), 1);
    for (Index k = 0; k < unknowns(); ++k) probe[k] = broadcast(noise(k));
    Lanes length{};
    for (int iteration = 0; iteration < iterations; ++iteration) {
      central_hessian_->solve_in_place(probe.data());
      length = sqrt(dot(probe.data(), probe.data(), unknowns()));
      for (Lanes& entry : probe) entry /= length;
    }
    return length[0] * least_tilt_eigenvalue < 1;
  }

  /// `variates` has a uniform one for each bounded column, and g / stiffness for each other.
  /// Writes each column's value to `x`, at its first member. Returns the log of the importance weight, or NaN
  /// on failure.
  Lanes solve(const Lanes* variates, Lanes* x) {
    constexpr int most_polishes = 4;
    const LaneMask converged = iterate(variates);
    const Lanes log_determinant = hessian_.log_determinant();
    LaneMask open = converged;
    for (int pass = 0; pass < most_polishes && (pass == 0 || any(open)); ++pass) {
      if (pass > 0) newton_step(hessian_);
      for (std::size_t k = 0; k < theta.size(); ++k) theta[k] += open ? newton_[k] : Lanes{};
      evaluate(variates, Hessian::keep, x);
      open &= ~meets_the_rows();
    }
    // To give up on a region of theta costs no exactness, since the target makes x independent of it.
    has_failed = (~converged | open) & (least_rate_ > small_rate);
    return (converged & ~open & (least_rate_ > 0)) ? log_numerator_ - log_determinant : broadcast(NAN);
  }

  /// Sets lane 0 of `variates` to those that `theta` maps to `x`.
  void invert(const Vector& x, const Indices& source, Lanes* variates) {
    const TiltSystem& system = *system_;
    for (const Chunk& chunk : system.chunks) {
      find_rates(chunk);
      for (Index c = chunk.begin; c < chunk.end; ++c) {
        double sum = 0;
        for (Index k = system.first_member[c]; k < system.first_member[c + 1]; ++k)
          sum += x[source[system.members[k]]];
        const Lanes y = broadcast((sum - system.offset[c]) / system.unit[c]), rate = rate_[c - chunk.begin];
        variates[c][0] =
            (chunk.is_bounded
                 ? BoundedExponential(system.stiffness[c] * rate).probability(Bend{system.bend[c]}.inverse(y))
                 : y * rate)[0];
      }
    }
  }

  LaneVector theta;
  LaneMask has_failed{};  ///< The lanes that failed though no rate was near zero.
  double work = 0;

 private:
  enum class Hessian { keep, renew };
  /// Rates are near 1 at the centre. Under the second, a lane gives up; under the first, that is no surprise.
  static constexpr double small_rate = 1e-4, hopeless_rate = 1e-5;

  static int period_for(double passes_a_hessian) {
    constexpr double cheap = 0.4, dear = 5;
    return passes_a_hessian < cheap ? 1 : passes_a_hessian < dear ? 3 : int(Secants::most);
  }

  /// The rest of theta is padding, and stays zero.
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
    constexpr double near_root = 3 * tilt_decrement;
    const int most_rounds = 20 + 50 / period_;
    const Index size = unknowns();
    std::fill(theta.begin(), theta.end(), Lanes{});
    std::fill(step_.begin(), step_.end(), Lanes{});
    const ArrowMatrix* latest = central_hessian_.get();
    // A lane that seems near its root rests until the next Hessian, so that it does not feel the others.
    LaneMask converged{}, running = ~LaneMask{}, has_hessian = running, is_resting{};
    Lanes slope{}, last_least_rate = broadcast(1);
    for (int round = 0, age = 1; round < most_rounds && any(running); ++age) {
      const bool is_first = round == 0 && age == 1, renews = age == period_ || !any(running & ~is_resting);
      evaluate(variates, renews ? Hessian::renew : Hessian::keep, nullptr);
      if (renews) {
        latest = &hessian_;
        is_resting = LaneMask{};
        age = 0;
        ++round;
      }
      // The equations minimise a convex function. A step is cut if it climbs far past the line's minimum.
      const LaneMask is_good =
          ~is_resting & (least_rate_ > 0) & (dot(residual_.data(), step_.data(), size) >= -slope - rounding);
      if (renews) has_hessian = is_good;
      if (renews || is_first) secants_.forget();
      if (period_ > 1) secants_.note(step_, residual_, is_good, !renews && !is_first);
      if (is_first && renews && !system_->has_bounded_weights) rescale_strata();
      newton_step(*latest);
      const Lanes decrement = dot(residual_.data(), newton_.data(), size);
      if (renews) {
        converged |= running & is_good & (decrement < tilt_decrement);
        running &= ~converged & ~(is_good & (least_rate_ < hopeless_rate));
      }
      const LaneMask advances = running & is_good & has_hessian, retreats = running & ~is_good & ~is_resting;
      const Lanes inside = share_to_boundary * last_least_rate / (last_least_rate - least_rate_);
      const Lanes kept =
          retreats ? (least_rate_ < 0 ? max(inside, broadcast(least_kept)) : broadcast(0.5)) : Lanes{};
      for (Index k = 0; k < size; ++k) {
        theta[k] += advances ? newton_[k] : retreats ? (kept - 1) * step_[k] : Lanes{};
        step_[k] = advances ? newton_[k] : is_resting ? step_[k] : kept * step_[k];
      }
      slope = advances ? decrement : is_resting ? slope : kept * slope;
      last_least_rate = is_good ? least_rate_ : last_least_rate;
      is_resting |= is_good & (~has_hessian | (decrement < near_root) | (least_rate_ < hopeless_rate));
    }
    return converged;
  }

  /// A stratum's sum is near 1 / rate, so the first step solves for its reciprocal, which is near linear.
  void rescale_strata() {
    for (Index h = 1; h < system_->strata; ++h) residual_[h] *= 1 + residual_[h] / system_->gross[h];
  }

  [[gnu::flatten]] void newton_step(const ArrowMatrix& hessian) {
    for (Index k = 0; k < unknowns(); ++k) newton_[k] = residual_[k];
    secants_.apply(newton_.data(), [&] { hessian.solve_in_place(newton_.data()); });
    work += double(secants_.count()) * (20 + 1.2 * double(theta.size()));
  }

  /// One pass over the columns at theta: the residual, and on request the Hessian or the variables.
  void evaluate(const Lanes* variates, Hessian hessian, Lanes* x) {
    const bool with_hessian = hessian == Hessian::renew;
    const TiltSystem& system = *system_;
    std::fill(residual_.begin(), residual_.end(), Lanes{});
    if (with_hessian) hessian_.set_zero();
    least_rate_ = broadcast(1);
    log_numerator_ = Lanes{};
    for (const Chunk& chunk : system.chunks) {
      find_rates(chunk);
      chunk.is_bounded ? find_quantiles(chunk, variates) : divide(chunk, variates);
      residual_[chunk.stratum] += dot(&system.in_stratum[chunk.begin], deviation_, chunk.size());
      system.coefficients->add_to_sums(chunk, deviation_, &residual_[system.strata]);
      if (with_hessian) add_to_hessian(chunk);
      if (x) chunk.is_bounded ? write_bounded(chunk, x) : write_gammas(chunk, x);
    }
    work += pass_work_;
    if (!with_hessian) return;
    hessian_.diagonal.front() = broadcast(1);
    hessian_.factor();
    work += system.hessian_work();
  }

  void find_rates(const Chunk& chunk) {
    const TiltSystem& system = *system_;
    const double *base = &system.base[chunk.begin], *in_stratum = &system.in_stratum[chunk.begin];
    const Lanes tilt = theta[chunk.stratum];
    for (Index i = 0, count = chunk.size(); i < count; ++i) rate_[i] = base[i] + in_stratum[i] * tilt;
    system.coefficients->add_to_rates(chunk, &theta[system.strata], rate_);
  }

  void divide(const Chunk& chunk, const Lanes* variates) {
    const double* middle = &system_->middle[chunk.begin];
    variates += chunk.begin;
    Lanes least = least_rate_;
    for (Index i = 0, count = chunk.size(); i < count; ++i) {
      const Lanes inverse = 1 / rate_[i], y = variates[i] * inverse;
      least = min(least, rate_[i]);
      deviation_[i] = y - middle[i];
      response_[i] = y * inverse;
    }
    least_rate_ = least;
  }

  [[gnu::flatten]] void find_quantiles(const Chunk& chunk, const Lanes* variates) {
    const TiltSystem& system = *system_;
    for (Index i = 0, c = chunk.begin; c < chunk.end; ++i, ++c) {
      const BoundedExponential law(system.stiffness[c] * rate_[i]);
      const Bend bend{system.bend[c]};
      const Lanes z = quantile_[i] = law.quantile(variates[c]);
      deviation_[i] = bend(z) - system.middle[c];
      response_[i] = system.stiffness[c] * bend.slope(z) * law.response(z, variates[c]);
    }
  }

  void add_to_hessian(const Chunk& chunk) {
    const TiltSystem& system = *system_;
    const double* in_stratum = &system.in_stratum[chunk.begin];
    Lanes weighted[Chunk::most_columns];
    for (Index i = 0, count = chunk.size(); i < count; ++i) weighted[i] = in_stratum[i] * response_[i];
    hessian_.diagonal[chunk.stratum] += dot(in_stratum, weighted, chunk.size());
    system.coefficients->add_to_sums(chunk, weighted, hessian_.cross(chunk.stratum));
    system.coefficients->add_to_hessian(chunk, response_, hessian_);
  }

  /// What the excess and the stiffness take from a proposal's log density, in column c, at place i of its
  /// chunk.
  Lanes shift_of(Index c, Index i) const {
    const TiltSystem& system = *system_;
    return (system.excess[c] + (system.stiffness[c] - 1) * (rate_[i] - system.base[c])) * deviation_[i];
  }

  // These two write the variables, and sum the weight's numerator. Any function of theta may stand in it: the
  // leverage terms follow the determinant. The others correct for the laws that the variates really had.

  [[gnu::flatten]] void write_gammas(const Chunk& chunk, Lanes* x) {
    const TiltSystem& system = *system_;
    Lanes sum{};
    for (Index i = 0, c = chunk.begin; c < chunk.end; ++i, ++c) {
      const double base = system.base[c], leverage = system.leverage[c];
      const Lanes rate = rate_[i], change = (rate - base) / (rate + base);
      x[system.variable[c]] = system.unit[c] * (response_[i] * rate);
      sum += shift_of(c, i) + leverage * ((1 - leverage) * change * change - log_of_positive(rate));
    }
    log_numerator_ += sum;
    work += 8 * double(chunk.size());
  }

  [[gnu::flatten]] void write_bounded(const Chunk& chunk, Lanes* x) {
    const TiltSystem& system = *system_;
    Lanes sum{}, slopes = broadcast(1);
    for (Index i = 0, c = chunk.begin; c < chunk.end; ++i, ++c) {
      const Bend bend{system.bend[c]};
      const Lanes rate = system.stiffness[c] * rate_[i], z = quantile_[i], y = bend(z);
      const Lanes value = x[system.variable[c]] = system.offset[c] + system.unit[c] * y;
      slopes *= bend.slope(z);
      sum += rate * (z - y) + shift_of(c, i);
      sum += system.leverage[c] *
             log_of_positive(BoundedExponential(rate).response_at(broadcast(system.middle[c])));
      const Lanes ratio = value * (1 / (system.offset[c] + system.unit[c] * system.middle[c]));
      if (system.shape[c] != 1) sum += (system.shape[c] - 1) * (log(ratio) - (ratio - 1));
    }
    log_numerator_ += sum + log(slopes);
    work += 30 * double(chunk.size());
  }

  std::shared_ptr<const TiltSystem> system_;
  double pass_work_;
  int period_;
  ArrowMatrix hessian_;
  std::shared_ptr<const ArrowMatrix> central_hessian_;
  Secants secants_;
  LaneVector residual_, step_, newton_;
  Vector strictness_;  ///< One over each row's squared tolerance.
  Lanes least_rate_{}, log_numerator_{};
  /// For the chunk in hand: r, y - middle, -dy/dr and, if it is bounded, y before the bend.
  Lanes rate_[Chunk::most_columns] = {}, deviation_[Chunk::most_columns] = {},
        response_[Chunk::most_columns] = {}, quantile_[Chunk::most_columns] = {};
};

}  // namespace polyakit::detail::sampling
