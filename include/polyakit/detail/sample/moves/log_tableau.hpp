// A simplex tableau over variables that are held as logs, for alphas so small that doubles underflow.
#pragma once

#include <memory>

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/moves/elimination.hpp>
#include <polyakit/detail/sample/problem/standard_form.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::detail::sampling {

/// mantissa * exp(exponent)
struct Scaled {
  double mantissa, exponent;
  double log() const { return mantissa > 0 ? std::log(mantissa) + exponent : -infinity; }
};

/// Gives zero in place of subnormal numbers, which are slow.
inline constexpr double least_log = -700;
inline double from_log(double log) { return log > least_log ? std::exp(log) : 0; }

/// A term whose log is this far below another's is lost in their sum.
inline constexpr double negligible_log = -40;

inline double log_sum(double a, double b) {
  const double high = std::max(a, b), gap = std::min(a, b) - high;
  return gap > negligible_log ? high + std::log1p(std::exp(gap)) : high;
}

/// The standard form as {x >= 0, rows x = rhs} alone: strata become rows, and each bound a row and a slack.
struct PlainForm {
  static double entries(const StandardForm& form) {
    const Index bounds = (form.lower.array() > 0).count() + (form.upper.array() < infinity).count();
    return double(form.codimension() + bounds) * double(form.size() + bounds);
  }

  explicit PlainForm(const StandardForm& form) : bounds(list_bounds(form)) {
    const Index count = Index(bounds.size()), size = form.size() + count, first = form.codimension();
    table = RowMatrix::Zero(first + count, size + 1);
    table.topLeftCorner(first, form.size()) = form.all_rows();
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
    write_plain(bounds, x, logs);
    return logs.unaryExpr([](double value) { return std::log(value); });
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
      : plain_(std::make_shared<PlainForm>(form)),
        order_(plain_->alpha.size()),
        lots_(Vector::Zero(size())),
        rates_(size()) {
    table = plain_->table;
    logs.resize(size());
    basic.resize(table.rows());
    nonbasic.resize(size());
    row_of_.resize(size());
  }

  const PlainForm& plain() const { return *plain_; }
  Index size() const { return plain_->alpha.size(); }
  double rank(Index i, double log) const { return std::min(log - plain_->handicap[i], ceiling_) + lots_[i]; }
  double rank(Index i) const { return rank(i, logs[i]); }

  /// Ranks stop at `ceiling`, and lots break the ties, mostly in favour of the larger alpha. Under a low
  /// ceiling the basis is a random one among the large variables, which then move without losing their place.
  void draw_ranks(double ceiling, Engine& rng) {
    constexpr double lots_in_a_log = 100;  // So small that they only break ties.
    ceiling_ = ceiling;
    for (Index i = 0; i < size(); ++i)
      lots_[i] = std::min(plain_->alpha[i], 1.0) * uniform(rng) / lots_in_a_log;
  }
  void lift_ceiling() { ceiling_ = infinity; }

  /// Builds the tableau afresh from the ranks, which clears its rounding errors.
  void refactor() {
    is_stale = false;
    table = plain_->table;
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](Index a, Index b) { return rank(a) > rank(b); });
    nonbasic.clear();
    std::fill(row_of_.begin(), row_of_.end(), -1);
    Index done = 0;
    for (Index j : order_) {
      const Index row = pivot_row(j, done);
      if (row < 0) {
        nonbasic.push_back(j);
        continue;
      }
      table.row(done).swap(table.row(row));
      make_basic(done++, j);
    }
    require(done == table.rows(), "the rows are too nearly dependent to sample in doubles");
    for (Index row = 0; row < done; ++row) recompute(row);
    work += double(size()) * (30 + double(done));
  }

  void pivot(Index row, Index column) {
    row_of_[basic[row]] = -1;
    make_basic(row, column);
  }

  /// The entry in `column` of the row that gives x[i] - ratio * x[j].
  double entry(Index i, double ratio, Index j, Index column) const {
    const auto at = [&](Index k) {
      return row_of_[k] >= 0 ? table(row_of_[k], column) : k == column ? -1 : 0;
    };
    return cancelling_difference(at(i), ratio * at(j));
  }

  /// x[i] - ratio * x[j], which may lie far below the rounding error of either.
  Scaled difference(Index i, double ratio, Index j) {
    constexpr double most_cancellation = 1e-3;
    const double own = logs[i], other = logs[j], smaller = from_log(-std::abs(own - other));
    const double a = own > other ? 1 : smaller, b = ratio * (own > other ? smaller : 1);
    if (std::abs(a - b) > most_cancellation * a) return {a - b, std::max(own, other)};
    const auto from_nonbasic = [&] {
      return evaluate([&](Index column) { return entry(i, ratio, j, column); });
    };
    const Scaled result = from_nonbasic();
    if (!is_stale || result.exponent == -infinity || std::abs(result.mantissa) > most_cancellation)
      return result;
    refactor();
    return from_nonbasic();
  }

  /// Where the sorted logs have a wide gap, the variables below it can shrink or grow together, and no other
  /// feels it. The gap's law is then exponential. Moves of one variable would take long to change it.
  void redraw_gaps(Engine& rng) {
    constexpr double wide = 60;
    std::sort(order_.begin(), order_.end(),
              [&](Index a, Index b) { return std::pair(logs[a], a) > std::pair(logs[b], b); });
    double sum = 0, basics = 0;
    for (auto i = order_.rbegin(); i != order_.rend(); ++i) {
      basics += row_of_[*i] >= 0;
      sum += plain_->alpha[*i];
      // A row with a right-hand side does not shrink with its variables.
      if (row_of_[*i] >= 0 && table(row_of_[*i], size()) != 0) sum = -infinity;
      rates_[*i] = sum - basics;
    }
    double above = logs[order_[0]], shift = 0;
    for (Index i : order_) {
      const double gap = above - logs[i];
      above = logs[i];
      if (gap > wide && gap < infinity && rates_[i] > 0) shift += gap - wide - exponential(rng) / rates_[i];
      logs[i] += shift;
    }
    work += 20 * double(size());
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
      if (logs[j] > top + 2 * negligible_log)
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
    if (std::abs(log - logs[basic[row]]) < most_repair) logs[basic[row]] = log;
  }

  RowMatrix table;
  Vector logs;
  Indices basic, nonbasic;
  bool is_stale = false;  ///< The logs have moved, so the basis may no longer be the one of highest rank.
  double work = 0;

 private:
  void make_basic(Index row, Index column) {
    work += double(pivot_on(table, row, column)) * (4 + 0.15 * double(size()));
    basic[row] = column;
    row_of_[column] = row;
  }

  /// The row from `first` on with the largest entry in `column`, or -1 if all are zero but for rounding.
  Index pivot_row(Index column, Index first) const {
    Index best = -1;
    double largest = 0;
    for (Index row = first; row < table.rows(); ++row) {
      const double entry = std::abs(table(row, column));
      if (entry <= largest) continue;
      if (entry < small_pivot && entry < least_relative_pivot * table.row(row).cwiseAbs().maxCoeff())
        continue;
      best = row;
      largest = entry;
    }
    return best;
  }

  std::shared_ptr<const PlainForm> plain_;
  Indices order_, row_of_;
  Vector lots_, rates_;
  double ceiling_ = infinity;
};

}  // namespace polyakit::detail::sampling
