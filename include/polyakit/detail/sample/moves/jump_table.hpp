// What jump moves compute once.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/moves/cones.hpp>
#include <polyakit/detail/sample/moves/pivot_moves.hpp>
#include <polyakit/detail/sample/problem/target.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

struct JumpTable {
  static constexpr double most_entries = 4e6;
  static constexpr Index most_rows = 400;

  static bool can_hold(const StandardForm& form) {
    const Index rows = form.codimension();
    return rows <= most_rows && double(rows) * double(form.size()) <= most_entries;
  }

  JumpTable(const Target& target, const Interrupt& interrupt)
      : form(target.form), bounds(list_bounds(*form)) {
    // At the true centre a tiny alpha is all or nothing, which is no scale for the other modes.
    const Centre centre = find_centre(*form, least_ordinary_alpha, interrupt);
    scale = centre.projector.spread;
    for (Index i = 0; i < form->size(); ++i) {
      is_pole.push_back(target.has_modes && form->alpha[i] < greatest_pole_alpha);
      if (is_sparse(i) || (target.has_modes && form->alpha[i] <= greatest_lever_alpha))
        (is_pole[i] ? poles : other_rescaled).push_back(i);
      if (is_sparse(i)) scale[i] = std::min(scale[i], centre.x[i]);
    }
    const RowBasis span(*form, scale, interrupt);
    rows = Matrix::Zero(form->size(), form->codimension());
    for (Index i = 0; i < form->weights(); ++i) rows(i, form->stratum[i]) = span.stratum_part[i];
    rows.rightCols(span.basis.cols()) = span.basis;
    Matrix steady = rows;
    for (const Indices* list : {&poles, &other_rescaled})
      for (Index i : *list) steady.row(i).setZero();
    steady_gram = steady.transpose() * steady;
    rows.array().colwise() /= scale.array();
    columns = rows.transpose();
    unit = rows.rowwise().norm().cwiseInverse();
    stiffness = 1 + centre.x.cwiseQuotient(scale).array().square();
    share_out_moves(target);
    if (target.needs_logs && PivotMoves::can_hold(*form)) cones = find_cones(*form, poles, interrupt);
  }

  Index random_pole(Engine& rng) const {
    const auto found = std::lower_bound(pole_chance_sums_.begin(), pole_chance_sums_.end() - 1, uniform(rng));
    return poles[found - pole_chance_sums_.begin()];
  }

  /// Whether the variable's size ranges so widely that no one scale suits it.
  bool is_sparse(Index i) const {
    constexpr double greatest_sparse_alpha = 0.9;
    return form->alpha[i] < greatest_sparse_alpha;
  }

  std::shared_ptr<const StandardForm> form;
  std::vector<Bound> bounds;
  std::vector<bool> is_pole;
  Indices poles;  ///< The variables that can be "on" or "off". As followers, they are rescaled by their size.
  /// So are the other sparse ones, and those, such as slacks, that may be near zero in one mode only.
  Indices other_rescaled;
  std::vector<Cone> cones;
  Vector scale;
  Matrix rows, columns;  ///< The rows, strata too, orthonormal under `scale`; and their transpose.
  Matrix steady_gram;    ///< The rows' inner products over the variables that are never rescaled.
  Vector unit;           ///< How much of each variable shifts the rows by one standard deviation.
  Vector stiffness;      ///< How strongly each variable resists a relative change; about alpha + 1.
  Vector pole_chance;    ///< That `random_pole` gives each variable.
  Vector move_chance;    ///< Each variable's chance of a move in a sweep that serves another kernel.

 private:
  void share_out_moves(const Target& target) {
    constexpr double most_moves = 32;
    move_chance = pole_chance = Vector::Zero(form->size());
    const double share = 1 / double(poles.size());
    for (Index i : poles) {
      const double size_when_on = scale[i] / std::max(form->alpha[i], least_ordinary_alpha);
      const double squared_shift = std::pow(size_when_on / unit[i], 2);
      move_chance[i] = std::min(1.0, squared_shift + most_moves / 2 * share);
      pole_chance[i] = std::min(1.0, squared_shift + share / 4);
    }
    if (!poles.empty()) pole_chance /= pole_chance.sum();
    double sum = 0;
    for (Index i : poles) pole_chance_sums_.push_back(sum += pole_chance[i]);
    for (Index i : target.levers) move_chance[i] = 1;
    if (move_chance.sum() > most_moves) move_chance *= most_moves / move_chance.sum();
  }

  std::vector<double> pole_chance_sums_;
};

}  // namespace polyakit::detail::sampling
