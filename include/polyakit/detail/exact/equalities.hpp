// Drops the equalities that others imply, and recombines exactly those that nearly are.
#pragma once

#include <unordered_map>

#include <polyakit/detail/exact/guess/dependence.hpp>
#include <polyakit/detail/exact/prove/derived_row.hpp>
#include <polyakit/detail/exact/prove/repair.hpp>

namespace polyakit::detail::exact {

inline Terms as_simple_fractions(Terms y) {
  for (Term& term : y) term.value = simple_fraction_near(term.value.get_d());
  return y;
}

/// The row itself, unless rounding its rationals would lose the little that sets it apart from sum(p) = 1.
inline Index without_offset(Workspace& work, const Live& live, Index id) {
  const Row& row = work.rows[id];
  return !row.rationals.empty() && coefficient_range(row, live).is_offset(row.rhs)
             ? derive_row(work, live, {{id, 1}})
             : id;
}

/// Independent, well-conditioned equalities, or a proof that they contradict each other.
struct Basis {
  Indices rows;
  bool is_independent = true;      ///< False if the passes ran out.
  Terms contradiction;             ///< If not empty, it proves the set empty.
  std::vector<Terms> dependences;  ///< As in `System`.
};

/// The state of `find_basis`.
class BasisSearch {
 public:
  BasisSearch(Workspace& work, const Live& live, const Vector& point, int passes)
      : work_(work), live_(live), point_(point), passes_(passes) {}

  Basis run(const Indices& ids) && {
    // Exact rows go first, so that none is dropped on the strength of a float row.
    Indices exact, floats;
    for (const Index id : ids) (is_exact(id) ? exact : floats).push_back(id);
    add(exact);
    add(floats);
    return {std::move(rows_), is_independent_, std::move(contradiction_), std::move(dependences_)};
  }

 private:
  static constexpr Index dropped = -1;

  /// Very many rows come in batches, each of which leaves no more than a basis behind.
  void add(const Indices& ids) {
    constexpr std::size_t least_batch = 30;
    const std::size_t batch =
        far_outnumber(ids.size(), live_.count()) ? least_batch + live_.count() : ids.size();
    for (std::size_t start = 0; start < ids.size() && contradiction_.empty(); start += batch) {
      rows_.insert(rows_.end(), ids.begin() + start, ids.begin() + std::min(start + batch, ids.size()));
      make_independent();
    }
  }

  void make_independent() {
    constexpr std::size_t few_rows = 20;
    if (rows_.size() > few_rows) drop_repeats();
    for (int pass = 0; pass < passes_ && rows_.size() > 1 && contradiction_.empty(); ++pass)
      if (!replace_suspects(pass)) return;
    is_independent_ &= rows_.size() == 1 || !contradiction_.empty();
  }

  void compact() { rows_.erase(std::remove(rows_.begin(), rows_.end(), dropped), rows_.end()); }

  /// Whether the multipliers prove their rows dependent or contradictory. It records either.
  bool proves_dependence(const Terms& multipliers) {
    const Terms y = on_given_rows(work_, multipliers);
    const DualSlack z = dual_slack(work_, live_, y);
    if (z.least > z.tolerance) contradiction_ = y;
    if (z.greatest < -z.tolerance) contradiction_ = negated(y);
    if (z.vanishes()) dependences_.push_back(y);
    return z.vanishes() || !contradiction_.empty();
  }

  /// Empty and proportional rows can be so many that a solve for each would be too slow.
  void drop_repeats() {
    // Proportional rows share a signature. Any constants will do that make others unlikely to.
    constexpr double decay = 0.999, offset = 1.618;
    std::unordered_map<double, std::pair<Index, double>> seen;
    for (Index& id : rows_) {
      double lead = 0, signature = 0;
      live_.for_each(work_.rows[id], [&](Index j, double value) {
        if (lead == 0) lead = value;
        signature = decay * signature + value / lead * (j + offset);
      });
      const auto [earlier, is_new] = seen.try_emplace(signature, id, lead);
      const auto [twin, twin_lead] = earlier->second;
      if (!contradiction_.empty() || (lead != 0 && is_new)) continue;
      if (proves_dependence(lead == 0 ? Terms{{id, 1}} : Terms{{id, twin_lead}, {twin, -lead}})) id = dropped;
    }
    compact();
  }

