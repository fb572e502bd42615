// Looks in floating point for an interior point, or for multipliers that show why there is none.
#pragma once

#include <polyakit/detail/exact/guess/barrier.hpp>
#include <polyakit/detail/exact/guess/dependence.hpp>
#include <polyakit/detail/exact/prove/certificate.hpp>
#include <polyakit/detail/exact/prove/interior.hpp>
#include <polyakit/detail/exact/prove/repair.hpp>

namespace polyakit::detail::exact {

/// An interior point, a verdict, or neither.
struct Finding {
  Verdict verdict;
  bool is_interior = false;
  Vector point;  ///< Over the live columns. If nothing was found, it is positive and shows their scales.

  static Finding interior(Vector p) { return {{}, true, std::move(p)}; }
  static Finding proof(Verdict verdict) { return {std::move(verdict), false, {}}; }
  static Finding failure(Vector scales) { return {{}, false, std::move(scales)}; }

  explicit operator bool() const { return is_interior || verdict; }
};

/// Maximises the depth t of a point u + t e, with u >= 0, and offers every iterate to the checks.
class Guess {
 public:
  Guess(Job& job, const Face& face, const System& system)
      : job_(job), face_(face), frame_(job, face.live, system), hull_(frame_, job.effort), n_(frame_.cols()) {
    // A depth of t leaves room for a ball of radius t / n.
    constexpr double least_norm = 1e-8;
    e_.resize(n_ + frame_.inequalities());
    e_ << Vector::Ones(n_), frame_.norms.tail(frame_.inequalities()).cwiseMax(least_norm);
    e_ /= static_cast<double>(n_);
  }

  Finding run() {
    constexpr double central_depth = 0.02;  // The uniform point has depth 1.
    hull_.scale_by(e_.head(n_));
    const Vector x = standard_point(frame_, hull_.project(e_.head(n_)));
    const double depth = x.cwiseQuotient(e_).minCoeff();
    if (depth > central_depth && hull_.proves_interior(x.head(n_), Margin::beyond_tolerances))
      return Finding::interior(x.head(n_));
    if (!std::isfinite(depth)) return Finding::failure(e_.head(n_));

    const double start = depth - std::max(1.0, std::abs(depth));
    Finding finding;
    for (const bool zooms : {false, true}) {
      Barrier path(frame_, standard_product(frame_, e_), {}, x - start * e_, start, job_.effort);
      finding = follow(path, zooms);
      if (finding) return finding;
    }
    finding.verdict = std::move(reserve_);
    return finding;
  }

 private:
  using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

  Finding follow(Barrier& path, bool zooms) {
    constexpr int most_iterations = 200, most_stalls = 20;
    constexpr double progress = 0.99, absolute_gap = 1e-17, relative_gap = 1e-9, most_gap_growth = 1e3;
    constexpr double least_gap_for_scales = 1e-9;  // Beyond it, the small entries are mostly rounding.
    Vector scales = e_.head(n_);
    double least_gap = infinity;
    repairs_ = 0;
    for (int iteration = 0, stalls = 0; iteration < most_iterations && stalls < most_stalls; ++iteration) {
      if (!path.step()) break;
      if (Finding finding = examine(path)) return finding;
      stalls = path.gap() < progress * least_gap ? 0 : stalls + 1;
      least_gap = std::min(least_gap, path.gap());
      const bool has_converged = least_gap < absolute_gap + relative_gap * std::abs(path.t);
      const bool has_diverged = path.gap() > most_gap_growth * least_gap;
      if (has_converged || has_diverged) break;
      if (least_gap > least_gap_for_scales) scales = path.point().head(n_) + std::abs(path.t) * e_.head(n_);
      if (zooms) path.zoom(e_);
    }
    return Finding::failure(scales);
  }

  /// Offers an iterate to whichever proof it may be good for. The greatest depth lies between t and t + gap.
  Finding examine(const Barrier& path) {
    // Depths, in units of the gap.
    constexpr double promising = 0.1, clearly_positive = 10, clearly_negative = -2, optimal = 1e4;
    constexpr double allowance_safety = 4, small_gap = 1e-6, depth_from_rounding = 1e-13;
    const double t = path.t, gap = path.gap(), blur = path.y.cwiseAbs().dot(frame_.tolerance);
    // Near the optimum, y itself tells how much the tolerances could take from the depth.
    if (t > promising * gap && t > blur) {
      const bool is_clearly_deep = t > clearly_positive * gap && t > allowance_safety * blur;
      if (Finding finding = try_point(path, is_clearly_deep ? Margin::any : Margin::beyond_tolerances))
        return finding;
    }
    if (t < clearly_negative * gap)
      for (const Vector& y : {on_forced_rows(path, forced(path, 1)), path.y})
        if (Verdict verdict = judge(job_, face_, frame_.multipliers(y)); verdict.kind == Verdict::empty)
          return Finding::proof(std::move(verdict));
    const bool may_be_flat =
        gap < small_gap && t < clearly_positive * gap + allowance_safety * blur + depth_from_rounding;
    if (!may_be_flat) return {};

    // A stricter bar tells entries that are merely small from those that are zero.
    constexpr double strict_power = -0.4, strictest_power = -0.7;
    Index count = 0;
    for (const double bar : {1.0, std::pow(gap, strict_power), std::pow(gap, strictest_power)}) {
      const Mask mask = forced(path, bar);
      if (mask.count() == count) continue;
      count = mask.count();
      Indices zeros;
      for (Index j = 0; j < n_; ++j)
        if (mask[j]) zeros.push_back(face_.live.columns[j]);
      Live positive = face_.live;
      positive.remove(zeros);
      if (positive.count() == 0) continue;
      if (Verdict verdict = purify(on_forced_rows(path, mask).cwiseProduct(frame_.factors), positive))
        return Finding::proof(std::move(verdict));
    }
    if (!(t > optimal * gap)) return {};
    // At the optimum, with a depth that the tolerances could explain.
    return reserve_ ? Finding::proof(reserve_) : try_point(path, Margin::any);
  }

