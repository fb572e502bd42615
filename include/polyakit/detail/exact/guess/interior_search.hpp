// Looks in floating point for an interior point, or for multipliers that show why there is none.
#pragma once

#include <polyakit/detail/exact/guess/barrier.hpp>
#include <polyakit/detail/exact/guess/dependence.hpp>
#include <polyakit/detail/exact/prove/certificate.hpp>
#include <polyakit/detail/exact/prove/interior.hpp>
#include <polyakit/detail/exact/prove/repair.hpp>

namespace polyakit::detail::exact {

/// An interior point, a certificate, or neither.
struct SearchResult {
  Certificate certificate;
  bool is_interior = false;
  Vector point;  ///< Over the live columns. If nothing was found, it is positive and shows their scales.

  static SearchResult interior(Vector p) { return {{}, true, std::move(p)}; }
  static SearchResult proof(Certificate certificate) { return {std::move(certificate), false, {}}; }
  static SearchResult failure(Vector scales) { return {{}, false, std::move(scales)}; }

  explicit operator bool() const { return is_interior || certificate; }
};

/// Maximises the depth t of a point with its slacks, u + t e, where u >= 0 and e > 0 is fixed. If t can be
/// positive, the point is interior. If not, the dual solution is nearly a certificate.
class InteriorSearch {
 public:
  InteriorSearch(Workspace& work, const Face& face, const System& system)
      : work_(work),
        face_(face),
        scaled_(work, face.live, system),
        hull_(scaled_, work.budget),
        n_(scaled_.cols()) {
    // A depth of t leaves room for a ball of radius t / n.
    constexpr double least_norm = 1e-8;
    e_.resize(n_ + scaled_.inequalities());
    e_ << Vector::Ones(n_), scaled_.norms.tail(scaled_.inequalities()).cwiseMax(least_norm);
    e_ /= static_cast<double>(n_);
  }

  SearchResult run() {
    constexpr double central_depth = 0.02;  // The uniform point has depth 1.
    hull_.scale_by(e_.head(n_));
    const Vector x = standard_point(scaled_, hull_.project(e_.head(n_)));
    const double depth = x.cwiseQuotient(e_).minCoeff();
    if (depth > central_depth && hull_.proves_interior(x.head(n_), Margin::beyond_tolerances))
      return SearchResult::interior(x.head(n_));
    if (!std::isfinite(depth)) return SearchResult::failure(e_.head(n_));

    const double start = depth - std::max(1.0, std::abs(depth));
    SearchResult result;
    for (const bool moves_origin : {false, true}) {
      Barrier path(scaled_, standard_product(scaled_, e_), {}, x - start * e_, start, work_.budget);
      result = follow(path, moves_origin);
      if (result) return result;
    }
    result.certificate = std::move(fallback_);
    return result;
  }

 private:
  using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

  SearchResult follow(Barrier& path, bool moves_origin) {
    constexpr int most_iterations = 200, most_stalls = 20;
    constexpr double progress = 0.99, absolute_gap = 1e-17, relative_gap = 1e-9, most_gap_growth = 1e3;
    constexpr double least_gap_for_scales = 1e-9;  // Below it, the small entries are mostly rounding.
    Vector scales = e_.head(n_);
    double least_gap = infinity;
    repairs_ = 0;
    for (int iteration = 0, stalls = 0; iteration < most_iterations && stalls < most_stalls; ++iteration) {
      if (!path.step()) break;
      if (SearchResult result = examine(path)) return result;
      stalls = path.gap() < progress * least_gap ? 0 : stalls + 1;
      least_gap = std::min(least_gap, path.gap());
      const bool has_converged = least_gap < absolute_gap + relative_gap * std::abs(path.t);
      const bool has_diverged = path.gap() > most_gap_growth * least_gap;
      if (has_converged || has_diverged) break;
      if (least_gap > least_gap_for_scales) scales = path.point().head(n_) + std::abs(path.t) * e_.head(n_);
      if (moves_origin) path.move_origin(e_);
    }
    return SearchResult::failure(scales);
  }

