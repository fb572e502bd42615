// The bodies of exact/reduce.hpp.
#pragma once

#include <polyakit/detail/exact/conflict.hpp>
#include <polyakit/detail/exact/exact_point.hpp>
#include <polyakit/detail/exact/range.hpp>
#include <polyakit/detail/exact/recentre.hpp>
#include <polyakit/detail/exact/rounding.hpp>
#include <polyakit/detail/exact/units.hpp>
#include <polyakit/exact/reduce.hpp>

namespace polyakit {

struct Reduction::State {
  detail::exact::Rows rows;
  std::vector<Source> sources;
  Index total;  ///< As in `Workspace`.
  detail::exact::Live live{};
  detail::exact::System system{};
  Vector interior{};  ///< Over the live columns.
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
  Workspace work(state_->rows, interrupt);
  work.total = state_->total;
  FacialReduction reduction = reduce_until_decided(work, start);
  if (reduction.outcome == FacialReduction::empty)
    throw explain(work, start, sources, std::move(reduction.y));
  recentre(work, reduction);

  fill_polytope(work, reduction, sources, polytope);
  find_units(work, reduction, start, sources, polytope);
  polytope.group = std::move(constraints.group_);
  for (const Index id : reduction.face.rows_in(Role::equality))
    if (sources[id].kind == Source::ub) implied_rows.push_back(sources[id].index);
  zero_variables = reduction.face.live.zeros();
  state_->live = std::move(reduction.face.live);
  state_->system = std::move(reduction.system);
  state_->interior = std::move(reduction.point);

  // A float row that others imply holds only to the sum of their tolerances.
  const Vector p = interior_point() / double(state_->total);
  for (const Index id : reduction.face.rows_in(Role::equality))
    if (Row& row = work.rows[id]; row.tolerance > 0) row.tolerance += std::abs(row.excess(p));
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
  auto& [rows, sources, total, live, system, interior] = *state_;
  detail::exact::Workspace work(rows, interrupt);
  std::vector<Rational> p(size()), of_live = exact_interior_of(work, live, system, interior);
  for (Index k = 0; k < live.count(); ++k) p[live.columns[k]] = of_live[k] * total;
  return p;
}

POLYAKIT_INLINE bool Reduction::contains(const VectorView& p, double tolerance) const {
  require_size("p", p.size());
  const double total = double(state_->total);
  if (!(p.array() >= -tolerance).all()) return false;
  for (const Index j : zero_variables)
    if (p[j] > tolerance) return false;
  for (std::size_t id = 0; id < state_->sources.size(); ++id) {
    const detail::exact::Row& row = state_->rows[id];
    const double above = row.excess(p) - (total - 1) * row.rhs;
    const double excess = state_->sources[id].is_equality() ? std::abs(above) : above;
    if (!(excess <= 0 || excess <= tolerance * row.scale() + total * row.tolerance)) return false;
  }
  return true;
}

POLYAKIT_INLINE bool Reduction::contains(const std::vector<Rational>& p, const Interrupt& interrupt) const {
  require_size("p", static_cast<Index>(p.size()));
  for (Index j = 0; j < size(); ++j)
    if (state_->live.place[j] < 0 ? p[j] != 0 : p[j] < 0) return false;
  detail::exact::Workspace work(state_->rows, interrupt);
  const detail::exact::Live all(size());
  for (std::size_t id = 0; id < state_->sources.size(); ++id) {
    const Rational slack =
        exact_slack(work, work.rows[id], all, p) + (state_->total - 1) * work.rows[id].exact_rhs();
    const double tolerance = double(state_->total) * work.rows[id].tolerance;
    if (slack < -tolerance || (state_->sources[id].is_equality() && slack > tolerance)) return false;
  }
  return true;
}

POLYAKIT_INLINE std::pair<double, double> Reduction::range(const VectorView& c,
                                                           const Interrupt& interrupt) const {
  require_size("c", c.size());
  detail::require(c.allFinite(), "c must be finite");
  detail::exact::Row row;
  row.values.assign(c.begin(), c.end());
  row.normalise();
  detail::exact::Workspace work(state_->rows, interrupt);
  work.total = state_->total;
  return range_of(work, state_->live, state_->system, state_->interior, row);
}

POLYAKIT_INLINE void Reduction::require_size(const char* name, Index entries) const {
  detail::require(entries == size(), name, " has ", entries, " entries, but there are ", size(),
                  " variables");
}

}  // namespace polyakit
