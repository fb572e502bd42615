// A simplex tableau over variables that are held as logs, for alphas so small that doubles underflow.
#pragma once

#include <memory>

#include <polyakit/random/engine.hpp>
#include <polyakit/random/variates.hpp>
#include <polyakit/sample/standard_form.hpp>
#include <polyakit/sample/tableau.hpp>

namespace polyakit::detail {

/// mantissa * exp(exponent)
struct Scaled {
  double mantissa, exponent;
  double log() const { return mantissa > 0 ? std::log(mantissa) + exponent : -infinity; }
};

/// The standard form as {x >= 0, rows x = rhs} alone: strata become rows, and each bound a row and a slack.
struct PlainForm {
  struct Bound {
    Index variable;
    double value, sign;
  };

  static double entries(const StandardForm& form) {
    const Index bounds = (form.lower.array() > 0).count() + (form.upper.array() < infinity).count();
    return double(form.strata() + form.rows.cols() + bounds) * double(form.size() + bounds);
  }

  explicit PlainForm(const StandardForm& form) {
    for (Index i = 0; i < form.size(); ++i) {
      if (form.lower[i] > 0) bounds.push_back({i, form.lower[i], -1});
      if (form.upper[i] < infinity) bounds.push_back({i, form.upper[i], 1});
    }
    const Index count = Index(bounds.size()), size = form.size() + count,
                first = form.strata() + form.rows.cols();
    table = RowMatrix::Zero(first + count, size + 1);
    for (Index i = 0; i < form.weights(); ++i) table(form.stratum[i], i) = 1;
    table.block(form.strata(), 0, form.rows.cols(), form.size()) = form.rows.transpose();
    table.col(size).head(first) << form.share, form.rhs;
    for (Index b = 0; b < count; ++b) {
      table(first + b, bounds[b].variable) = 1;
      table(first + b, form.size() + b) = bounds[b].sign;
      table(first + b, size) = bounds[b].value;
    }
    alpha = Vector::Ones(size);
    alpha.head(form.size()) = form.alpha;
    // A large alpha leaves little room, and a slack ranks below its weights.
    handicap = alpha.array().max(1.0).log() / 2;
    handicap.tail(size - form.weights()).array() += 1;
  }

  Vector logs_of(const Vector& x) const {
    Vector logs(alpha.size());
    Index i = 0;
    for (double value : x) logs[i++] = std::log(value);
    for (const auto& [variable, value, sign] : bounds) logs[i++] = std::log(sign * (value - x[variable]));
    return logs;
  }

  RowMatrix table;  ///< The last column is the right-hand side.
  Vector alpha, handicap;
  std::vector<Bound> bounds;
};

/// The basis is the one of highest rank, so each basic variable outranks the others in its row, and follows
/// from them without cancellation.
class LogTableau {
 public:
  explicit LogTableau(const StandardForm& form)
      : plain_(std::make_shared<PlainForm>(form)), order_(plain_->alpha.size()), lots_(Vector::Zero(size())) {
    table = plain_->table;
    logs.resize(size());
    basic.resize(table.rows());
    nonbasic.reserve(size());
  }

  const PlainForm& plain() const { return *plain_; }
  Index size() const { return plain_->alpha.size(); }
  double rank(Index i, double log) const { return std::min(log - plain_->handicap[i], ceiling_) + lots_[i]; }
  double rank(Index i) const { return rank(i, logs[i]); }

  /// Ranks stop at `ceiling`, and lots break the ties, mostly in favour of the larger alpha. Under a low
  /// ceiling the basis is a random one among the large variables, which then move without losing their place.
  void draw_ranks(double ceiling, Engine& rng) {
    ceiling_ = ceiling;
    for (Index i = 0; i < size(); ++i) lots_[i] = std::min(plain_->alpha[i], 1.0) * uniform(rng) / 100;
  }
  void lift_ceiling() { ceiling_ = infinity; }

  /// Builds the tableau afresh from the ranks, which clears its rounding errors.
  void refactor() {
    table = plain_->table;
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](Index a, Index b) { return rank(a) > rank(b); });
    nonbasic.clear();
    Index done = 0;
    for (Index j : order_) {
      const Index row = pivot_row(j, done);
      if (row < 0) {
        nonbasic.push_back(j);
        continue;
      }
      table.row(done).swap(table.row(row));
      pivot(done++, j);
    }
    require(done == table.rows(), "the rows are too nearly dependent to sample in doubles");
    for (Index row = 0; row < done; ++row) recompute(row);
    work += double(size()) * (30 + double(done));
  }

  void pivot(Index row, Index column) {
    work += double(pivot_on(table, row, column)) * (4 + 0.15 * double(size()));
    basic[row] = column;
  }

  /// entry(size()) less the sum of entry(j) * x[j] over the non-basic j.
  template <class Entry>
  Scaled evaluate(Entry entry) {
    const double rhs = entry(size());
    double top = rhs != 0 ? 0 : -infinity;
    for (Index j : nonbasic)
      if (logs[j] > top && entry(j) != 0) top = logs[j];
    double sum = rhs != 0 ? rhs : 0;
    for (Index j : nonbasic)
      if (logs[j] > top - 80)
        if (const double coefficient = entry(j); coefficient != 0) {
          sum -= coefficient * std::exp(logs[j] - top);
          work += 5;
        }
    work += 10 + 2 * double(nonbasic.size());
    return {sum, top};
  }

  /// Mends a basic variable's rounding error. A large change would be the row's own error.
  void recompute(Index row) {
    const double log = evaluate([&](Index j) { return table(row, j); }).log();
    if (std::abs(log - logs[basic[row]]) < 1e-3) logs[basic[row]] = log;
  }

  RowMatrix table;
  Vector logs;
  Indices basic, nonbasic;
  double work = 0;

 private:
  /// The row from `first` on with the largest entry in `column`, or -1 if all are zero but for rounding.
  Index pivot_row(Index column, Index first) const {
    Index best = -1;
    double largest = 0;
    for (Index row = first; row < table.rows(); ++row) {
      const double entry = std::abs(table(row, column));
      if (entry <= largest || (entry < 1e-4 && entry < 1e-8 * table.row(row).cwiseAbs().maxCoeff())) continue;
      best = row, largest = entry;
    }
    return best;
  }

  std::shared_ptr<const PlainForm> plain_;
  Indices order_;
  Vector lots_;
  double ceiling_ = infinity;
};

}  // namespace polyakit::detail
