// The main loop: descends from face to face until one has an interior point, or is empty.
#pragma once

#include <polyakit/detail/exact/equalities.hpp>
#include <polyakit/detail/exact/guess/interior_search.hpp>
#include <polyakit/detail/exact/prove/simplex.hpp>
#include <polyakit/detail/exact/recondition.hpp>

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
  std::vector<Verdict> steps{};  ///< The proofs that led from the first face to `face`.
};

inline FacialReduction reduce_faces(Job& job, Face start);

inline constexpr const char* too_dependent = "the equalities are too nearly dependent to tell apart";

/// Judges each row alone, and lists the inequalities that cut anything off.
inline Verdict scan_rows(Job& job, FacialReduction& reduction) {
  const Face& face = reduction.face;
  System& system = reduction.system;
  constexpr std::size_t most_repeats =
      4;  // Many rows may list the same zeros. The next round takes up the rest.
  Verdict all;
  system.inequalities.clear();
  for (Index id = 1; id < static_cast<Index>(face.roles.size()); ++id) {
    if (face.roles[id] == Role::absent) continue;
    const Row& row = job.rows[id];
    const Extent extent = extent_of(row, face.live);
    job.effort.spend(4.0 * row.values.size() + 20);
    const double least = extent.least - row.rhs, greatest = extent.greatest - row.rhs;
    const bool is_equality = face.roles[id] == Role::equality;
    if (!is_equality && (greatest > 0 || (greatest == 0 && !row.rationals.empty())))
      system.inequalities.push_back(id);
    for (const int sign : {1, -1}) {
      if ((sign > 0 ? least : -greatest) < -row.tolerance || (sign < 0 && !is_equality)) continue;
      Verdict one = judge(job, face, {{id, sign}});
      if (one.kind == Verdict::empty) return one;
      if (!one) continue;
      all.kind = Verdict::tight;
      all.y.push_back({id, sign});
      all.rows.insert(all.rows.end(), one.rows.begin(), one.rows.end());
      all.zeros.insert(all.zeros.end(), one.zeros.begin(), one.zeros.end());
      break;
    }
    if (all.zeros.size() > most_repeats * job.slots.size()) break;
  }
  return all;
}

/// Float rows must not lend their tolerance to exact ones. So the exact rows are settled on their own
/// first. If they leave only a sliver, the verdict is left to the simplex method, which mixes no two
/// proofs.
inline Verdict guard_exact_rows(Job& job, const Face& face, Verdict verdict) {
  const auto is_exact = [&](const Term& term) { return job.rows[term.index].tolerance == 0; };
  if (std::none_of(verdict.y.begin(), verdict.y.end(), is_exact)) return verdict;
  Face exact = face;
  for (Index id = 0; id < static_cast<Index>(face.roles.size()); ++id)
    if (job.rows[id].tolerance > 0 || (id > 0 && !find_term(verdict.y, id))) exact.roles[id] = Role::absent;
  FacialReduction alone = reduce_faces(job, std::move(exact));
  if (!alone.steps.empty()) return std::move(alone.steps[0]);
  if (alone.outcome == FacialReduction::empty) return judge(job, face, alone.y);
  const bool is_sliver =
      alone.is_vertex ||
      standard_point(Frame(job, face.live, alone.system), alone.point).minCoeff() < sliver_width;
  return is_sliver ? Verdict{} : verdict;
}

inline Finding search_exactly(Job& job, FacialReduction& reduction) {
  const Face& face = reduction.face;
  const System& system = reduction.system;
  Simplex simplex(job, face.live, system);
  const bool is_deep = simplex.deepest(Margin::beyond_tolerances) > 0;
  if (Verdict verdict = judge(job, face, simplex.multipliers()); verdict || !is_deep)
    return Finding::proof(std::move(verdict));
  // No proof in floating point stands behind this dimension.
  Indices ids = system.equalities;
  sort_by_length(job, ids);
  require(basic_columns(job, ExactColumns(job, ids), face.live.columns).size() == ids.size(), too_dependent);
  const std::vector<Rational> p = simplex.point();
  Vector point(face.live.count());
  std::transform(p.begin(), p.end(), point.begin(), nearest);
  reduction.is_vertex = true;
  return Finding::interior(std::move(point));
}