  /// Near the optimum, an entry that is zero on the whole set is dwarfed by its reduced cost, and no other
  /// is.
  Mask forced(const Barrier& path, double bar) const {
    return path.z.array() * e_.array().square() * static_cast<double>(e_.size()) > bar * path.point().array();
  }

  Vector on_forced_rows(const Barrier& path, const Mask& mask) const {
    Vector y = path.y;
    y.tail(frame_.inequalities()).array() *= mask.tail(frame_.inequalities()).cast<double>();
    return y;
  }

  Finding try_point(const Barrier& path, Margin margin) {
    const Vector near = path.point().head(n_) + path.t * e_.head(n_);
    hull_.scale_by(near);
    Vector p = hull_.project(near);
    return hull_.proves_interior(p, margin) ? Finding::interior(std::move(p))
                                            : Finding::failure(std::move(p));
  }

  /// Judges the multipliers near `guess` whose sum of h vanishes on the columns `positive`.
  Verdict purify(Vector guess, const Live& positive) {
    constexpr int most_attempts = 4, most_repairs = 3;
    constexpr double dependent_angle = 1e-6;
    // Shares of the largest multiplier below which one is rounding, is not worth repairing, or is not tight.
    constexpr double noise_share = 1e-13, repair_share = 1e-11, tight_share = 1e-7;
    constexpr double repairable_miss = 1e-12, repairable_objective = 1e-14;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      Indices support{0}, ids{0};
      for (Index i = 1; i < frame_.rows(); ++i)
        if (guess[i] != 0 && (i < frame_.equalities || guess[i] > 0)) {
          support.push_back(i);
          ids.push_back(frame_.ids[i]);
        }
      const Frame part(job_, positive, {ids, {}});
      Vector y = Vector::Zero(part.rows());
      for (Index k = 1; k < part.rows(); ++k) y[k] = guess[support[k]] / part.factors[k];
      y[0] = -y.dot(part.rhs);
      const Dependence dependence(part, Vector::Ones(part.cols()), dependent_angle, job_.effort);
      y = dependence.pruned(dependence.refine(y), noise_share);

      // An inequality whose multiplier all but vanishes was not tight after all.
      const double least =
          tight_share * guess.cwiseQuotient(frame_.factors).tail(frame_.rows() - 1).lpNorm<Eigen::Infinity>();
      bool is_clean = true;
      for (Index k = 1; k < part.rows(); ++k) {
        const Index i = support[k];
        guess[i] = y[k] * part.factors[k];
        if (i < frame_.equalities || guess[i] > least * frame_.factors[i]) continue;
        guess[i] = 0;
        is_clean = false;
      }
      if (!is_clean) continue;

      const double slack =
          y.dot(part.rhs) / (y.cwiseAbs().dot(part.rhs.cwiseAbs()) + y.lpNorm<Eigen::Infinity>());
      Terms multipliers = part.multipliers(y);
      if (tolerance_of(job_, multipliers) > 0)
        if (Verdict verdict = judge(job_, face_, multipliers)) {
          if (slack < objective_from_rounding) return verdict;
          if (slack < reserve_slack_) {
            reserve_ = std::move(verdict);
            reserve_slack_ = slack;
          }
          return {};
        }
      // Exact arithmetic can mend what rounding explains, and no more.
      const double miss = part.W.row_sum(y).lpNorm<Eigen::Infinity>() / y.lpNorm<1>();
      if (!(miss < repairable_miss && slack < repairable_objective) || repairs_ >= most_repairs) return {};
      ++repairs_;
      for (Term& term : multipliers) term.value = shortened(term.value.get_d());
      return judge(
          job_, face_,
          repaired(job_, positive, multipliers, dependence.basis_in(dependence.pruned(y, repair_share))));
    }
    return {};
  }

  Job& job_;
  const Face& face_;
  const Frame frame_;
  AffineHull hull_;
  const Index n_;
  Vector e_;
  int repairs_ = 0;
  /// The best verdict that leans on the tolerances. It may sweep in rows that a later one shows to be loose.
  Verdict reserve_;
  double reserve_slack_ = infinity;
};

inline Finding find_interior(Job& job, const Face& face, const System& system) {
  return Guess(job, face, system).run();
}

}  // namespace polyakit::detail::exact
