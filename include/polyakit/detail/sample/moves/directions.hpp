// Pools of sparse directions that keep every row. Each pool spans the affine hull.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/moves/elimination.hpp>
#include <polyakit/detail/sample/moves/lane_moves.hpp>
#include <polyakit/detail/sample/moves/swaps.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

struct DirectionPool {
  struct Direction {
    Index begin, end;
    bool is_flat;  ///< Every variable that it moves has alpha 1.
    /// It and the next ones, one for each lane, are equally long and move no variable in common.
    bool leads_bundle = false;
  };
  std::vector<Line::Entry> entries;
  std::vector<Direction> directions;
  bool has_bundles = false;
};

class PoolBuilder {
 public:
  PoolBuilder(const StandardForm& form, const Vector& spread, const Interrupt& interrupt)
      : form_(form),
        interrupt_(interrupt),
        spread_(spread),
        members_(form.members()),
        equalities_(form.A_eq),
        inequalities_(form.A_ub),
        typical_alpha_(std::min(form.alpha.head(form.weights()).maxCoeff(), 1.0) / 2),
        slopes_(Vector::Zero(form.size())) {}

  /// The columns of one simplex tableau whose basis holds the variables with most room, so that tight
  /// slacks are outside it and move one at a time.
  DirectionPool tableau() {
    add_block(members_, Slacks::move_alone);
    return finish();
  }

  /// Small dependent sets of columns of the equalities, from many random blocks. The slacks follow.
  DirectionPool circuits() {
    add_block(members_, Slacks::follow);  // This one spans the hull; random ones need not.
    const double block_freedom = double(3 * form_.equalities() / 2 + 1);
    // A small problem can afford a richer pool.
    constexpr Index least_a_dimension = 4, most_a_dimension = 12, cheap_pool = 4000, most_rounds = 60;
    constexpr double rounding = 1e-9;
    const Index wanted =
        std::clamp(cheap_pool, least_a_dimension * form_.dimension(), most_a_dimension * form_.dimension());
    if (add_swaps(wanted)) return finish();
    for (Index round = 0; round < most_rounds && Index(pool_.directions.size()) < wanted; ++round) {
      std::vector<Indices> block;
      double freedom = 0;
      for (Indices& group : random_groups(block_freedom + 1)) {
        for (Index i : group) freedom += support(i);
        freedom = std::max(freedom - 1, 0.0);
        block.push_back(std::move(group));
        if (freedom < block_freedom - rounding) continue;
        add_block(block, Slacks::follow);
        block.clear();
        freedom = 0;
      }
    }
    return finish();
  }

 private:
  enum class Slacks { move_alone, follow };

