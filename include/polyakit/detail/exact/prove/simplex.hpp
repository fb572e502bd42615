// The revised simplex method in exact arithmetic: slow, but never in doubt.
#pragma once

#include <polyakit/detail/exact/prove/exact_columns.hpp>
#include <polyakit/detail/exact/prove/row_sum.hpp>

namespace polyakit::detail::exact {

/// Linear programs over a system. Its variables are the live p, a slack for each row, the shortfall
/// 1 - t of the depth, and an artificial variable for each row, numbered in that order. In space, each
/// variable is the difference of two that are not negative.
class Simplex {
 public:
  Simplex(Workspace& work, const Live& live, const System& system)
      : work_(work),
        live_(live),
        ids_(joined(system)),
        columns_(work, ids_),
        n_(live.count() * (work.in_simplex ? 1 : 2)),
        m_(static_cast<Index>(ids_.size())),
        equalities_(static_cast<Index>(system.equalities.size())) {
    for (const Index id : ids_) rhs_.push_back(work.rows[id].exact_rhs());
  }

  /// The greatest t for which some p has every entry at least t / n and every slack at least t.
  /// Beyond tolerances, each float inequality is first tightened by its own.
  Rational deepest(Margin margin) {
    assert(basis_.empty());
    const bool tightened = margin == Margin::beyond_tolerances;
    for (Index i = 0; i < m_; ++i) {
      Rational g = i >= equalities_ ? n_ : 0;
      if (work_.in_simplex)
        for (const Rational& value : sum_rows<Rational>(work_, live_, {{ids_[i], 1}}).values) g += value;
      g /= n_;
      rhs_[i] -= g + (tightened && i >= equalities_ ? work_.rows[ids_[i]].tolerance : 0);
      if (g != 0) shortfall_column_.push_back({i, -g});
    }
    find_vertex();
    minimise([&](Index j) { return Rational(j == shortfall()); });
    depth_ = 1 - objective_;
    return depth_;
  }

  /// The least value of `cost p`, with a cost for each live variable. The system must have a solution.
  Rational lowest(const std::vector<Rational>& cost) {
    assert(shortfall_column_.empty() &&
           static_cast<Index>(cost.size()) == live_.count());  // Not after `deepest`.
    if (basis_.empty()) find_vertex();
    minimise([&](Index j) {
      return j < live_.count() ? cost[j] : j < n_ ? Rational(-cost[j - live_.count()]) : Rational();
    });
    return objective_;
  }

  /// The optimal p, over the live columns.
  std::vector<Rational> point() const {
    std::vector<Rational> p(n_, depth_ / n_);
    for (Index i = 0; i < m_; ++i)
      if (basis_[i] < n_) p[basis_[i]] += rhs_[i];
    for (Index j = live_.count(); j < n_; ++j) p[j - live_.count()] -= p[j];
    p.resize(live_.count());
    return p;
  }

  /// The optimal multipliers of the workspace's rows.
  Terms multipliers() const {
    Terms y = y_;
    for (Term& term : y) term.index = ids_[term.index];
    return y;
  }

 private:
  using Cost = std::function<Rational(Index)>;
  /// Which variable enters: that of the least reduced cost, or the first whose reduced cost is negative.
  enum class Rule { dantzig, bland };

  static Indices joined(const System& system) {
    Indices ids = system.equalities;
    ids.insert(ids.end(), system.inequalities.begin(), system.inequalities.end());
    return ids;
  }

  Index shortfall() const { return n_ + m_; }
  bool is_artificial(Index j) const { return j > shortfall(); }

  Terms column(Index j) const {
    if (j < live_.count()) return columns_[live_.columns[j]];
    if (j < n_) return negated(column(j - live_.count()));
    if (j == shortfall()) return shortfall_column_;
    return j - n_ < equalities_ ? Terms{} : Terms{{j - n_, 1}};
  }

  Rational dot(const Terms& a, const Terms& b) const {
    if (a.size() > b.size()) return dot(b, a);
    Rational sum;
    for (const Term& term : a)
      if (const Rational* other = find_term(b, term.index)) {
        sum += term.value * *other;
        work_.budget.spend_exactly(cost_of(sum));
      }
    work_.budget.spend_exactly(20.0 * a.size() + 20);
    return sum;
  }

  void find_vertex() {
    for (Index i = 0; i < m_; ++i) {
      const int sign = rhs_[i] < 0 ? -1 : 1;
      basis_.push_back(i >= equalities_ && sign > 0 ? n_ + i : shortfall() + 1 + i);
      inverse_.push_back({{i, sign}});
      rhs_[i] *= sign;
    }
    minimise([&](Index j) { return Rational(is_artificial(j)); });
    if (objective_ != 0) throw std::logic_error("polyakit: the simplex method found no starting point");
    holds_artificials_ = true;
  }

