// Moves that turn up to two poles off and up to two on, while the other variables follow along a curve.
//
// Where counts are few, two modes differ by factors, and no straight line leads from one to the other. Here
// each follower's stiffness / x gains the same combination of its entries in the rows. One such combination
// makes the rows hold, and its negative leads back. The Jacobian is prod (x' / x)^2 det H / det H', where
// H = A diag(x^2 / stiffness) A'.
#pragma once

#include <polyakit/detail/sample/moves/chord.hpp>
#include <polyakit/detail/sample/moves/gram_factor.hpp>
#include <polyakit/detail/sample/moves/jump_table.hpp>

namespace polyakit::detail::sampling {

class CurvedMoves {
 public:
  explicit CurvedMoves(std::shared_ptr<const JumpTable> table)
      : table_(std::move(table)), factor_(table_->rows.cols()), on_(table_->poles.size()) {
    for (Vector* vector : {&softness_, &growth_, &change_, &scratch_}) vector->resize(table_->rows.rows());
    for (Vector* vector : {&push_, &step_}) vector->resize(table_->rows.cols());
  }

  /// A move's cost grows as the square of the rows, so with many rows it makes fewer.
  void sweep(ConditionalTarget& target, Engine& rng) {
    constexpr double most_moves = 12, few_rows = 12;
    const double thinning = std::min(1.0, std::pow(few_rows / double(table_->rows.cols()), 2));
    const double moves = std::min(2 * double(table_->poles.size()), most_moves) * thinning;
    for (Index m = 0; double(m) < moves; ++m) move(target, rng);
  }

  double work = 0;

 private:
  /// A pole turns on at a size whose log is uniform over this span, from the threshold up.
  static constexpr double span = 4.2;

  void move(ConditionalTarget& target, Engine& rng) {
    constexpr Index most_each_way = 2;
    constexpr double chance_of_most = 0.15;
    const JumpTable& table = *table_;
    const auto x = target.x.head(table.rows.rows());
    const auto how_many = [&] {
      return uniform(rng) < chance_of_most ? most_each_way : uniform_index(rng, 2);
    };
    const Index dropped = how_many(), count = dropped + how_many(), on_before = list_on(x);
    if (count == 0 || dropped > on_before) return;

    Index chosen[2 * most_each_way];
    double logs[2 * most_each_way], log_ratio = 0;
    softness_ = x.cwiseQuotient(table.stiffness);
    push_.setZero();
    for (Index k = 0; k < count; ++k) {
      const bool drops = k < dropped;
      const Index i = chosen[k] = drops ? on_[uniform_index(rng, on_before)] : table.random_pole(rng);
      if (std::count(chosen, chosen + k, i) > 0 || is_on(i, x[i]) != drops) return;
      logs[k] =
          std::log(threshold(i)) + (drops ? -exponential(rng) / table.form->alpha[i] : span * uniform(rng));
      const double log_weight = log_weight_of_on(i, drops ? std::log(x[i]) : logs[k]);
      log_ratio += drops ? -log_weight : log_weight;
      if (!std::isfinite(log_ratio)) return;
      softness_[i] = 0;
      push_ += (from_log(logs[k]) - x[i]) * table.columns.col(i);
    }
    log_ratio += follow(x);
    if (!(log_ratio > -infinity)) return;

    for (Index k = 0; k < count; ++k) change_[chosen[k]] = from_log(logs[k]) - x[chosen[k]];
    scratch_ = x + change_;
    // The chances of picking the poles that go off, here and in the move back.
    log_ratio += std::log(std::pow(on_before, dropped) / std::pow(list_on(scratch_), count - dropped));
    if (!keeps_bounds(target) || !accept(rng, log_ratio)) return;
    commit(target);
    for (Index k = 0; k < count; ++k) {
      target.x[chosen[k]] = from_log(logs[k]);
      if (target.tableau) target.tableau->logs[chosen[k]] = logs[k];
    }
  }

