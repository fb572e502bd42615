// The main loop: descends from face to face until one has an interior point, or is empty.
#pragma once

#include <polyakit/detail/exact/equalities.hpp>
#include <polyakit/detail/exact/guess/interior_search.hpp>
#include <polyakit/detail/exact/prove/simplex.hpp>
#include <polyakit/detail/exact/recondition.hpp>

namespace polyakit::detail::exact {

class Descent {
 public:
  enum Outcome { interior, empty, undecided };

  Descent(Job& job, Face start) : face(std::move(start)), job_(job) { outcome = descend(); }

  Outcome outcome;
  Face face;      ///< The last one.
  System system;  ///< Its rows, if it has an interior point.
  Vector point;
  bool is_vertex =
      false;  ///< Whether the point came from the simplex method, and so may be far from central.
  /// If empty, the proof. If undecided, multipliers of the rows whose tolerances are in the way.
  Terms y;

 private:
  static constexpr const char* too_dependent = "the equalities are too nearly dependent to tell apart";

  Outcome descend() {
    for (int round = 1;; ++round) {
      Finding finding{scan_rows(), false, {}};
      // Scans follow a chain of zeros one link at a time; a search takes it whole.
      if (!finding || (round % 8 == 0 && !finding.verdict.zeros.empty()))
        if (Finding found = search(); !finding || found.verdict) finding = std::move(found);
      Verdict& verdict = finding.verdict;
      if (finding.is_interior) {
        point = std::move(finding.point);
        return interior;
      }
      if (verdict.kind != Verdict::tight) {
        y = std::move(verdict.y);
        return verdict && lift() ? empty : undecided;
      }
      for (const Index id : verdict.rows) face.roles[id] = Role::equality;
      face.live.remove(verdict.zeros);
      steps_.push_back(std::move(verdict));
      if (face.live.count() > 0) continue;
      y = steps_.back().y;
      return lift() ? empty : undecided;
    }
  }

  /// Judges each row alone, and lists the inequalities that cut anything off.
  Verdict scan_rows() {
    Verdict all;
    system.inequalities.clear();
    for (Index id = 1; id < static_cast<Index>(face.roles.size()); ++id) {
      if (face.roles[id] == Role::absent) continue;
      const Row& row = job_.rows[id];
      const Extent extent(row, face.live);
      job_.effort.spend(4.0 * row.values.size() + 20);
      const double least = extent.least - row.rhs, greatest = extent.greatest - row.rhs;
      const bool is_equality = face.roles[id] == Role::equality;
      if (!is_equality && (greatest > 0 || (greatest == 0 && !row.rationals.empty())))
        system.inequalities.push_back(id);
      for (const int sign : {1, -1}) {
        if ((sign > 0 ? least : -greatest) < -row.tolerance || (sign < 0 && !is_equality)) continue;
        Verdict one = judge(job_, face, {{id, sign}});
        if (one.kind == Verdict::empty) return one;
        if (!one) continue;
        all.kind = Verdict::tight;
        all.y.push_back({id, sign});
        all.rows.insert(all.rows.end(), one.rows.begin(), one.rows.end());
        all.zeros.insert(all.zeros.end(), one.zeros.begin(), one.zeros.end());
        break;
      }
      if (all.zeros.size() > 4 * job_.slots.size()) break;
    }
    return all;
  }

  Finding search() {
    system.equalities = face.rows_in(Role::equality);
    for (Indices* ids : {&system.equalities, &system.inequalities})
      for (Index& id : *ids) id = without_offset(job_, face.live, id);
    const Basis basis(job_, face.live, system.equalities, Vector::Ones(face.live.count()), 500);
    require(basis.is_independent, too_dependent);
    if (!basis.contradiction.empty()) return {judge(job_, face, basis.contradiction), false, {}};
    system.equalities = basis.rows;

    Finding finding = Guess(job_, face, system).run();
    for (int retry = 0; retry < 2 && !finding && recondition(job_, face.live, system, finding.point); ++retry)
      finding = Guess(job_, face, system).run();
    if (finding.verdict.kind == Verdict::tight && finding.verdict.tolerant) guard_exact_rows(finding.verdict);
    return finding ? finding : search_exactly();
  }