  void minimise(const Cost& cost) {
    y_.clear();
    objective_ = 0;
    for (Index i = 0; i < m_; ++i) {
      y_ = add_scaled(std::move(y_), -cost(basis_[i]), inverse_[i], work_.budget);
      objective_ += cost(basis_[i]) * rhs_[i];
    }
    Vector rough_cost(shortfall() + 1);
    for (Index j = 0; j <= shortfall(); ++j) rough_cost[j] = cost(j).get_d();
    // Bland's rule, which cannot cycle, takes over while the objective stalls.
    constexpr Index base_stalls = 50, stalls_per_row = 20;
    for (int stalls = 0;;) {
      const Index j = entering(cost, rough_cost,
                               stalls > base_stalls + stalls_per_row * m_ ? Rule::bland : Rule::dantzig);
      if (j < 0) return;
      const Terms entries = column(j);
      const Rational reduced_cost = cost(j) + dot(y_, entries);
      assert(reduced_cost < 0);
      const Index i = pivot(j, entries);
      y_ = add_scaled(std::move(y_), -reduced_cost, inverse_[i], work_.budget);
      objective_ += reduced_cost * rhs_[i];
      stalls = rhs_[i] == 0 ? stalls + 1 : 0;
    }
  }

  /// A variable with a negative reduced cost, or -1. Doubles rule out most of them.
  Index entering(const Cost& cost, const Vector& rough_cost, Rule rule) const {
    Vector prices = rough_cost, errors = rough_cost.cwiseAbs();
    for (const Term& term : y_) {
      const Row& row = work_.rows[ids_[term.index]];
      const double y = truncated(term.value);
      const auto add = [&](Index j, double value) {
        prices[j] += y * value;
        errors[j] += std::abs(y) * (std::abs(value) + price_underflow) + price_underflow;
      };
      live_.for_each(row, add);
      if (!work_.in_simplex)
        live_.for_each(row, [&](Index j, double value) { add(live_.count() + j, -value); });
      if (term.index >= equalities_) add(n_ + term.index, 1);
      work_.budget.spend_exactly(3.0 * row.values.size());
    }
    work_.budget.spend_exactly(5.0 * prices.size());
    errors *= sum_error(m_);
    const auto improves = [&](Index j) { return cost(j) + dot(y_, column(j)) < 0; };
    if (rule == Rule::dantzig) {
      if (improves(shortfall())) return shortfall();
      const Index best = std::min_element(prices.data(), prices.data() + shortfall()) - prices.data();
      if (prices[best] < -errors[best]) return best;
    }
    for (Index j = 0; j <= shortfall(); ++j)
      if ((j == shortfall() || !(prices[j] >= errors[j]) || std::isinf(errors[j])) && improves(j)) return j;
    return -1;
  }

  /// Brings variable j into the basis, and returns its row.
  Index pivot(Index j, const Terms& entries) {
    std::vector<Rational> rates;
    Index leaving = -1;
    Rational step;
    for (Index i = 0; i < m_; ++i) {
      rates.push_back(dot(inverse_[i], entries));
      const bool is_held = holds_artificials_ && is_artificial(basis_[i]);
      if (is_held ? rates[i] == 0 : rates[i] <= 0) continue;
      const Rational ratio = rhs_[i] / rates[i];
      // Among ties an artificial variable leaves, since it never comes back.
      const auto rank = [&](Index row) { return is_artificial(basis_[row]) ? -1 : basis_[row]; };
      if (leaving >= 0 && (ratio > step || (ratio == step && rank(i) >= rank(leaving)))) continue;
      leaving = i;
      step = ratio;
    }
    if (leaving < 0) throw std::logic_error("polyakit: the simplex method found no bound");
    inverse_[leaving] = add_scaled({}, 1 / rates[leaving], inverse_[leaving], work_.budget);
    double bytes = 0;
    for (Index i = 0; i < m_; ++i) {
      if (i != leaving && rates[i] != 0) {
        inverse_[i] = add_scaled(std::move(inverse_[i]), -rates[i], inverse_[leaving], work_.budget);
        rhs_[i] -= step * rates[i];
      }
      bytes += bytes_of(inverse_[i]);
      Budget::require_room(bytes);
    }
    assert(step >= 0);
    rhs_[leaving] = step;
    basis_[leaving] = j;
    return leaving;
  }

  Workspace& work_;
  const Live& live_;
  const Indices ids_;
  const ExactColumns columns_;
  const Index n_, m_, equalities_;
  Terms shortfall_column_;
  Indices basis_;
  std::vector<Terms> inverse_;  ///< The rows of the basis's inverse.
  std::vector<Rational> rhs_;   ///< The values of the basic variables.
  Terms y_;                     ///< The reduced costs are cost + y' column.
  Rational objective_, depth_;
  bool holds_artificials_ = false;  ///< At zero, once a vertex is found.
};

}  // namespace polyakit::detail::exact
