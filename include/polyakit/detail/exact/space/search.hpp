// Looks in floating point for an interior point of a set in space, or for multipliers that show why there is
// none.
#pragma once

#include <polyakit/detail/exact/guess/interior_search.hpp>
#include <polyakit/detail/exact/space/free_barrier.hpp>
#include <polyakit/detail/exact/space/proofs.hpp>

namespace polyakit::detail::exact {

/// Of very many inequalities in few variables, those that a search works with. It grows as the others are
/// missed.
class WorkingSet {
 public:
  /// Starts with the bounds, and an even sample of the other rows.
  WorkingSet(const Workspace& work, const Indices& inequalities, Index variables) {
    constexpr Index rows_per_variable = 10, least_rows = 200;
    const std::size_t stride =
        std::max<std::size_t>(1, inequalities.size() / (least_rows + rows_per_variable * variables));
    for (std::size_t k = 0; k < inequalities.size(); ++k)
      (k % stride == 0 || work.rows[inequalities[k]].values.size() == 1 ? rows : others_)
          .push_back(inequalities[k]);
  }

  Indices rows;

  /// Takes in the rows whose `score` is below `least`, the lowest first, until the set has doubled.
  /// Returns whether there were any.
  template <class Score>
  bool grow(Score score, double least) {
    std::vector<std::pair<double, Index>> missed;
    Indices rest;
    for (const Index id : others_)
      if (const double value = score(id); value < least)
        missed.emplace_back(value, id);
      else
        rest.push_back(id);
    const std::size_t taken = std::min(missed.size(), rows.size() + 1);
    std::partial_sort(missed.begin(), missed.begin() + taken, missed.end());
    for (std::size_t k = 0; k < missed.size(); ++k) (k < taken ? rows : rest).push_back(missed[k].second);
    others_ = std::move(rest);
    return taken > 0;
  }

 private:
  Indices others_;
};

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
    const Box box(work, system.inequalities);
    const Vector margin = work.units.cwiseMin((box.high - box.low) / 2);
    start_ = Vector::Zero(margin.size()).cwiseMax(box.low + margin).cwiseMin(box.high - margin);
    for (const Index j : hull.varying.zeros()) start_[j] = hull.values[j].value();
  }

  SearchResult run() {
    if (system_.inequalities.empty()) return try_point(start_, Solution::tracked);
    do {
      has_grown_ = false;
      const ScaledSystem scaled = hull_.scaled(work_, working_.rows);
      if (SearchResult result = follow<double>(scaled)) return result;
      if (has_grown_) continue;
      if (SearchResult result = follow<DoubleDouble>(scaled)) return result;
    } while (has_grown_);
    return {};
  }

 private:
  using Solution = SparseElimination::Solution;
  using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

  template <class Real>
  SearchResult follow(const ScaledSystem& scaled) {
    constexpr bool is_last = !std::is_same_v<Real, double>;
    constexpr int most_iterations = 300, most_stalls = is_last ? 20 : 8, most_points = 3;
    constexpr double progress = 0.9, promising = 0.1, least_gap = 1e-40, retry_gap = 1e-3, converged = 1e-14;
    const Indices& columns = hull_.varying.columns;
    FreeBarrier<Real> path(scaled, work_.units(columns), start_(columns), work_.budget);
    const bool starts_inside = path.start_deepening() > 0;
    Mask last, tried;
    double best_gap = infinity, tried_gap = infinity;
    for (int iteration = 0, stalls = 0, points = 0; iteration < most_iterations && stalls < most_stalls;
         ++iteration) {
      if ((iteration == 0 ? starts_inside : path.depth() > promising * path.gap()) && points++ < most_points)
        for (const Vector& x : {path.centre(), path.point()}) {
          if (SearchResult result = try_point(whole(x), Solution::tracked); result || has_grown_)
            return result;
        }
      const Vector slacks = path.slacks(), before = path.multipliers().tail(slacks.size());
      if (!path.step()) break;
      const double gap = path.gap();
      const Vector y = path.multipliers();
      // Near the optimum, the tight rows are those whose slacks shrink faster than their multipliers.
      const Mask tight =
          path.slacks().array() / slacks.array() < y.tail(slacks.size()).array() / before.array();
      const auto is_same = [&](const Mask& other) { return other.size() > 0 && (other == tight).all(); };
      const bool is_over = !(path.drift() < gap && gap > least_gap + converged * std::abs(path.depth()));
      if ((is_same(last) || is_over) && (!is_same(tried) || gap < retry_gap * tried_gap)) {
        if (SearchResult result = try_multipliers(scaled, y, tight)) return result;
        tried = tight;
        tried_gap = gap;
      }
      if (is_over) break;
      last = tight;
      stalls = gap < progress * best_gap ? 0 : stalls + 1;
      best_gap = std::min(best_gap, gap);
    }
    return path.depth() > 0 ? try_point(whole(path.point()), Solution::tracked) : SearchResult{};
  }

  Vector whole(const Vector& varying) const {
    Vector x = start_;
    x(hull_.varying.columns) = varying;
    return x;
  }

  SearchResult try_point(const Vector& x, Solution kind) {
    // A row outside the working set may be this much nearer than the nearest in it.
    constexpr double nearer = 0.5;
    const auto distance = [&](Index id) {
      double length = 0;
      hull_.varying.for_each(work_.rows[id], [&](Index k, double value) {
        length += std::abs(value) * work_.units[hull_.varying.columns[k]];
      });
      work_.budget.spend(4.0 * work_.rows[id].values.size());
      return -work_.rows[id].excess(x) / length;
    };
    double nearest = infinity;
    for (const Index id : working_.rows) nearest = std::min(nearest, distance(id));
    has_grown_ = nearest > 0 && working_.grow(distance, nearer * nearest);
    if (has_grown_) return {};
    std::optional<Vector> point = interior_near(work_, system_, x, kind);
    return point ? SearchResult::interior(std::move(*point)) : SearchResult{};
  }

  SearchResult try_multipliers(const ScaledSystem& scaled, const Vector& y, const Mask& tight) {
    Terms guess;
    if (!tight.any() || !y.cwiseProduct(scaled.factors).allFinite()) return {};
    for (Index i = 0; i < scaled.rows(); ++i)
      if (i < scaled.equalities || tight[i - scaled.equalities])
        guess.push_back({scaled.ids[i], y[i] * scaled.factors[i]});
    Certificate found = certificate_near(work_, face_, hull_, std::move(guess));
    return SearchResult::proof(std::move(found));
  }

  Workspace& work_;
  const Face& face_;
  const Hull& hull_;
  const System& system_;
  WorkingSet working_;
  Vector start_;
  bool has_grown_ = false;
};

}  // namespace polyakit::detail::exact
