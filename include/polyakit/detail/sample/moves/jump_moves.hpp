// Moves that turn a small alpha's variable on or off, or swap it for another, while all the others follow.
//
// A sparse variable follows as far as its present size allows. So that directions do not depend on the state,
// each has an auxiliary rate u, with u x ~ Gamma(2). Given u, its density is x^(alpha + 1) exp(-u x), which
// has no pole and the scale 1 / u. The variables that jump have their rates integrated out, and drawn anew.
#pragma once

#include <polyakit/detail/sample/moves/chord_proposal.hpp>
#include <polyakit/detail/sample/moves/curved_moves.hpp>
#include <polyakit/detail/sample/moves/followers.hpp>

namespace polyakit::detail::sampling {

class JumpMoves {
 public:
  /// Whether a kernel should make these moves beside its own.
  static bool are_needed(const Target& target) {
    constexpr Index most_rows_for_levers = 8;  // With more, no one variable holds much of the determinant.

    return JumpTable::can_hold(*target.form) &&
           (target.has_modes ||
            (!target.levers.empty() && target.form->codimension() <= most_rows_for_levers));
  }

  /// Why a kernel that counts on these moves to pass between modes cannot be trusted, or nothing.
  static std::string why_untrusted(const Target& target) {
    if (!target.has_modes || JumpTable::can_hold(*target.form)) return "";
    return message(
        "alphas this small need moves that turn variables on and off, and this problem has too many ",
        "rows and variables for them: they take ", JumpTable::most_rows, " rows, strata included, and ",
        JumpTable::most_entries, " rows times variables");
  }

  /// A guess at the work of one move.
  static double move_work(const StandardForm& form) {
    return 600 + double(form.size()) * (15 + 0.4 * double(form.codimension()));
  }

  /// The variables that move. Beside another kernel, the rest can be left to that.
  enum class Movers { poles_and_levers, all };

  JumpMoves(std::shared_ptr<const JumpTable> table, Movers movers)
      : table_(std::move(table)),
        moves_all_(movers == Movers::all),
        followers_(table_),
        chord_(size()),
        curved_moves_(table_),
        direction_(size()),
        shape_(size()),
        target_{Vector(size()), Vector::Zero(size()), Vector::Zero(size())} {
    target_.power.head(table_->form->size()) = table_->form->alpha.array() - 1;
  }

  /// Moves a point of the standard form.
  void sweep(Vector& x, Engine& rng) {
    const StandardForm& form = *table_->form;
    write_plain(table_->bounds, x, target_.x);
    target_.tableau = nullptr;
    sweep(rng);
    x = target_.x.head(x.size()).cwiseMax(form.lower).cwiseMin(form.upper);
  }

  /// Moves `tableau.logs` together with their values.
  void sweep(LogTableau& tableau, Vector& values, Engine& rng) {
    target_.x = values;
    target_.tableau = &tableau;
    sweep(rng);
    values = target_.x;
  }

  double work = 0;

 private:
  /// In units: the largest scale at which a variable follows. It bounds the condition number.
  static constexpr double freest = 30;

  Index size() const { return table_->form->size() + Index(table_->bounds.size()); }

  void sweep(Engine& rng) {
    const JumpTable& table = *table_;
    for (Index i : table.poles) draw_rate(i, rng);
    // At its fixed scale a slack can follow a cell up from far below rounding, so it has each kind by turns.
    for (Index i : table.other_rescaled)
      table.is_sparse(i) || uniform(rng) < 0.5 ? draw_rate(i, rng) : integrate_rate_out(i, table.scale[i]);
    for (Index i = 0; i < table.move_chance.size(); ++i)
      if (moves_all_ || (table.move_chance[i] > 0 && uniform(rng) < table.move_chance[i])) move(i, rng);
    swap_pairs(rng);
    constexpr Index most_cones = 8;
    const Index cones = target_.tableau ? Index(table.cones.size()) : 0;
    for (Index c = 0; c < std::min(cones, most_cones); ++c)
      scale(table.cones[uniform_index(rng, cones)], rng);
    curved_moves_.sweep(target_, rng);
    work += double(size());
    for (double* part : {&followers_.work, &chord_.work, &curved_moves_.work})
      work += std::exchange(*part, 0);
  }

  /// Of random pairs of poles, those go on whose first is on. With few poles, each pair comes up about once.
  void swap_pairs(Engine& rng) {
    constexpr Index least_pairs = 256, most_partners = 8;
    const Indices& poles = table_->poles;
    const Index count = Index(poles.size()), partners = moves_all_ ? most_partners : 1;
    const Index pairs = std::min(count * (count - 1), std::max(least_pairs, count * partners));
    for (Index p = 0; p < pairs; ++p) {
      const Index first = uniform_index(rng, count), i = poles[first];
      if (uniform(rng) < presence(i, target_.x[i]))
        swap(i, poles[(first + 1 + uniform_index(rng, count - 1)) % count], rng);
    }
    work += 5 * double(pairs);
  }

  /// From 0 if variable i is off, to 1 if it is large enough to shift the rows.
  double presence(Index i, double x) const { return std::min(1.0, std::pow(2 * x / table_->unit[i], 2)); }

