// Hit-and-run along the columns of a tableau that follows the state, all in logs. With tiny alphas the mass
// lies at the vertices, and a move is a pivot of the simplex method.
#pragma once

#include <polyakit/detail/sample/moves/log_tableau.hpp>
#include <polyakit/detail/sample/moves/slice.hpp>

namespace polyakit::detail::sampling {

class PivotMoves {
 public:
  static constexpr double most_entries = 4e6;
  static bool can_hold(const StandardForm& form) { return PlainForm::entries(form) <= most_entries; }

  explicit PivotMoves(const StandardForm& form)
      : tableau(form), members_(tableau.table.rows() + 1), peaks_(tableau.table.rows()) {}

  /// Moves `tableau.logs`, and writes their values. Returns false if those break the rows: go back then.
  bool sweep(Vector& values, Engine& rng) {
    constexpr double lowest_ceiling = -8;
    tableau.draw_ranks(lowest_ceiling * uniform(rng), rng);
    refactor();
    const Index count = Index(tableau.nonbasic.size());
    for (Index m = 0; m < count; ++m) move(uniform_index(rng, count), rng);
    tableau.lift_ceiling();
    refactor();
    tableau.redraw_gaps(rng);
    values = tableau.logs.unaryExpr([](double log) { return from_log(log); });
    return keeps_rows(values);
  }

  /// Redraws the variables that underflow, given that they do and given the others.
  void sweep_hidden(Engine& rng) {
    tableau.draw_ranks(infinity, rng);
    refactor();
    for (Index place = 0; place < Index(tableau.nonbasic.size()); ++place)
      if (tableau.logs[tableau.nonbasic[place]] <= least_log) move(place, rng, Hidden::stay_hidden);
  }

  bool keeps_rows(const Vector& values) const {
    for (const auto& row : tableau.plain().table.rowwise())
      if (!(std::abs(row.head(values.size()).dot(values) - row[values.size()]) < most_row_error))
        return false;
    return true;
  }

  LogTableau tableau;

 private:
  /// A variable that the move changes. Its logs at the chord's ends, and at the point proposed.
  struct Member {
    Index index, row;  ///< The entering variable has row -1.
    double slope;
    double at_low = 0, at_high = 0, proposed = 0;
  };
  Member* begin() { return members_.data(); }
  Member* end() { return members_.data() + member_count_; }

  void refactor() {
    tableau.refactor();
    growth_ = 0;
    for (Index row = 0; row < peaks_.size(); ++row) peaks_[row] = tableau.logs[tableau.basic[row]];
  }

  /// What the variables that underflow may do.
  enum class Hidden { may_emerge, stay_hidden };

  void move(Index place, Engine& rng, Hidden hidden = Hidden::may_emerge) {
    const Index entering = tableau.nonbasic[place];
    member_count_ = 0;
    members_[member_count_++] = {entering, -1, 1};
    for (Index row = 0; row < tableau.table.rows(); ++row)
      if (const double entry = tableau.table(row, entering); entry != 0)
        members_[member_count_++] = {tableau.basic[row], row, -entry};
    tableau.work +=
        40 + double(tableau.table.rows()) + 0.7 * double(tableau.size()) + 50 * double(member_count_);

    const Member *low = chord_end(1), *high = chord_end(-1);
    if (!high || !draw_on_chord(*low, *high, rng)) return;
    const auto emerges = [&](const Member& m) {
      return tableau.logs[m.index] <= least_log && m.proposed > least_log;
    };
    if (hidden == Hidden::stay_hidden && std::any_of(begin(), end(), emerges)) return;
    const Member& leaving = *std::min_element(begin(), end(), [&](const Member& a, const Member& b) {
      return proposed_rank(a) < proposed_rank(b);
    });
    if (stays_highest(leaving)) commit(place, leaving);
  }

  /// In the row of `member` once `vanishing` has left the basis, the entry of an unmoved column.
  double entry(const Member& member, const Member& vanishing, Index column) const {
    return tableau.entry(member.index, member.slope / vanishing.slope, vanishing.index, column);
  }