  /// Float rows must not lend their tolerance to exact ones. So the exact rows are settled on their own
  /// first. If they leave only a sliver, the verdict is left to the simplex method, which mixes no two
  /// proofs.
  void guard_exact_rows(Verdict& verdict) {
    const auto is_exact = [&](const Term& term) { return job_.rows[term.index].tolerance == 0; };
    if (std::none_of(verdict.y.begin(), verdict.y.end(), is_exact)) return;
    Face exact = face;
    for (Index id = 0; id < static_cast<Index>(face.roles.size()); ++id)
      if (job_.rows[id].tolerance > 0 || (id > 0 && !find_term(verdict.y, id)))
        exact.roles[id] = Role::absent;
    Descent alone(job_, std::move(exact));
    if (!alone.steps_.empty()) {
      verdict = std::move(alone.steps_[0]);
    } else if (alone.outcome == empty) {
      verdict = judge(job_, face, alone.y);
    } else if (alone.is_vertex ||
               standard_point(Frame(job_, face.live, alone.system), alone.point).minCoeff() < 0x1p-36) {
      verdict = {};
    }
  }

  Finding search_exactly() {
    Simplex simplex(job_, face.live, system);
    const bool is_deep = simplex.deepest(true) > 0;
    Finding finding{judge(job_, face, simplex.multipliers()), false, Vector(face.live.count())};
    if (finding || !is_deep) return finding;
    // No proof in floating point stands behind this dimension.
    Indices ids = system.equalities;
    sort_by_length(job_, ids);
    require(basic_columns(job_, ExactColumns(job_, ids), face.live.columns).size() == ids.size(),
            too_dependent);
    const std::vector<Rational> p = simplex.point();
    for (Index j = 0; j < face.live.count(); ++j) finding.point[j] = nearest(p[j]);
    is_vertex = finding.is_interior = true;
    return finding;
  }

  /// Turns y, which proves the last face empty, into a proof for the first, by adding enough of each step's.
  bool lift() {
    for (; !steps_.empty(); steps_.pop_back()) {
      const Verdict& step = steps_.back();
      for (const Index id : step.rows) face.roles[id] = Role::inequality;
      face.live.restore(step.zeros);
      Verdict lifted = judge(job_, face, y);
      const long most = tolerance_of(job_, step.y) > 0 ? 64 : 1 << 20;
      for (long power = -8; lifted.kind != Verdict::empty; power += power < 64 ? 1 : power) {
        if (power > most) {
          y.insert(y.end(), step.y.begin(), step.y.end());
          return false;
        }
        lifted = judge(job_, face, add_scaled(y, times_power_of_two(1, power), step.y, job_.effort));
      }
      y = std::move(lifted.y);
    }
    return true;
  }

  Job& job_;
  std::vector<Verdict> steps_;
};

/// Descends to a decision. Float rows that lie at the very edge of their tolerances are trusted further.
inline Descent settle(Job& job, const Face& start) {
  for (;;) {
    Descent descent(job, start);
    if (descent.outcome != Descent::undecided) return descent;
    const auto trust_more = [&](Index id) {
      double& tolerance = job.rows[id].tolerance;
      return std::exchange(tolerance, tolerance > 0x1p-49 ? tolerance / 8 : 0) > 0;
    };
    bool changed = false;
    for (const Term& term : descent.y) changed |= trust_more(term.index);
    if (!changed)
      for (std::size_t id = 0; id < start.roles.size(); ++id) changed |= trust_more(id);
    if (!changed) throw std::logic_error("polyakit: exact rows were left undecided");
  }
}

}  // namespace polyakit::detail::exact