  /// Drops or recombines every suspect, and tells whether any was recombined.
  bool replace_suspects(int pass) {
    const ScaledSystem scaled(work_, live_, {rows_, {}});
    Dependence dependence(scaled, point_, least_angle, work_.budget);
    for (;;) {
      const Indices better = better_suspects(scaled, dependence);
      if (better.empty()) break;
      dependence.exclude(better);
    }
    bool recombined = false;
    for (const Index i : dependence.suspects()) {
      rows_[i] = replacement(scaled, dependence, i, pass);
      if (!contradiction_.empty()) return false;
      recombined |= rows_[i] != dropped && rows_[i] != scaled.ids[i];
    }
    compact();
    return recombined;
  }

  bool is_exact(Index id) const { return work_.rows[id].tolerance == 0; }

  /// Of rows that depend on each other, any may be dropped. This picks other suspects where the factor chose
  /// sum(p) = 1, which must stay, or an exact row while a float row would do.
  Indices better_suspects(const ScaledSystem& scaled, const Dependence& dependence) const {
    constexpr double least_share = 1e-6;  // Of a dependence, for a row to count as part of it.
    Indices stand_ins;
    // A row may stand in only if no earlier exchange relies on it.
    Vector is_free = Vector::Ones(scaled.rows());
    is_free[0] = 0;
    for (const Index i : dependence.suspects()) {
      if (dependence.is_excluded(i) || (i != 0 && (!is_exact(rows_[i]) || is_exact(rows_.back())))) continue;
      Vector sizes =
          dependence.complete(Vector::Unit(scaled.rows(), i)).cwiseProduct(dependence.norms()).cwiseAbs();
      const double least = least_share * sizes.maxCoeff();
      sizes[0] = 0;
      sizes[i] = 0;
      Index any = 0, inexact = 0;
      for (Index k = 1; k < scaled.rows(); ++k) {
        if (sizes[k] >= sizes[any]) any = k;
        if (sizes[k] >= sizes[inexact] && !is_exact(rows_[k])) inexact = k;
      }
      const Index choice = sizes[inexact] > least ? inexact : i == 0 && sizes[any] > 0 ? any : 0;
      if (is_free[choice] == 0) continue;
      stand_ins.push_back(choice);
      is_free = (sizes.array() > least_share * least).select(0, is_free);
    }
    return stand_ins;
  }

  /// What takes the place of suspect i: nothing, or the part of it that lies outside the span of the basis.
  Index replacement(const ScaledSystem& scaled, const Dependence& dependence, Index i, int pass) {
    // Shares of the largest term below which a multiplier is taken for rounding, from bold to careful.
    constexpr double rough_share = 1e-9, support_share = 1e-11, refined_share = 1e-14;
    constexpr double relative_noise = 1e-12;
    constexpr int pruning_passes = 3;
    if (i == 0) return 0;
    Vector y = dependence.complete(Vector::Unit(scaled.rows(), i));
    if (proves_dependence(as_simple_fractions(scaled.multipliers(dependence.pruned(y, rough_share)))))
      return dropped;
    y = dependence.pruned(dependence.refine(y), refined_share);
    const Terms multipliers = scaled.multipliers(y);
    if (proves_dependence(multipliers)) return dropped;
    const double noise = relative_noise * y.cwiseProduct(dependence.norms()).lpNorm<1>();
    if (dependence.length_of(scaled.W.row_sum(y)) <= noise) {
      // Doubles cannot tell it from a dependent row. Pruning may have misled the first passes.
      const Vector support =
          pass < pruning_passes ? dependence.pruned(y, support_share) : Vector::Ones(y.size());
      const Terms alone = scaled.multipliers(Vector::Unit(y.size(), i));
      if (proves_dependence(repaired(work_, live_, alone, dependence.basis_in(support)))) return dropped;
    }
    const bool is_final = multipliers.size() == 1 && !work_.rows[rows_[i]].recipe.empty();
    return is_final ? rows_[i] : derive_row(work_, live_, multipliers);
  }

  Workspace& work_;
  const Live& live_;
  const Vector& point_;
  const int passes_;
  Indices rows_;
  bool is_independent_ = true;
  Terms contradiction_;
  std::vector<Terms> dependences_;
};

/// `ids` starts with sum(p) = 1. Conditioning is measured with the columns scaled by `point`.
/// Far from the set it may never improve, so at most `passes` rounds of recombining are tried.
inline Basis find_basis(Workspace& work, const Live& live, const Indices& ids, const Vector& point,
                        int passes) {
  assert(!ids.empty() && ids[0] == 0 && point.size() == live.count());
  return BasisSearch(work, live, point, passes).run(ids);
}

}  // namespace polyakit::detail::exact