  /// Offers an iterate to whichever proof it may be good for. The greatest depth lies between t and t + gap.
  SearchResult examine(const Barrier& path) {
    // Depths, in units of the gap.
    constexpr double promising = 0.1, clearly_positive = 10, clearly_negative = -2, optimal = 1e4;
    constexpr double allowance_safety = 4, small_gap = 1e-6, depth_from_rounding = 1e-13;
    const double t = path.t, gap = path.gap(), allowance = path.y.cwiseAbs().dot(scaled_.tolerance);
    // Near the optimum, y itself tells how much the tolerances could take from the depth.
    if (t > promising * gap && t > allowance) {
      const bool is_clearly_deep = t > clearly_positive * gap && t > allowance_safety * allowance;
      if (SearchResult result = try_point(path, is_clearly_deep ? Margin::any : Margin::beyond_tolerances))
        return result;
    }
    if (t < clearly_negative * gap)
      for (const Vector& y : {on_tight_rows(path, seeming_zeros(path, 1)), path.y})
        if (Certificate certificate = verify(work_, face_, scaled_.multipliers(y));
            certificate.kind == Certificate::empty)
          return SearchResult::proof(std::move(certificate));
    const bool may_be_flat =
        gap < small_gap && t < clearly_positive * gap + allowance_safety * allowance + depth_from_rounding;
    if (!may_be_flat) return {};

    // A stricter bar tells entries that are merely small from those that are zero.
    constexpr double strict_power = -0.4, strictest_power = -0.7;
    Index count = 0;
    for (const double bar : {1.0, std::pow(gap, strict_power), std::pow(gap, strictest_power)}) {
      const Mask mask = seeming_zeros(path, bar);
      if (mask.count() == count) continue;
      count = mask.count();
      Indices zeros;
      for (Index j = 0; j < n_; ++j)
        if (mask[j]) zeros.push_back(face_.live.columns[j]);
      Live positive = face_.live;
      positive.remove(zeros);
      if (positive.count() == 0) continue;
      if (Certificate certificate =
              certificate_near(on_tight_rows(path, mask).cwiseProduct(scaled_.factors), positive))
        return SearchResult::proof(std::move(certificate));
    }
    if (!(t > optimal * gap)) return {};
    // At the optimum, with a depth that the tolerances could explain.
    return fallback_ ? SearchResult::proof(fallback_) : try_point(path, Margin::any);
  }

  /// The variables and slacks that seem zero on the whole set. Near the optimum, those and no others are
  /// dwarfed by their reduced costs, here by the factor `bar`.
  Mask seeming_zeros(const Barrier& path, double bar) const {
    return path.z.array() * e_.array().square() * static_cast<double>(e_.size()) > bar * path.point().array();
  }

  Vector on_tight_rows(const Barrier& path, const Mask& mask) const {
    Vector y = path.y;
    y.tail(scaled_.inequalities()).array() *= mask.tail(scaled_.inequalities()).cast<double>();
    return y;
  }

  SearchResult try_point(const Barrier& path, Margin margin) {
    const Vector near = path.point().head(n_) + path.t * e_.head(n_);
    hull_.scale_by(near);
    Vector p = hull_.project(near);
    return hull_.proves_interior(p, margin) ? SearchResult::interior(std::move(p))
                                            : SearchResult::failure(std::move(p));
  }

  /// Of very many rows, a few that span the rest can mend a guess. Moves those to the front, and counts them.
  Index spanning_rows_first(Indices& support, const Vector& guess, const Live& positive) const {
    if (!far_outnumber(support.size(), positive.count())) return static_cast<Index>(support.size());
    const auto first = std::lower_bound(support.begin(), support.end(), scaled_.equalities);
    const Indices loose(first, support.end());
    Budget::require_room(1.0 * sizeof(double) * positive.count() * loose.size());
    Matrix rows(positive.count(), loose.size());
    for (Index k = 0; k < rows.cols(); ++k) {
      const Row& row = work_.rows[scaled_.ids[loose[k]]];
      rows.col(k).setConstant(-row.rhs);
      positive.for_each(row, [&](Index j, double value) { rows(j, k) += value; });
      rows.col(k) *= guess[loose[k]];
    }
    // Gram and Schmidt's method, on whichever row has the most left.
    const Index count = std::min(rows.rows(), rows.cols());
    for (Index k = 0; k < count; ++k) {
      Index longest = 0;
      rows.rightCols(rows.cols() - k).colwise().squaredNorm().maxCoeff(&longest);
      rows.col(k).swap(rows.col(k + longest));
      std::swap(first[k], first[k + longest]);
      const Vector axis = rows.col(k).normalized();
      for (Index i = k + 1; i < rows.cols(); ++i) rows.col(i) -= axis.dot(rows.col(i)) * axis;
      work_.budget.spend(6.0 * rows.size());
    }
    return (first - support.begin()) + count;
  }