/// Tries floating point first, and the exact simplex method if that proves nothing.
inline Finding search_face(Job& job, FacialReduction& reduction) {
  const Face& face = reduction.face;
  System& system = reduction.system;
  system.equalities = face.rows_in(Role::equality);
  for (Indices* ids : {&system.equalities, &system.inequalities})
    for (Index& id : *ids) id = without_offset(job, face.live, id);
  const Basis basis =
      find_basis(job, face.live, system.equalities, Vector::Ones(face.live.count()), most_recombining_passes);
  require(basis.is_independent, too_dependent);
  if (!basis.contradiction.empty()) return Finding::proof(judge(job, face, basis.contradiction));
  system.equalities = basis.rows;

  Finding finding = find_interior(job, face, system);
  constexpr int most_retries = 2;
  for (int retry = 0; retry < most_retries && !finding; ++retry) {
    if (!recondition(job, face.live, system, finding.point)) break;
    finding = find_interior(job, face, system);
  }
  if (finding.verdict.kind == Verdict::tight && finding.verdict.tolerant)
    finding.verdict = guard_exact_rows(job, face, std::move(finding.verdict));
  return finding ? finding : search_exactly(job, reduction);
}

/// Turns y, which proves the last face empty, into a proof for the first, by adding enough of each step's.
inline FacialReduction::Outcome lift(Job& job, FacialReduction& reduction) {
  Face& face = reduction.face;
  Terms& y = reduction.y;
  std::vector<Verdict>& steps = reduction.steps;
  for (; !steps.empty(); steps.pop_back()) {
    const Verdict& step = steps.back();
    for (const Index id : step.rows) face.roles[id] = Role::inequality;
    face.live.restore(step.zeros);
    Verdict lifted = judge(job, face, y);
    const long most = tolerance_of(job, step.y) > 0 ? most_float_lift : most_exact_lift;
    constexpr long first_power = -8;
    for (long power = first_power; lifted.kind != Verdict::empty;
         power += power < most_float_lift ? 1 : power) {
      if (power > most) {
        y.insert(y.end(), step.y.begin(), step.y.end());
        return FacialReduction::undecided;
      }
      lifted = judge(job, face, add_scaled(y, times_power_of_two(1, power), step.y, job.effort));
    }
    y = std::move(lifted.y);
  }
  return FacialReduction::empty;
}

/// Each round finds an interior point, proves the set empty, or proves some rows tight and some variables
/// zero, and goes on with that smaller face.
inline FacialReduction reduce_faces(Job& job, Face start) {
  assert(start.live.count() > 0 && start.roles[0] == Role::equality);
  constexpr int search_period = 8;
  FacialReduction reduction{std::move(start)};
  Face& face = reduction.face;
  for (int round = 1;; ++round) {
    Finding finding = Finding::proof(scan_rows(job, reduction));
    // Scans follow a chain of zeros one link at a time; a search takes it whole.
    if (!finding || (round % search_period == 0 && !finding.verdict.zeros.empty()))
      if (Finding found = search_face(job, reduction); !finding || found.verdict) finding = std::move(found);
    if (finding.is_interior) {
      reduction.point = std::move(finding.point);
      reduction.outcome = FacialReduction::interior;
      return reduction;
    }
    Verdict& verdict = finding.verdict;
    if (verdict.kind != Verdict::tight) {
      reduction.y = std::move(verdict.y);
      if (verdict) reduction.outcome = lift(job, reduction);
      return reduction;
    }
    assert(!verdict.rows.empty() || !verdict.zeros.empty());  // So the rounds end.
    for (const Index id : verdict.rows) face.roles[id] = Role::equality;
    face.live.remove(verdict.zeros);
    reduction.steps.push_back(std::move(verdict));
    if (face.live.count() == 0) {
      reduction.y = reduction.steps.back().y;
      reduction.outcome = lift(job, reduction);
      return reduction;
    }
  }
}

/// Descends to a decision. Float rows that lie at the very edge of their tolerances are trusted further.
inline FacialReduction settle(Job& job, const Face& start) {
  for (;;) {
    FacialReduction reduction = reduce_faces(job, start);
    if (reduction.outcome != FacialReduction::undecided) return reduction;
    const auto trust_more = [&](Index id) {
      double& tolerance = job.rows[id].tolerance;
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