  /// Raises `index`, and lowers `leader` in the same stratum as much. A slack has no leader.
  struct Shift {
    Index index, leader;
  };

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (Index i = Index(items.size()); i > 1; --i) std::swap(items[i - 1], items[uniform_index(rng_, i)]);
  }

  /// A variable whose alpha is far below the others' is mostly near zero, and cannot make way for another.
  double support(Index i) const { return std::min(form_.alpha[i] / typical_alpha_, 1.0); }

  /// Cuts each stratum into groups whose support is mostly `size`. Some have less, to link the strata.
  std::vector<Indices> random_groups(double size) {
    std::vector<Indices> groups;
    for (Indices& stratum : members_) {
      shuffle(stratum);
      for (auto first = stratum.begin(); stratum.end() - first > 1;) {
        const bool is_whole = members_.size() == 1 || uniform(rng_) < 0.5;
        const double wanted = is_whole ? size : 2 + double(uniform_index(rng_, Index(size) - 1));
        Indices& group = groups.emplace_back();
        for (double held = 0; held < wanted && first != stratum.end(); held += support(*first++))
          group.push_back(*first);
      }
    }
    shuffle(groups);
    return groups;
  }

  /// Calls `use(row, entry)` on variable i's entries in the equalities, and on request in the other rows.
  template <class Use>
  void for_each_row_of(Index i, bool with_slacks, Use use) const {
    if (i >= form_.weights()) return use(form_.equalities() + i - form_.weights(), 1.0);
    for (SparseColumns::InnerIterator term(equalities_, i); term; ++term) use(term.row(), term.value());
    for (SparseColumns::InnerIterator term(inequalities_, i); with_slacks && term; ++term)
      use(form_.equalities() + term.row(), term.value());
  }

  /// Adds a basis of the moves that keep the sum of each group.
  void add_block(const std::vector<Indices>& groups, Slacks slacks) {
    const bool with_slacks = slacks == Slacks::move_alone;
    std::vector<Shift> shifts;
    for (const Indices& group : groups) {
      const Index leader = *std::max_element(group.begin(), group.end(),
                                             [&](Index a, Index b) { return spread_[a] < spread_[b]; });
      for (Index i : group)
        if (i != leader) shifts.push_back({i, leader});
    }
    for (Index i = form_.weights(); with_slacks && i < form_.size(); ++i) shifts.push_back({i, -1});

    const Index count = Index(shifts.size());
    RowMatrix table = RowMatrix::Zero(with_slacks ? form_.constraints() : form_.equalities(), count);
    Vector room(count);
    for (Index j = 0; j < count; ++j) {
      const auto [i, leader] = shifts[j];
      room[j] = spread_[i];
      for_each_row_of(i, with_slacks, [&](Index k, double entry) { table(k, j) = entry; });
      if (leader >= 0)
        for_each_row_of(leader, with_slacks, [&](Index k, double entry) {
          table(k, j) = cancelling_difference(table(k, j), entry);
        });
    }
    Indices basis(table.rows());
    std::vector<bool> is_basic(count);
    for (Index k = 0; k < table.rows(); ++k) {
      if (table.row(k).cwiseAbs().cwiseProduct(room.transpose()).maxCoeff(&basis[k]) == 0) continue;
      poll(interrupt_);
      pivot_on(table, k, basis[k]);
      is_basic[basis[k]] = true;
    }
    for (Index j = 0; j < count; ++j) {
      if (is_basic[j]) continue;
      if (j % 64 == 0) poll(interrupt_);
      add_shift(shifts[j], 1);
      for (Index k = 0; k < table.rows(); ++k)
        if (table(k, j) != 0) add_shift(shifts[basis[k]], -table(k, j));
      if (!with_slacks) add_slacks();
      end_direction();
    }
  }

  /// Where elimination gave long directions, there may be far shorter ones. If those span the hull, they
  /// replace the pool, and it returns true.
  bool add_swaps(Index wanted) {
    constexpr std::size_t least_long = 12;
    if (form_.weights() > SwapSearch::most_weights || form_.equalities() == 0 ||
        pool_.entries.size() < least_long * pool_.directions.size())
      return false;
    SwapSearch search(form_, spread_, interrupt_);
    const std::vector<Terms> swaps = search.find(wanted);
    const bool spans = search.spans(swaps);
    if (spans) pool_ = {};
    for (const Terms& swap : swaps) {
      for (const auto& [i, slope] : swap) add_slope(i, slope);
      add_slacks();
      end_direction();
    }
    return spans;
  }

  void add_slope(Index i, double slope) {
    if (slopes_[i] == 0) touched_.push_back(i);
    slopes_[i] = cancelling_difference(slopes_[i], -slope);
  }

  void add_shift(Shift shift, double amount) {
    add_slope(shift.index, amount);
    if (shift.leader >= 0) add_slope(shift.leader, -amount);
  }

  void add_slacks() {
    std::sort(touched_.begin(), touched_.end());
    touched_.erase(std::unique(touched_.begin(), touched_.end()), touched_.end());
    const std::size_t moved = touched_.size();
    for (std::size_t m = 0; m < moved; ++m)
      for (SparseColumns::InnerIterator term(inequalities_, touched_[m]); term; ++term)
        add_slope(form_.weights() + term.row(), -term.value() * slopes_[touched_[m]]);
  }

  void end_direction() {
    DirectionPool::Direction direction{Index(pool_.entries.size()), 0, true};
    for (Index i : touched_) {
      const double slope = std::exchange(slopes_[i], 0);
      if (slope == 0) continue;
      pool_.entries.push_back({i, slope, 1 / slope});
      direction.is_flat &= form_.alpha[i] == 1;
    }
    touched_.clear();
    direction.end = Index(pool_.entries.size());
    pool_.directions.push_back(direction);
  }

  /// If enough directions can join the one at `first` to fill the lanes, moves them up behind it.
  bool gather_bundle(std::size_t first, Indices& last_bundle) {
    constexpr std::size_t most_looked_at = 256;
    constexpr Index least_entries = 3;  // Two variables are drawn exactly.
    auto& directions = pool_.directions;
    const Index length = directions[first].end - directions[first].begin;
    if (length < least_entries || length > LaneMoves::most_entries) return false;
    std::size_t chosen[lane_count], count = 0;
    for (std::size_t d = first; d < std::min(first + most_looked_at, directions.size()); ++d) {
      const Line line{pool_.entries.data() + directions[d].begin, pool_.entries.data() + directions[d].end};
      const auto is_free = [&](const Line::Entry& entry) {
        return last_bundle[entry.index] != Index(first) &&
               form_.alpha[entry.index] >= LineMoves::least_sliced_alpha;
      };
      if (line.last - line.first != length || directions[d].is_flat ||
          !std::all_of(line.begin(), line.end(), is_free)) {
        if (d == first) return false;
        continue;
      }
      for (const Line::Entry& entry : line) last_bundle[entry.index] = Index(first);
      chosen[count++] = d;
      if (count < lane_count) continue;
      for (std::size_t k = 0; k < count; ++k) std::swap(directions[first + k], directions[chosen[k]]);
      return true;
    }
    return false;
  }

  /// Shuffles the directions, bundles those that it can, and lays their entries out in that order for the
  /// cache.
  DirectionPool finish() {
    shuffle(pool_.directions);
    DirectionPool ordered;
    Indices last_bundle(form_.size(), -1);  // That each variable was in.
    for (std::size_t d = 0; d < pool_.directions.size();) {
      const bool leads = gather_bundle(d, last_bundle);
      ordered.has_bundles |= pool_.directions[d].leads_bundle = leads;
      d += leads ? lane_count : 1;
    }
    ordered.entries.reserve(pool_.entries.size());
    for (const auto [begin, end, is_flat, leads_bundle] : pool_.directions) {
      const Index start = Index(ordered.entries.size());
      ordered.entries.insert(ordered.entries.end(), pool_.entries.begin() + begin,
                             pool_.entries.begin() + end);
      ordered.directions.push_back({start, start + end - begin, is_flat, leads_bundle});
    }
    return ordered;
  }

  const StandardForm& form_;
  const Interrupt& interrupt_;
  const Vector& spread_;
  std::vector<Indices> members_;
  SparseColumns equalities_, inequalities_;
  double typical_alpha_;
  Engine rng_;  ///< A fixed seed: the pool depends on the problem alone, and is never stored.
  DirectionPool pool_;
  Vector slopes_;
  Indices touched_;
};

}  // namespace polyakit::detail::sampling