  double threshold(Index i) const { return table_->unit[i] / 8; }
  bool is_on(Index i, double x) const { return x > threshold(i); }

  Index list_on(const VectorView& x) {
    Index count = 0;
    for (Index i : table_->poles)
      if (is_on(i, x[i])) on_[count++] = i;
    work += 20 + double(on_.size());
    return count;
  }

  /// The pole's own factor over its chance of being proposed, when it is on, relative to when it is off.
  double log_weight_of_on(Index i, double log) const {
    const double alpha = table_->form->alpha[i], height = log - std::log(threshold(i));
    return height <= span ? alpha * height + std::log(alpha * span / table_->pole_chance[i]) : NAN;
  }

  /// Finds by Newton's method the followers' change that cancels `push_`. Returns the log of their density
  /// ratio times the Jacobian. Each reason to refuse holds for the move back too.
  double follow(const VectorView& x) {
    constexpr int most_steps = 60;
    constexpr double least_pivot = 1e-8, converged = 1e-13, most_growth = 1e6, safe_fall = 0.2;
    const JumpTable& table = *table_;
    growth_.setOnes();  // Of 1 / x.
    change_.setZero();
    double log_determinant = 0;
    for (int step = 0; step < most_steps && growth_.maxCoeff() < most_growth; ++step) {
      const bool spans = factorise(x) > least_pivot;
      step_ = push_;
      step_.noalias() += table.rows.transpose() * change_;
      const double decrement = factor_.solve(step_);
      if (step == 0 && !spans) break;
      if (step == 0) log_determinant = factor_.log_determinant();
      scratch_.noalias() = table.rows * step_;
      scratch_.array() *= softness_.array();
      const double steepest_fall = -scratch_.cwiseQuotient(growth_).minCoeff();
      growth_ += scratch_ / (steepest_fall > safe_fall ? 1 + steepest_fall : 1);
      change_ = x.array() * (1 - growth_.array()) / growth_.array();
      if (decrement > converged) continue;
      if (!spans || growth_.minCoeff() < 1 / most_growth) break;
      return log_determinant - factor_.log_determinant() -
             ((table.form->alpha.array() + 1) * growth_.array().log()).sum();
    }
    return -infinity;
  }

  double factorise(const VectorView& x) {
    const Matrix& rows = table_->rows;
    scratch_ = x.array() * softness_.array() / growth_.array().square();
    for (Index k = 0; k < rows.cols(); ++k)
      for (Index j = 0; j <= k; ++j)
        factor_.upper(j, k) = rows.col(j).cwiseProduct(scratch_).dot(rows.col(k));
    work += 150 + factor_.work() + double(rows.rows()) * (4 + 0.1 * double(factor_.upper.size()));
    return factor_.factorise();
  }

  /// Slacks near rounding are left to moves that work in logs.
  bool keeps_bounds(const ConditionalTarget& target) const {
    constexpr double least_slack = 1e-9;
    Index slack = change_.size();
    for (const auto& [i, value, sign] : table_->bounds) {
      const double now = target.x[slack++];
      if (change_[i] != 0 && std::min(now, now - sign * change_[i]) < least_slack * value) return false;
    }
    return true;
  }

  void commit(ConditionalTarget& target) const {
    Index slack = change_.size();
    target.x.head(slack).array() /= growth_.array();
    if (target.tableau) {
      target.tableau->logs.head(slack).array() -= growth_.array().log();
      target.tableau->is_stale = true;
    }
    for (const auto& [i, value, sign] : table_->bounds) {
      target.x[slack] -= sign * change_[i];
      if (target.tableau && change_[i] != 0) target.tableau->logs[slack] = std::log(target.x[slack]);
      ++slack;
    }
  }

  std::shared_ptr<const JumpTable> table_;
  GramFactor factor_;
  Indices on_;
  Vector softness_, growth_, change_, scratch_, push_, step_;
};

}  // namespace polyakit::detail::sampling