  void draw_rate(Index i, Engine& rng) {
    constexpr double least_scale = 1e-3;  // Relative to the table's. Below it a variable does not follow.
    const JumpTable& table = *table_;
    const double gamma = exponential(rng) + exponential(rng), scale = 1.5 * target_.x[i] / gamma;
    const double room = (table.form->upper[i] - table.form->lower[i]) / 3;
    const bool follows = scale > least_scale * table.scale[i];
    target_.power[i] = table_->form->alpha[i] + 1;
    target_.rate[i] = gamma / std::max(target_.x[i], tiny);
    followers_.set_scale(i, follows ? std::min({scale, room, freest * table.unit[i]}) : 0);
    work += 15;
  }

  void integrate_rate_out(Index i, double scale) {
    target_.power[i] = table_->form->alpha[i] - 1;
    target_.rate[i] = 0;
    followers_.set_scale(i, scale);
  }

  void move(Index i, Engine& rng) {
    const JumpTable& table = *table_;
    // A new scale costs a factorisation, which only poles and levers repay.
    const bool jumps = table.is_pole[i] || (table.is_sparse(i) && !moves_all_);
    if (jumps) integrate_rate_out(i, 0);
    direction_.setZero();
    direction_[i] = 1;
    if (accept(rng, propose(rng))) chord_.commit(target_);
    if (jumps) draw_rate(i, rng);
  }

  /// Trades i for j at the rate that keeps the length of their shift of the rows.
  void swap(Index i, Index j, Engine& rng) {
    constexpr double least_freedom = 1e-9;
    direction_.setZero();
    for (Index k : {i, j}) integrate_rate_out(k, freest * table_->unit[k]);
    for (Index k : {i, j})
      direction_[k] = (k == i ? 1 : -1) * table_->unit[k] /
                      std::sqrt(std::max(1 - followers_.leverage(k), least_freedom));
    if (const double log_ratio = propose(rng); log_ratio > -infinity) {
      const double before = presence(i, target_.x[i]) + presence(j, target_.x[j]);
      const double after = presence(i, chord_.value(target_, i)) + presence(j, chord_.value(target_, j));
      if (accept(rng, log_ratio + std::log(after / before))) chord_.commit(target_);
    }
    for (Index k : {i, j}) draw_rate(k, rng);
  }

  /// Multiplies a cone's members by one factor. On the chord, the largest stands for them all.
  void scale(const Cone& cone, Engine& rng) {
    constexpr double least_accurate_share = 1e-3;  // A smaller one may be a difference of rounded members.
    Vector& logs = target_.tableau->logs;
    const Index largest = *std::max_element(cone.members.begin(), cone.members.end(),
                                            [&](Index a, Index b) { return logs[a] < logs[b]; });
    const double before = logs[largest];
    direction_.setZero();
    for (Index k = 0; k < cone.onto_rows.rows(); ++k) {
      integrate_rate_out(cone.members[k], 0);
      for (SparseRows::InnerIterator term(cone.onto_rows, k); term; ++term)
        direction_[cone.members[k]] += term.value() * from_log(logs[cone.members[term.col()]] - before);
    }
    // Earlier moves leave errors of the size of rounding, which may be all of a member. Scaling would grow
    // them.
    const double most_error = most_cone_error + log_rounding * std::abs(before);
    const auto is_on_rows = [&](Index i) {
      return std::abs(direction_[i] - from_log(logs[i] - before)) < most_error;
    };
    const bool can_scale = std::all_of(cone.members.begin(), cone.members.end(), is_on_rows);
    shape_ = direction_ /= double(direction_[largest]);
    target_.power[largest] = cone.order - 1;
    if (can_scale && complete_direction() && direction_[largest] != 0) {
      for (Index i : cone.members) direction_[i] = i == largest;
      if (accept(rng, propose_on_chord(chord_, target_, direction_, rng))) {
        chord_.commit(target_);
        for (Index i : cone.members) {
          if (i == largest) continue;
          logs[i] =
              logs[largest] + (shape_[i] > least_accurate_share ? std::log(shape_[i]) : logs[i] - before);
          target_.x[i] = from_log(logs[i]);
        }
      }
    }
    for (Index i : cone.members) draw_rate(i, rng);
  }

  /// Completes `direction_`, proposes a place on its chord, and returns the log of the Metropolis ratio.
  double propose(Engine& rng) {
    return complete_direction() ? propose_on_chord(chord_, target_, direction_, rng) : -infinity;
  }

  bool complete_direction() {
    Index slack = table_->form->size();
    if (!followers_.complete(direction_.head(slack))) return false;
    for (const Bound& bound : table_->bounds) direction_[slack++] = -bound.sign * direction_[bound.variable];
    return true;
  }

  std::shared_ptr<const JumpTable> table_;
  bool moves_all_;
  Followers followers_;
  Chord chord_;
  CurvedMoves curved_moves_;
  Vector direction_, shape_;
  ConditionalTarget target_;
};

}  // namespace polyakit::detail::sampling