  /// The value of `member` at the point of the line where `vanishing` is zero.
  Scaled value_where(const Member& member, const Member& vanishing) {
    if (&member == &vanishing) return {0, 0};
    return tableau.difference(member.index, member.slope / vanishing.slope, vanishing.index);
  }

  /// Of the members whose slope has this sign, the one that reaches zero first.
  const Member* chord_end(double sign) {
    const Member* first = nullptr;
    for (const Member& member : *this)
      if (member.slope * sign > 0 && (!first || value_where(member, *first).mantissa < 0)) first = &member;
    return first;
  }

  /// Slice sampling in the log odds of the place on the chord, in which a pole is an exponential tail.
  bool draw_on_chord(const Member& low, const Member& high, Engine& rng) {
    constexpr double least_pole_fall = 4;  // In logs. A member that falls less makes no long tail.
    constexpr double slice_width = 8;      // In lengths of the longest tail.
    const Vector& alpha = tableau.plain().alpha;
    double flattest_pole = 1;
    for (Member& member : *this) {
      member.at_low = value_where(member, low).log();
      member.at_high = value_where(member, high).log();
      if (std::abs(member.at_low - member.at_high) > least_pole_fall)
        flattest_pole = std::min(flattest_pole, alpha[member.index]);
    }
    const auto log_density = [&](double log_odds) {
      const double to_high = -log_sum(0, -log_odds), to_low = -log_sum(0, log_odds);
      double sum = to_low + to_high;
      for (Member& member : *this) {
        member.proposed = log_sum(member.at_low + to_low, member.at_high + to_high);
        sum += (alpha[member.index] - 1) * member.proposed;
      }
      tableau.work += 30 + 15 * double(member_count_);
      return sum;
    };
    const double now = (tableau.logs[low.index] - low.at_high) - (tableau.logs[high.index] - high.at_low);
    const double level = log_density(now), width = slice_width / flattest_pole, behind = width * uniform(rng);
    return std::isfinite(level) && slice_step(rng, -behind, width - behind,
                                              [&](double t) { return log_density(now + t) - level; }) != 0;
  }

  double proposed_rank(const Member& member) const { return tableau.rank(member.index, member.proposed); }

  /// The move can be undone only if its direction is a column of the new point's tableau too.
  bool stays_highest(const Member& leaving) {
    double lowest = infinity;
    for (const Member& member : *this)
      if (&member != &leaving) lowest = std::min(lowest, proposed_rank(member));
    for (Index j : tableau.nonbasic) {
      if (tableau.rank(j) < lowest) continue;
      tableau.work += 2 * double(member_count_);
      for (const Member& member : *this)
        if (&member != &leaving && tableau.rank(j) > proposed_rank(member) && entry(member, leaving, j) != 0)
          return false;
    }
    return true;
  }

  void commit(Index place, const Member& leaving) {
    for (const Member& member : *this) tableau.logs[member.index] = member.proposed;
    constexpr double harmless_pivot = 30, harmless_fall = 4;  // The second is in logs.
    constexpr Index least_pivots = 20;                        // Between two factorisations.
    const bool pivots = leaving.row >= 0;
    if (pivots) {
      // Rounding errors grow with each pivot, and fast with a small or a large one.
      growth_ += 1 + std::max(std::abs(leaving.slope), 1 / std::abs(leaving.slope)) / harmless_pivot;
      if (growth_ > double(std::max(least_pivots, peaks_.size()))) return refactor();
      tableau.pivot(leaving.row, members_[0].index);
      tableau.nonbasic[place] = leaving.index;
    }
    // A value that has shrunk still carries the rounding error of its peak.
    for (const Member* member = begin() + 1; member != end(); ++member) {
      double& peak = peaks_[member->row];
      peak = std::max(peak, member->proposed);
      if (!pivots && member->proposed > peak - harmless_fall) continue;
      tableau.recompute(member->row);
      peak = tableau.logs[tableau.basic[member->row]];
    }
  }

  std::vector<Member> members_;
  Index member_count_ = 0;
  double growth_ = 0;
  Vector peaks_;
};

}  // namespace polyakit::detail::sampling
