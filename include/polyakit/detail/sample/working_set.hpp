// Of very many inequalities, few cut off much mass. Those are the working set, and keep their slacks. The
// rest become walls, and a chain skips the draws that break one. Any working set is exact.
#pragma once

#include <polyakit/detail/sample/examine.hpp>
#include <polyakit/detail/sample/kernels/axes.hpp>

namespace polyakit::detail::sampling {

/// The slacks that are mere inequalities, and no factors.
inline Indices flat_slacks(const StandardForm& form) {
  return indices_where(form.slacks(), [&](Index s) { return form.alpha[form.weights() + s] == 1; });
}

inline bool needs_working_set(const StandardForm& form) {
  constexpr Index slacks_a_weight = 2;  // Fewer may well all be facets.
  const Index count = Index(flat_slacks(form).size());
  return count > std::max(StandardForm::most_dense_rows, slacks_a_weight * form.weights()) &&
         form.alpha.minCoeff() >= least_alpha_beside_walls;
}

/// Adds to the working set the rows that draws break, until enough draws break none.
class WorkingSetSearch {
 public:
  WorkingSetSearch(const StandardForm& whole, const Interrupt& interrupt)
      : whole_(whole), interrupt_(interrupt), is_working_(whole.slacks(), true) {
    for (Index s : flat_slacks(whole)) is_working_[s] = false;
  }

  Target run() {
    constexpr double wanted_share = 0.6, most_work = 5e9;
    const Index most_slacks = Index(working().size()) + 1000 + 2 * whole_.weights();
    for (;;) {
      StandardForm relaxed = whole_.keeping(working());
      relaxed.factors = whole_.factors;
      relaxed.log_scale = whole_.log_scale;
      Target target = examine(std::move(relaxed), interrupt_);
      const Crossings crossings = cross(scout(target));
      const auto is_outside = crossings.first_place.array() < 1;
      target.share_inside = 1 - is_outside.cast<double>().mean();
      const bool is_enough = target.share_inside >= wanted_share && !is_outside[0];
      if (is_enough || target.form->slacks() >= most_slacks || work_ > most_work)
        return with_walls(std::move(target), crossings.first_place[0]);
      grow(crossings, target.share_inside == 0 ? target.form->slacks() : 0);
    }
  }

 private:
  static constexpr Index point_count = 64;

  /// Places are on the way from the interior point to a draw, as shares of that way.
  struct Crossings {
    Vector first_place;  ///< For each draw, where it leaves the set; 1 if it does not.
    Indices first_row;   ///< That row is a facet.
    Vector of_rows;      ///< For each row, the soonest place.
  };

  Indices working() const {
    return indices_where(whole_.slacks(), [&](Index s) { return bool(is_working_[s]); });
  }

  /// The weights at the centre, and then at rough draws, a column each.
  RowMatrix scout(const Target& target) {
    constexpr int first_sweeps = 16, later_sweeps = 2;
    SharedTables tables(target, interrupt_);
    Axes kernel(tables, 0);
    ChainState state{target.centre->x, {}};
    RowMatrix points(whole_.weights(), point_count);
    for (Index k = 0; k < point_count; ++k) {
      points.col(k) = state.x.head(points.rows());
      poll(interrupt_);
      for (int sweep = 0; sweep < (k == 0 ? first_sweeps : later_sweeps); ++sweep) kernel.sweep(state, rng_);
    }
    work_ += kernel.work;
    return points;
  }

  Crossings cross(const RowMatrix& points) const {
    Crossings found{Vector::Ones(point_count), Indices(point_count), Vector::Ones(whole_.slacks())};
    const RowMatrix ways = points.colwise() - whole_.interior.head(points.rows());
    for (Index s = 0; s < whole_.slacks(); ++s) {
      if (is_working_[s]) continue;
      using Row = Eigen::Array<double, 1, point_count>;
      Row fall = Row::Zero();
      for_each_term(whole_.A_ub, s, [&](Index i, double value) { fall += value * Row::Map(&ways(i, 0)); });
      const double below = whole_.interior[points.rows() + s],
                   above = whole_.upper[points.rows() + s] - below;
      const Row speed = (fall * (1 / below)).max(fall * (-1 / above));
      if (speed.maxCoeff() <= 1) continue;
      found.of_rows[s] = 1 / speed.maxCoeff();
      for (Index k = 0; k < point_count; ++k) {
        if (speed[k] * found.first_place[k] <= 1) continue;
        found.first_place[k] = 1 / speed[k];
        found.first_row[k] = s;
      }
    }
    return found;
  }

  /// Takes the facets that the draws crossed, and then the `more` rows that are crossed soonest.
  void grow(const Crossings& crossings, Index more) {
    constexpr Index least_more = 128;  // While the set is small, facets alone keep it so.
    for (Index k = 0; k < point_count; ++k)
      if (crossings.first_place[k] < 1) is_working_[crossings.first_row[k]] = true;
    if (more < least_more) return;
    const Vector& place = crossings.of_rows;
    Indices crossed = indices_where(place.size(), [&](Index s) { return place[s] < 1; });
    std::stable_sort(crossed.begin(), crossed.end(), [&](Index a, Index b) { return place[a] < place[b]; });
    for (Index k = 0; k < std::min(more, Index(crossed.size())); ++k) is_working_[crossed[k]] = true;
  }

  Target with_walls(Target target, double place_of_centre) const {
    StandardForm form = *target.form;
    Centre& centre = *target.centre;
    if (place_of_centre < 1) centre.x = form.interior + place_of_centre / 2 * (centre.x - form.interior);
    const auto width = whole_.upper.tail(whole_.slacks()), rhs = whole_.rhs.tail(whole_.slacks());
    const Indices rest = indices_where(rhs.size(), [&](Index s) { return !is_working_[s]; });
    const Indices ranges =
        indices_where(rhs.size(), [&](Index s) { return !is_working_[s] && width[s] < infinity; });
    form.walls = Walls(stacked(chosen_rows(whole_.A_ub, rest), -chosen_rows(whole_.A_ub, ranges)),
                       stacked(Vector(rhs(rest)), Vector(width(ranges) - rhs(ranges))), centre.x,
                       centre.projector.spread, centre.projector.move_basis(form, interrupt_));
    target.form = std::make_shared<StandardForm>(std::move(form));
    return target;
  }

  const StandardForm& whole_;
  const Interrupt& interrupt_;
  std::vector<bool> is_working_;
  Engine rng_;  ///< A fixed seed: the set depends on the problem alone, and is never stored.
  double work_ = 0;
};

}  // namespace polyakit::detail::sampling
