// The exact reduction: floating point guesses, and a certificate decides.
#pragma once

#include <memory>

#include <polyakit/exact/conflict.hpp>
#include <polyakit/exact/hand_over.hpp>
#include <polyakit/exact/queries.hpp>

namespace polyakit {

/// The set of probability vectors that satisfy some constraints. Its methods may run on several threads.
class Reduction {
 public:
  /// Throws InfeasibleError if the set is empty.
  explicit Reduction(Constraints constraints, const Interrupt& interrupt = {})
      : rows_(std::make_shared<detail::Rows>(std::move(constraints.rows_))),
        sources_(std::move(constraints.sources_)) {
    detail::Face start{detail::Live(constraints.size()), {}};
    start.live.remove(constraints.zeros_);
    if (start.live.count() == 0) throw InfeasibleError(detail::describe({}, 0), {{}, start.live.zeros(), {}});
    for (const Source& source : sources_)
      start.roles.push_back(source.kind == Source::eq ? detail::Role::equality : detail::Role::inequality);

    detail::Job job(*rows_, interrupt);
    detail::Descent descent = detail::settle(job, start);
    if (descent.outcome == detail::Descent::empty)
      throw detail::explain(job, start, sources_, std::move(descent.y));
    detail::polish(job, descent);

    detail::hand_over(job, descent, sources_, polytope);
    for (const Index id : descent.face.rows_in(detail::Role::equality))
      if (sources_[id].kind == Source::ub) implied_rows.push_back(sources_[id].index);
    zero_variables = descent.face.live.zeros();
    live_ = std::move(descent.face.live);
    system_ = std::move(descent.system);
    interior_ = std::move(descent.point);

    // A float row that others imply holds only to the sum of their tolerances.
    const Vector p = interior_point();
    for (const Index id : descent.face.rows_in(detail::Role::equality))
      if (detail::Row& row = job.rows[id]; row.tolerance > 0) row.tolerance += std::abs(row.excess(p));
  }

  Polytope polytope;       ///< The set in doubles, for the sampler. The methods below do not need it.
  Indices implied_rows;    ///< The rows of A_ub that hold with equality on the whole set.
  Indices zero_variables;  ///< The variables that are zero on the whole set.

  Index size() const { return static_cast<Index>(live_.place.size()); }
  Index dimension() const { return live_.count() - static_cast<Index>(system_.equalities.size()); }

  /// A point of the set at which every variable and every slack is positive that can be.
  Vector interior_point() const {
    Vector p = Vector::Zero(size());
    for (Index k = 0; k < live_.count(); ++k) p[live_.columns[k]] = interior_[k];
    return p;
  }

  /// The same in rationals, which satisfy the exact rows exactly.
  std::vector<Rational> exact_interior_point(const Interrupt& interrupt = {}) const {
    detail::Job job(*rows_, interrupt);
    std::vector<Rational> p(size()), live = detail::exact_interior_of(job, live_, system_, interior_);
    for (Index k = 0; k < live_.count(); ++k) p[live_.columns[k]] = std::move(live[k]);
    return p;
  }

  /// Whether p violates no constraint by more than `tolerance` times the row's scale, beyond the float rule.
  bool contains(const VectorView& p, double tolerance = 1e-10) const {
    require_size("p", p.size());
    if (!(p.array() >= -tolerance).all()) return false;
    for (const Index j : zero_variables)
      if (p[j] > tolerance) return false;
    for (std::size_t id = 0; id < sources_.size(); ++id) {
      const detail::Row& row = (*rows_)[id];
      const double excess = sources_[id].kind == Source::eq ? std::abs(row.excess(p)) : row.excess(p);
      if (!(excess <= 0 || excess <= tolerance * row.scale() + row.tolerance)) return false;
    }
    return true;
  }

  /// Whether p satisfies the exact rows exactly, and the others by the float rule.
  bool contains(const std::vector<Rational>& p, const Interrupt& interrupt = {}) const {
    require_size("p", static_cast<Index>(p.size()));
    for (Index j = 0; j < size(); ++j)
      if (live_.place[j] < 0 ? p[j] != 0 : p[j] < 0) return false;
    detail::Job job(*rows_, interrupt);
    const detail::Live all(size());
    for (std::size_t id = 0; id < sources_.size(); ++id) {
      const Rational slack = detail::exact_slack(job, job.rows[id], all, p);
      if (slack < -job.rows[id].tolerance ||
          (sources_[id].kind == Source::eq && slack > job.rows[id].tolerance))
        return false;
    }
    return true;
  }

  /// The least and greatest `c p` on the set.
  std::pair<double, double> range(const VectorView& c, const Interrupt& interrupt = {}) const {
    require_size("c", c.size());
    detail::require(c.allFinite(), "c must be finite");
    detail::Row row;
    row.values.assign(c.begin(), c.end());
    row.normalise();
    detail::Job job(*rows_, interrupt);
    return detail::range_of(job, live_, system_, interior_, row);
  }

 private:
  void require_size(const char* name, Index entries) const {
    detail::require(entries == size(), name, " has ", entries, " entries, but there are ", size(),
                    " variables");
  }

  std::shared_ptr<detail::Rows> rows_;
  std::vector<Source> sources_;
  detail::Live live_;
  detail::System system_;
  Vector interior_;
};

/// Finds the dimension of the set, its implied equalities and zero variables, and an interior point.
/// Throws InfeasibleError if it is empty. Move the constraints in to save a copy.
inline Reduction reduce(Constraints constraints, const Interrupt& interrupt = {}) {
  return Reduction(std::move(constraints), interrupt);
}

}  // namespace polyakit
