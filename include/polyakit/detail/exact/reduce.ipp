// The bodies of exact/reduce.hpp.
#pragma once

#include <polyakit/detail/exact/conflict.hpp>
#include <polyakit/detail/exact/exact_point.hpp>
#include <polyakit/detail/exact/range.hpp>
#include <polyakit/detail/exact/recentre.hpp>
#include <polyakit/detail/exact/rounding.hpp>
#include <polyakit/detail/exact/space/boundedness.hpp>
#include <polyakit/detail/exact/space/results.hpp>
#include <polyakit/detail/exact/units.hpp>
#include <polyakit/exact/reduce.hpp>

namespace polyakit {

struct Reduction::State {
  detail::exact::Rows rows;
  std::vector<Source> sources;
  Index total;  ///< As in `Workspace`.
  detail::exact::Live live{};
  detail::exact::System system{};
  Vector interior{};                                  ///< Over the live columns.
  std::shared_ptr<const detail::exact::Hull> hull{};  ///< Only in space, as are the next two.
  Vector units{};
  Vector typical{};  ///< The size of each variable on the set.

  detail::exact::Workspace workspace(const Interrupt& interrupt) {
    detail::exact::Workspace work(rows, interrupt);
    work.total = total;
    work.in_simplex = !hull;
    work.units = units;
    return work;
  }
};

POLYAKIT_INLINE Reduction::Reduction(Constraints constraints, const Interrupt& interrupt)
    : state_(std::make_shared<State>(
          State{std::move(constraints.rows_), std::move(constraints.sources_), constraints.total_})) {
  using namespace detail::exact;
  const std::vector<Source>& sources = state_->sources;
  Face start{Live(constraints.size()), {}};
  start.live.remove(constraints.zeros_);
  if (start.live.count() == 0) throw InfeasibleError(describe({}, 0), {{}, start.live.zeros(), {}});
  for (const Source& source : sources)
    start.roles.push_back(source.is_equality() ? Role::equality : Role::inequality);

  require_live_groups(state_->rows, sources, start.live);
  Workspace work = state_->workspace(interrupt);
  work.in_simplex = constraints.in_simplex_;
  if (!work.in_simplex) work.units = guess_units(work, Box(work, start.rows_in(Role::inequality)));
  FacialReduction reduction = reduce_until_decided(work, start);
  if (reduction.outcome == FacialReduction::empty)
    throw explain(work, start, sources, std::move(reduction.y));

  if (work.in_simplex) {
    recentre(work, reduction);
    fill_polytope(work, reduction, sources, polytope);
    find_units(work, reduction, start, sources, polytope);
    polytope.group = std::move(constraints.group_);
    zero_variables = reduction.face.live.zeros();
  } else {
    require_bounded(work, reduction.system, *reduction.hull);
    refine_point(work, reduction);
    fill_polytope_in_space(work, reduction, sources, polytope);
    state_->typical = reduction.point.cwiseAbs();
    for (const Index j : reduction.hull->varying.zeros())
      if (reduction.point[j] == 0) {
        zero_variables.push_back(j);
        state_->typical[j] = work.units[j];
      }
    state_->hull = reduction.hull;
    state_->units = work.units;
  }
  for (const Index id : reduction.face.rows_in(Role::equality))
    if (sources[id].kind == Source::ub) implied_rows.push_back(sources[id].index);
  state_->live = std::move(reduction.face.live);
  state_->system = std::move(reduction.system);
  state_->interior = std::move(reduction.point);
  if (!work.in_simplex) return;

  // A float row that others imply holds only to the sum of their tolerances.
  const Vector p = interior_point() / double(state_->total);
  for (const Index id : reduction.face.rows_in(Role::equality))
    if (Row& row = work.rows[id]; row.tolerance > 0) row.tolerance += std::abs(row.excess(p));
}

POLYAKIT_INLINE Indices Reduction::fixed_variables(const Interrupt& interrupt) const {
  using namespace detail::exact;
  if (state_->hull) return state_->hull->varying.zeros();
  Workspace work = state_->workspace(interrupt);
  const Vector ones = Vector::Ones(size());
  Live varying = state_->live;
  const SparseElimination elimination =
      eliminate(work, state_->system.equalities, varying, TrackedVector(size()), ones);
  varying.remove(elimination.determined(elimination.some_direction(ones, work.budget), work.budget));
  return varying.zeros();
}

POLYAKIT_INLINE Index Reduction::size() const { return static_cast<Index>(state_->live.place.size()); }

POLYAKIT_INLINE Index Reduction::dimension() const {
  return state_->live.count() - static_cast<Index>(state_->system.equalities.size());
}

POLYAKIT_INLINE Vector Reduction::interior_point() const {
  Vector p = Vector::Zero(size());
  p(state_->live.columns) = double(state_->total) * state_->interior;
  return p;
}

POLYAKIT_INLINE std::vector<Rational> Reduction::exact_interior_point(const Interrupt& interrupt) const {
  detail::exact::Workspace work = state_->workspace(interrupt);
  if (state_->hull) return exact_interior_in_space(work, state_->system, state_->interior);
  const detail::exact::Live& live = state_->live;
  std::vector<Rational> p(size()), of_live = exact_interior_of(work, live, state_->system, state_->interior);
  for (Index k = 0; k < live.count(); ++k) p[live.columns[k]] = of_live[k] * work.total;
  return p;
}

POLYAKIT_INLINE bool Reduction::contains(const VectorView& p, double tolerance) const {
  require_size("p", p.size());
  const double total = double(state_->total);
  const bool in_space = bool(state_->hull);
  if (in_space ? !p.allFinite() : !(p.array() >= -tolerance).all()) return false;
  for (const Index j : zero_variables)
    if (!in_space && p[j] > tolerance) return false;
  const Vector sizes = in_space ? Vector(p.cwiseAbs() + state_->typical) : Vector();
  for (std::size_t id = 0; id < state_->sources.size(); ++id) {
    const detail::exact::Row& row = state_->rows[id];
    const double above = row.excess(p) - (total - 1) * row.rhs;
    const double excess = state_->sources[id].is_equality() ? std::abs(above) : above;
    if (excess <= 0) continue;
    const double allowed = in_space ? (tolerance + row.tolerance) * size_at(row, sizes)
                                    : tolerance * row.scale() + total * row.tolerance;
    if (!(excess <= allowed)) return false;
  }
  return true;
}

POLYAKIT_INLINE bool Reduction::contains(const std::vector<Rational>& p, const Interrupt& interrupt) const {
  require_size("p", static_cast<Index>(p.size()));
  Vector sizes = state_->typical;
  for (Index j = 0; j < size(); ++j)
    if (state_->hull)
      sizes[j] += std::min(std::abs(p[j].get_d()), std::numeric_limits<double>::max() / 4 / double(size()));
    else if (state_->live.place[j] < 0 ? p[j] != 0 : p[j] < 0)
      return false;
  detail::exact::Workspace work(state_->rows, interrupt);
  const detail::exact::Live all(size());
  for (std::size_t id = 0; id < state_->sources.size(); ++id) {
    const Rational slack =
        exact_slack(work, work.rows[id], all, p) + (state_->total - 1) * work.rows[id].exact_rhs();
    const double scale = state_->hull ? size_at(work.rows[id], sizes) : double(state_->total);
    const double tolerance = scale * work.rows[id].tolerance;
    if (slack < -tolerance || (state_->sources[id].is_equality() && slack > tolerance)) return false;
  }
  return true;
}

POLYAKIT_INLINE std::pair<double, double> Reduction::range(const VectorView& c,
                                                           const Interrupt& interrupt) const {
  require_size("c", c.size());
  detail::require(c.allFinite(), "c must be finite");
  detail::exact::Workspace work = state_->workspace(interrupt);
  if (state_->hull) return range_in_space(work, state_->system, *state_->hull, state_->interior, c);
  detail::exact::Row row;
  row.values.assign(c.begin(), c.end());
  row.normalise();
  return range_of(work, state_->live, state_->system, state_->interior, row);
}

POLYAKIT_INLINE void Reduction::require_size(const char* name, Index entries) const {
  detail::require(entries == size(), name, " has ", entries, " entries, but there are ", size(),
                  " variables");
}

}  // namespace polyakit