  /// A certificate's z vanishes on the variables that can be `positive`. Finds multipliers near `guess` for
  /// which it does, by least squares and then exactly, and verifies them.
  Certificate certificate_near(Vector guess, const Live& positive) {
    constexpr int most_attempts = 4, most_repairs = 3;
    constexpr double dependent_angle = 1e-6;
    // Shares of the largest multiplier below which one is rounding, is not worth repairing, or is not tight.
    constexpr double noise_share = 1e-13, repair_share = 1e-11, tight_share = 1e-7;
    constexpr double repairable_miss = 1e-12, repairable_objective = 1e-14;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      Indices support{0};
      for (Index i = 1; i < scaled_.rows(); ++i)
        if (guess[i] != 0 && (i < scaled_.equalities || guess[i] > 0)) support.push_back(i);
      const Index adjustable = spanning_rows_first(support, guess, positive);
      ScaledSystem part(work_, positive, {picked(scaled_.ids, support), {}});
      part.equalities = adjustable;
      Vector y = Vector::Zero(part.rows());
      for (Index k = 1; k < part.rows(); ++k) y[k] = guess[support[k]] / part.factors[k];
      y[0] = -y.dot(part.rhs);
      const Dependence dependence(part, Vector::Ones(part.cols()), dependent_angle, work_.budget);
      y = dependence.pruned(dependence.refine(y), noise_share);

      // An inequality whose multiplier all but vanishes was not tight after all.
      const double least =
          tight_share *
          guess.cwiseQuotient(scaled_.factors).tail(scaled_.rows() - 1).lpNorm<Eigen::Infinity>();
      bool is_clean = true;
      for (Index k = 1; k < part.rows(); ++k) {
        const Index i = support[k];
        guess[i] = y[k] * part.factors[k];
        if (i < scaled_.equalities || guess[i] > least * scaled_.factors[i]) continue;
        guess[i] = 0;
        is_clean = false;
      }
      if (!is_clean) continue;

      const double objective =
          y.dot(part.rhs) / (y.cwiseAbs().dot(part.rhs.cwiseAbs()) + y.lpNorm<Eigen::Infinity>());
      Terms multipliers = part.multipliers(y);
      if (tolerance_of(work_, multipliers) > 0)
        if (Certificate certificate = verify(work_, face_, multipliers)) {
          if (objective < objective_from_rounding) return certificate;
          if (objective < fallback_objective_) {
            fallback_ = std::move(certificate);
            fallback_objective_ = objective;
          }
          return {};
        }
      // Exact arithmetic can mend what rounding explains, and no more.
      const double miss = part.W.row_sum(y).lpNorm<Eigen::Infinity>() / y.lpNorm<1>();
      if (!(miss < repairable_miss && objective < repairable_objective) || repairs_ >= most_repairs)
        return {};
      ++repairs_;
      for (Term& term : multipliers) term.value = with_few_bits(term.value.get_d());
      return verify(
          work_, face_,
          repaired(work_, positive, multipliers, dependence.basis_in(dependence.pruned(y, repair_share))));
    }
    return {};
  }

  Workspace& work_;
  const Face& face_;
  const ScaledSystem scaled_;
  AffineHull hull_;
  const Index n_;
  Vector e_;
  int repairs_ = 0;
  /// The best certificate that leans on the tolerances. It waits, since it may call loose rows tight.
  Certificate fallback_;
  double fallback_objective_ = infinity;
};

inline SearchResult find_interior(Workspace& work, const Face& face, const System& system) {
  return InteriorSearch(work, face, system).run();
}

}  // namespace polyakit::detail::exact
