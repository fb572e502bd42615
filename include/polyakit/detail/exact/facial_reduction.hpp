// Facial reduction: passes to ever smaller faces of the set, until one has an interior point or is empty.
#pragma once

#include <polyakit/detail/exact/equalities.hpp>
#include <polyakit/detail/exact/guess/interior_search.hpp>
#include <polyakit/detail/exact/prove/simplex.hpp>
#include <polyakit/detail/exact/recondition.hpp>
#include <polyakit/detail/exact/space/scan.hpp>
#include <polyakit/detail/exact/space/search.hpp>

namespace polyakit::detail::exact {

struct FacialReduction {
  enum Outcome { interior, empty, undecided };

  Face face;  ///< The last one.
  Outcome outcome = undecided;
  System system{};  ///< The face's rows, if it has an interior point.
  Vector point{};
  bool is_vertex = false;  ///< Whether the point came from the simplex method, and may be far from central.
  /// If empty, the proof. If undecided, multipliers of the rows whose tolerances are in the way.
  Terms y{};
  std::vector<Certificate> steps{};    ///< The proofs that led from the first face to `face`.
  std::shared_ptr<const Hull> hull{};  ///< In space, that of the last face.

  /// Passes to the smaller face that the certificate proves.
  void take_step(Certificate certificate) {
    for (const Index id : certificate.rows) face.roles[id] = Role::equality;
    face.live.remove(certificate.zeros);
    steps.push_back(std::move(certificate));
  }
};

inline FacialReduction reduce_faces(Workspace& work, Face start);

/// Tries each row alone as a certificate, and lists the inequalities that cut anything off.
inline Certificate scan_rows(Workspace& work, FacialReduction& reduction) {
  const Face& face = reduction.face;
  System& system = reduction.system;
  // Many rows may list the same zeros. The next round takes up the rest.
  constexpr std::size_t most_repeats = 4;
  Certificate all;
  system.inequalities.clear();
  for (Index id = 1; id < static_cast<Index>(face.roles.size()); ++id) {
    if (face.roles[id] == Role::absent) continue;
    const Row& row = work.rows[id];
    const CoefficientRange range = coefficient_range(row, face.live);
    work.budget.spend(4.0 * row.values.size() + 20);
    const double least = range.least - row.rhs, greatest = range.greatest - row.rhs;
    const bool is_equality = face.roles[id] == Role::equality;
    if (!is_equality && (greatest > 0 || (greatest == 0 && !row.rationals.empty())))
      system.inequalities.push_back(id);
    for (const int sign : {1, -1}) {
      if ((sign > 0 ? least : -greatest) < -row.tolerance || (sign < 0 && !is_equality)) continue;
      Certificate one = verify(work, face, {{id, sign}});
      if (one.kind == Certificate::empty) return one;
      if (!one) continue;
      all.kind = Certificate::tight;
      all.y.push_back({id, sign});
      all.rows.insert(all.rows.end(), one.rows.begin(), one.rows.end());
      all.zeros.insert(all.zeros.end(), one.zeros.begin(), one.zeros.end());
      break;
    }
    if (all.zeros.size() > most_repeats * work.slots.size()) break;
  }
  return all;
}

/// A certificate that mixes float and exact rows could call an exact row tight that is merely thin. So its
/// exact rows are reduced alone first, and what they prove goes before it. If they leave only a sliver, it is
/// withdrawn, and the simplex method decides, which never adds one proof to another.
inline Certificate guard_exact_rows(Workspace& work, const Face& face, Certificate certificate) {
  const auto is_exact = [&](const Term& term) { return work.rows[term.index].tolerance == 0; };
  if (std::none_of(certificate.y.begin(), certificate.y.end(), is_exact)) return certificate;
  Face exact = face;
  for (Index id = 0; id < static_cast<Index>(face.roles.size()); ++id)
    if (work.rows[id].tolerance > 0 || (id > 0 && !find_term(certificate.y, id)))
      exact.roles[id] = Role::absent;
  FacialReduction alone = reduce_faces(work, std::move(exact));
  if (!alone.steps.empty()) return std::move(alone.steps[0]);
  if (alone.outcome == FacialReduction::empty) return verify(work, face, alone.y);
  const bool is_sliver =
      alone.is_vertex ||
      standard_point(ScaledSystem(work, face.live, alone.system), alone.point).minCoeff() < sliver_width;
  return is_sliver ? Certificate{} : certificate;
}

/// Finds the deepest point by the exact simplex method, or else verifies its multipliers.
inline SearchResult search_exactly(Workspace& work, FacialReduction& reduction) {
  const Face& face = reduction.face;
  const System& system = reduction.system;
  Simplex simplex(work, face.live, system);
  const bool is_deep = simplex.deepest(Margin::beyond_tolerances) > 0;
  if (Certificate certificate = verify(work, face, simplex.multipliers()); certificate || !is_deep)
    return SearchResult::proof(std::move(certificate));
  // The dimension needs independent equalities, which floating point has not proved here.
  Indices ids = system.equalities;
  sort_by_length(work, ids);
  require(basic_columns(work, ExactColumns(work, ids), face.live.columns).size() == ids.size(),
          too_dependent);
  const std::vector<Rational> p = simplex.point();
  Vector point(face.live.count());
  std::transform(p.begin(), p.end(), point.begin(), nearest);
  reduction.is_vertex = true;
  return SearchResult::interior(std::move(point));
}

/// Tries floating point first, and the exact simplex method if that proves nothing.
inline SearchResult search_face(Workspace& work, FacialReduction& reduction) {
  const Face& face = reduction.face;
  System& system = reduction.system;
  system.equalities = face.rows_in(Role::equality);
  for (Indices* ids : {&system.equalities, &system.inequalities})
    for (Index& id : *ids) id = without_offset(work, face.live, id);
  Basis basis = find_basis(work, face.live, system.equalities, Vector::Ones(face.live.count()),
                           most_recombining_passes);
  require(basis.is_independent, too_dependent);
  if (!basis.contradiction.empty()) return SearchResult::proof(verify(work, face, basis.contradiction));
  system.equalities = basis.rows;
  system.dependences = std::move(basis.dependences);

  SearchResult result = find_interior(work, face, system);
  constexpr int most_retries = 2;
  for (int retry = 0; retry < most_retries && !result; ++retry) {
    if (!recondition(work, face.live, system, result.point)) break;
    result = find_interior(work, face, system);
  }
  if (result.certificate.kind == Certificate::tight && result.certificate.has_float_rows)
    result.certificate = guard_exact_rows(work, face, std::move(result.certificate));
  return result ? result : search_exactly(work, reduction);
}

/// One round in a simplex. Scans follow a chain of zeros one link at a time; a search takes it whole.
inline SearchResult round_in_simplex(Workspace& work, FacialReduction& reduction, int round) {
  constexpr int search_period = 8;
  SearchResult result = SearchResult::proof(scan_rows(work, reduction));
  if (!result || (round % search_period == 0 && !result.certificate.zeros.empty()))
    if (SearchResult found = search_face(work, reduction); !result || found.certificate)
      result = std::move(found);
  return result;
}

/// One round in space, by the same steps: single rows, the equalities, floating point, and the simplex
/// method.
inline SearchResult round_in_space(Workspace& work, FacialReduction& reduction, int round) {
  const Face& face = reduction.face;
  System& system = reduction.system;
  if (Certificate bounds = round == 1 ? scan_bounds(work, face) : Certificate{})
    return SearchResult::proof(std::move(bounds));
  reduction.hull = std::make_shared<const Hull>(work, face.rows_in(Role::equality));
  const Hull& hull = *reduction.hull;
  if (!hull.contradiction.empty())
    return SearchResult::proof(verify_as(Certificate::empty, work, face, hull.contradiction));
  system.equalities = hull.basis;
  // A constant row that is tight leaves the hull as it is, so it needs no round of its own.
  if (Certificate constant = scan_constant_rows(work, face, hull, system.inequalities);
      constant.kind == Certificate::tight)
    reduction.take_step(std::move(constant));
  else if (!constant.y.empty())
    return SearchResult::proof(std::move(constant));
  if (SearchResult result = find_interior_in_space(work, face, hull, system)) return result;

  const auto rows = static_cast<Index>(system.equalities.size() + system.inequalities.size());
  if (std::min(hull.varying.count(), rows) > work.simplex_limit) return {};
  Simplex simplex(work, face.live, system);
  const bool is_deep = simplex.deepest(Margin::any) > 0;
  Terms guess = simplex.multipliers();
  sort_terms(guess);
  if (Certificate certificate = certificate_near(work, face, hull, guess))
    return SearchResult::proof(std::move(certificate));
  if (!is_deep) return SearchResult::proof({Certificate::nothing, std::move(guess), {}, {}});
  const std::vector<Rational> x = simplex.point();
  reduction.is_vertex = true;
  return SearchResult::interior(
      Vector::NullaryExpr(face.live.count(), [&](Index j) { return nearest(x[j]); }));
}

/// Turns y, which proves the last face empty, into a proof for the first, by adding enough of each step's.
inline FacialReduction::Outcome lift(Workspace& work, FacialReduction& reduction) {
  Face& face = reduction.face;
  Terms& y = reduction.y;
  std::vector<Certificate>& steps = reduction.steps;
  for (; !steps.empty(); steps.pop_back()) {
    const Certificate& step = steps.back();
    for (const Index id : step.rows) face.roles[id] = Role::inequality;
    face.live.restore(step.zeros);
    Certificate lifted = verify(work, face, y);
    const long most = tolerance_of(work, step.y) > 0 ? most_float_lift : most_exact_lift;
    constexpr long first_power = -8;
    for (long power = first_power; lifted.kind != Certificate::empty;
         power += power < most_float_lift ? 1 : power) {
      if (power > most) {
        y.insert(y.end(), step.y.begin(), step.y.end());
        return FacialReduction::undecided;
      }
      lifted = verify(work, face, add_scaled(y, times_power_of_two(1, power), step.y, work.budget));
    }
    y = std::move(lifted.y);
  }
  return FacialReduction::empty;
}

/// Each round finds an interior point, proves the set empty, or proves some rows tight and some variables
/// zero, and goes on with that smaller face.
inline FacialReduction reduce_faces(Workspace& work, Face start) {
  assert(start.live.count() > 0 && start.roles[0] == Role::equality);
  FacialReduction reduction{std::move(start)};
  Face& face = reduction.face;
  for (int round = 1;; ++round) {
    SearchResult result = (work.in_simplex ? round_in_simplex : round_in_space)(work, reduction, round);
    if (result.is_interior) {
      reduction.point = std::move(result.point);
      reduction.outcome = FacialReduction::interior;
      return reduction;
    }
    Certificate& certificate = result.certificate;
    if (certificate.kind != Certificate::tight) {
      reduction.y = std::move(certificate.y);
      if (certificate) reduction.outcome = lift(work, reduction);
      return reduction;
    }
    assert(!certificate.rows.empty() || !certificate.zeros.empty());  // So the rounds end.
    reduction.take_step(std::move(certificate));
    if (face.live.count() == 0) {
      reduction.y = reduction.steps.back().y;
      reduction.outcome = lift(work, reduction);
      return reduction;
    }
  }
}

/// A float row at the very edge of its tolerance can leave a reduction undecided. This trusts such rows to
/// more digits, and starts again.
inline FacialReduction reduce_until_decided(Workspace& work, const Face& start) {
  for (;;) {
    FacialReduction reduction = reduce_faces(work, start);
    if (reduction.outcome != FacialReduction::undecided) return reduction;
    require(work.in_simplex || !reduction.y.empty(), Budget::too_degenerate);
    const auto trust_more = [&](Index id) {
      double& tolerance = work.rows[id].tolerance;
      const bool was_float = tolerance > 0;
      tolerance = tolerance > least_tolerance ? tolerance / tolerance_shrinkage : 0;
      return was_float;
    };
    bool changed = false;
    for (const Term& term : reduction.y) changed |= trust_more(term.index);
    if (!changed)
      for (std::size_t id = 0; id < start.roles.size(); ++id) changed |= trust_more(id);
    if (!changed) throw std::logic_error("polyakit: exact rows were left undecided");
  }
}

}  // namespace polyakit::detail::exact
