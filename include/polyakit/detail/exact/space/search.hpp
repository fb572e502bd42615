// Looks in floating point for an interior point of a set in space, or for multipliers that show why there is
// none.
#pragma once

#include <polyakit/detail/exact/guess/interior_search.hpp>
#include <polyakit/detail/exact/guess/working_set.hpp>
#include <polyakit/detail/exact/space/free_barrier.hpp>
#include <polyakit/detail/exact/space/proofs.hpp>

namespace polyakit::detail::exact {

/// Maximises the depth of a point, as `InteriorSearch` does in a simplex: in doubles, and then in twice their
/// digits. The normal equations square the ratio of a set's widths, which in a network can be 1e10.
class SpaceSearch {
 public:
  SpaceSearch(Workspace& work, const Face& face, const Hull& hull, const System& system)
      : work_(work),
        face_(face),
        hull_(hull),
        system_(system),
        working_(work, system.inequalities, hull.varying.count()) {
    start_in(work.units);
  }

  /// Shrinks the units to suit the least right-hand side, and leaves out the rows that are then far away.
  /// Bounds that stand for infinity draw a search to where it loses the set's small widths. Returns whether
  /// that changes enough to try again.
  bool zoom_in() {
    constexpr double far = 1e6;
    const Vector origin = Vector::Zero(units_.size());
    double nearest = infinity;
    for (const Indices* ids : {&hull_.independent, &system_.inequalities})
      for (const Index id : *ids)
        if (const double away = std::abs(distance(id, origin)); away > 0) nearest = std::min(nearest, away);
    if (!(nearest < 1 / far)) return false;
    start_in(nearest * units_);
    working_.leave_out([&](Index id) { return distance(id, start_) > far; });
    return !working_.rows.empty();
  }

  SearchResult run() {
    if (system_.inequalities.empty()) return try_point(start_);
    do {
      has_grown_ = false;
      last_sound_.reset();
      const ScaledSystem scaled = hull_.scaled(work_, working_.rows);
      if (SearchResult result = follow<double>(scaled)) return result;
      if (has_grown_) continue;
      if (SearchResult result = follow<DoubleDouble>(scaled)) return result;
    } while (has_grown_);
    return {};
  }

 private:
  using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

  /// Starts as near to 0 as the bounds allow.
  void start_in(Vector units) {
    units_ = std::move(units);
    const Box box(work_, system_.inequalities);
    const Vector margin = units_.cwiseMin((box.high - box.low) / 2);
    start_ = Vector::Zero(margin.size()).cwiseMax(box.low + margin).cwiseMin(box.high - margin);
    for (const Index j : hull_.varying.zeros()) start_[j] = hull_.values[j].value();
  }

  /// The slack of a row at x, in units.
  double distance(Index id, const Vector& x) const {
    double length = 0;
    hull_.varying.for_each(work_.rows[id], [&](Index k, double value) {
      length += std::abs(value) * units_[hull_.varying.columns[k]];
    });
    work_.budget.spend(4.0 * work_.rows[id].values.size());
    return -work_.rows[id].excess(x) / length;
  }

  template <class Real>
  SearchResult follow(const ScaledSystem& scaled) {
    constexpr bool in_doubles = std::is_same_v<Real, double>;
    constexpr int most_iterations = 300, most_stalls = in_doubles ? 8 : 20, most_points = 3;
    constexpr double progress = 0.9, retry_progress = 1e-3;      // Factors by which the gap falls.
    constexpr double promising_depth = 0.1, sound_drift = 1e-5;  // In units of the gap.
    constexpr double absolute_gap = 1e-40, relative_gap = 1e-14;
    const Indices& columns = hull_.varying.columns;
    FreeBarrier<Real> path(scaled, units_(columns), start_(columns), work_.budget);
    bool is_promising = false;
    if (last_sound_)
      path.resume_deepening(*last_sound_);
    else
      is_promising = path.start_deepening() > 0;
    Mask last, tried;
    double best_gap = infinity, tried_gap = infinity;
    for (int iteration = 0, stalls = 0, points = 0; iteration < most_iterations && stalls < most_stalls;
         ++iteration) {
      if (is_promising && points++ < most_points)
        for (const Vector& x : {path.centre(), path.point()}) {
          if (SearchResult result = try_point(whole(x)); result || has_grown_) return result;
        }
      const Vector slacks = path.slacks(), before = path.multipliers().tail(slacks.size());
      if (!path.step()) break;
      const double gap = path.gap(), drift = path.drift();
      is_promising = path.depth() > promising_depth * gap;
      if constexpr (in_doubles)
        if (drift < sound_drift * gap && stalls == 0 && gap > relative_gap) last_sound_ = path.state();
      const Vector y = path.multipliers();
      // Near the optimum, the tight rows are those whose slacks shrink faster than their multipliers.
      const Mask tight =
          path.slacks().array() / slacks.array() < y.tail(slacks.size()).array() / before.array();
      const auto is_same = [&](const Mask& other) { return other.size() > 0 && (other == tight).all(); };
      const bool is_over = !(drift < gap && gap > absolute_gap + relative_gap * std::abs(path.depth()));
      const bool is_settled = is_same(last) || (is_over && (!in_doubles || drift < gap));
      if (is_settled && (!is_same(tried) || gap < retry_progress * tried_gap)) {
        if (SearchResult result = try_multipliers(scaled, y, tight)) return result;
        tried = tight;
        tried_gap = gap;
      }
      if (is_over) break;
      last = tight;
      stalls = gap < progress * best_gap ? 0 : stalls + 1;
      best_gap = std::min(best_gap, gap);
    }
    return !in_doubles && path.depth() > 0 ? try_point(whole(path.point())) : SearchResult{};
  }

  Vector whole(const Vector& varying) const {
    Vector x = start_;
    x(hull_.varying.columns) = varying;
    return x;
  }

  SearchResult try_point(const Vector& x) {
    // A row outside the working set may be this much nearer than the nearest in it.
    constexpr double nearer = 0.5;
    const auto at_x = [&](Index id) { return distance(id, x); };
    double nearest = infinity;
    for (const Index id : working_.rows) nearest = std::min(nearest, at_x(id));
    has_grown_ = nearest > 0 && working_.grow(at_x, nearer * nearest);
    if (has_grown_) return {};
    std::optional<Vector> point = interior_near(work_, hull_, system_, x);
    return point ? SearchResult::interior(std::move(*point)) : SearchResult{};
  }

  SearchResult try_multipliers(const ScaledSystem& scaled, const Vector& y, const Mask& tight) {
    Terms guess;
    if (!tight.any() || !y.cwiseProduct(scaled.factors).allFinite()) return {};
    for (Index i = 0; i < scaled.rows(); ++i)
      if (i < scaled.equalities || tight[i - scaled.equalities])
        guess.push_back({scaled.ids[i], y[i] * scaled.factors[i]});
    return SearchResult::proof(certificate_near(work_, face_, hull_, std::move(guess)));
  }

  Workspace& work_;
  const Face& face_;
  const Hull& hull_;
  const System& system_;
  WorkingSet working_;
  Vector units_, start_;
  std::optional<BarrierPoint<double>> last_sound_;  ///< The last iterate that rounding had not spoilt.
  bool has_grown_ = false;
};

inline SearchResult find_interior_in_space(Workspace& work, const Face& face, const Hull& hull,
                                           const System& system) {
  SpaceSearch search(work, face, hull, system);
  SearchResult result = search.run();
  return result || !search.zoom_in() ? result : search.run();
}

}  // namespace polyakit::detail::exact
