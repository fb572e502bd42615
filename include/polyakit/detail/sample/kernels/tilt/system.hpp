// The equations of the tilt kernel, laid out for the solver. docs/methods.md derives them.
#pragma once

#include <polyakit/detail/sample/kernels/tilt/rows.hpp>
#include <polyakit/detail/sample/problem/centre.hpp>
#include <polyakit/detail/sample/problem/pools.hpp>

namespace polyakit::detail::sampling {

/// A column for each variable or pool, with x = offset + unit * y. A tilt theta gives the column the rate
/// r = base + theta . coefficients. Then y is g / (stiffness r) for a gamma variate g or, in a bounded
/// column, a bent quantile of the density exp(-stiffness r y) on (0, 1). Each row has unit length at the
/// centre.
class TiltSystem {
 public:
  /// Dense rows are made orthonormal. Sparse ones stay as they are, so they must be far from dependent.
  enum class Layout { dense, sparse };

  /// Every bounded variable of `form` must have a finite upper bound. Its base rate takes in the
  /// tangent of (alpha - 1) log x at the centre, and the importance weight takes the rest.
  TiltSystem(const StandardForm& form, const Centre& centre, Layout layout, const Interrupt& interrupt)
      : strata(form.strata() + 1), rows(form.constraints()), gross(Vector::Zero(strata + rows)) {
    choose_columns(form, layout);
    describe_columns(form, centre);
    follow_the_determinant(form, centre);
    scale_strata(form, centre.projector.spread);
    layout == Layout::dense ? lay_out_dense(form, centre.projector, interrupt)
                            : lay_out_sparse(form, centre.projector.spread);
  }

  Index size() const { return Index(variable.size()); }
  bool has_pools() const { return members.size() > variable.size(); }

  /// For the lanes together: of a pass over the columns with a solve, and of a Hessian with its factor.
  double pass_work() const {
    double work = 120 + coefficients->pass_work + double((rows + 2) * (rows / 2 + strata));
    for (const Chunk& chunk : chunks) work += double(chunk.size()) * (chunk.is_bounded ? 22 : 2);
    return work;
  }
  double hessian_work() const {
    return 100 + coefficients->hessian_work + double(rows) * (8 + double(rows * (rows / 3 + strata)) / 4);
  }

  Index strata;  ///< The first holds the slacks, and has no equation.
  Index rows;
  /// Column c has the variables `members[k]` for k from `first_member[c]` to before `first_member[c + 1]`.
  Indices members, first_member;
  Indices variable;  ///< The first member of each column.
  Vector member_shape;
  std::vector<Chunk> chunks;
  std::unique_ptr<const TiltRows> coefficients;
  Vector in_stratum;  ///< The coefficient in the column's own stratum.
  Vector shape, offset, unit, base, leverage;
  Vector excess, stiffness, bend;  ///< See `follow_the_determinant`.
  Vector middle;                   ///< y at the centre, which meets the equations.
  Vector gross;  ///< The sum of the sizes of each equation's terms: strata, then the other rows.
  bool has_bounded_weights = false;

 private:
  void choose_columns(const StandardForm& form, Layout layout) {
    constexpr double most_pools_a_weight = 0.8;  // With more, to split them costs what they save.
    std::vector<Pool> pools = rows == 0 && form.has_no_rows_or_bounds() ? form.members() : find_pools(form);
    if (double(pools.size()) > most_pools_a_weight * double(form.weights())) pools.clear();
    for (Index i = pools.empty() ? 0 : form.weights(); i < form.size(); ++i) pools.push_back({i});
    // Loops over sparse columns are predictable if those of one length come together.
    Vector length = Vector::Zero(form.size());
    if (layout == Layout::sparse) length.head(form.weights()) = form.rows_of_each();
    const auto key = [&](const Pool& pool) {
      const Index i = pool.front();
      return std::tuple(i < form.weights() ? form.stratum[i] + 1 : 0, form.is_bounded(i), length[i]);
    };
    std::stable_sort(pools.begin(), pools.end(),
                     [&](const Pool& a, const Pool& b) { return key(a) < key(b); });
    first_member = {0};
    for (const Pool& pool : pools) {
      const auto [stratum, is_bounded, unused] = key(pool);
      if (chunks.empty() || chunks.back().stratum != stratum || chunks.back().is_bounded != is_bounded ||
          chunks.back().size() == Chunk::most_columns)
        chunks.push_back({size(), size(), stratum, is_bounded});
      ++chunks.back().end;
      variable.push_back(pool.front());
      members.insert(members.end(), pool.begin(), pool.end());
      first_member.push_back(Index(members.size()));
      has_bounded_weights |= is_bounded && stratum > 0;
    }
  }

  Vector by_column(const Vector& by_variable) const {
    Vector sums = Vector::Zero(size());
    for (Index c = 0; c < size(); ++c)
      for (Index k = first_member[c]; k < first_member[c + 1]; ++k) sums[c] += by_variable[members[k]];
    return sums;
  }

  void describe_columns(const StandardForm& form, const Centre& centre) {
    member_shape = form.alpha(members);
    shape = by_column(form.alpha);
    leverage = by_column(centre.leverage);
    offset = form.lower(variable);
    unit = centre.rate(variable).cwiseInverse();
    base = Vector::Ones(size());
    for (Index c = 0; c < size(); ++c) {
      const Index i = variable[c];
      if (!form.is_bounded(i)) continue;
      unit[c] = form.upper[i] - form.lower[i];
      base[c] = (centre.rate[i] - (shape[c] - 1) / centre.x[i]) * unit[c];
    }
    middle = (by_column(centre.x) - offset).cwiseQuotient(unit);
  }

  /// The log of det H grows about as sum leverage y / (middle r), and the importance weight falls with it. So
  /// the proposals' law is shifted: an `excess` of the rate cancels the term in y, and the `stiffness` that
  /// in y times r. What the rows hold constant needs no cancelling. Damping keeps the weights' tails light.
  void follow_the_determinant(const StandardForm& form, const Centre& centre) {
    const auto damped = [](double slope) { return slope / (1 + 2 * std::abs(slope)); };
    const Vector inverse_spread = Vector::NullaryExpr(
        form.size(), [&](Index i) { return form.is_bounded(i) ? 0 : 1 / std::sqrt(form.alpha[i]); });
    Vector slope = centre.leverage.cwiseProduct(inverse_spread);
    Projector::Workspace work(form);
    centre.projector.project(slope, work);
    slope.array() *= inverse_spread.array();
    const Vector cross = leverage.cwiseProduct(inverse_spread(variable).cwiseSign()).cwiseQuotient(shape);
    const double mean_cross = cross.dot(leverage) / leverage.sum();
    excess = stiffness = bend = Vector::Zero(size());
    for (Index c = 0; c < size(); ++c) {
      if (form.is_bounded(variable[c])) {
        follow_between_bounds(c);
      } else {
        excess[c] = damped(slope[variable[c]]);
        stiffness[c] = 1 - damped(cross[c] - mean_cross);
      }
    }
    base = (base + excess).cwiseQuotient(stiffness);
  }

  /// Beside one bound, a column acts as a gamma one. Midway, its term in H falls to zero at both bounds, so
  /// the `bend` proposes both more often. The numbers for that case keep one range's weights most even.
  void follow_between_bounds(Index c) {
    constexpr double most_slope = 0.4, midway_excess = 0.5, midway_stiffness = 0.4, midway_bend = 0.85;
    const double slope = std::min(leverage[c], most_slope), midway = 4 * middle[c] * (1 - middle[c]);
    excess[c] = slope * base[c] * (midway * midway_excess + (1 - midway));
    stiffness[c] = 1 + slope * (midway * midway_stiffness - (1 - midway));
    bend[c] = slope * midway * midway_bend;
  }

  void scale_strata(const StandardForm& form, const Vector& spread) {
    Vector squares = Vector::Zero(strata);
    for (Index i = 0; i < form.weights(); ++i) squares[form.stratum[i] + 1] += spread[i] * spread[i];
    in_stratum = Vector::Zero(size());
    for (const Chunk& chunk : chunks)
      for (Index c = chunk.begin; c < chunk.end && chunk.stratum > 0; ++c) {
        in_stratum[c] = unit[c] / std::sqrt(squares[chunk.stratum]);
        gross[chunk.stratum] += in_stratum[c] * middle[c];
      }
  }

  void lay_out_dense(const StandardForm& form, const Projector& projector, const Interrupt& interrupt) {
    const Vector factor = unit.cwiseQuotient(projector.spread(variable));
    const auto span = projector.row_basis(form, interrupt);
    const auto entry = [&](Index k, Index c) { return factor[c] * span->basis(variable[c], k); };
    for (Index k = 0; k < rows; ++k)
      for (Index c = 0; c < size(); ++c) gross[strata + k] += std::abs(entry(k, c) * middle[c]);
    coefficients = std::make_unique<DenseTiltRows>(rows, chunks, entry);
  }

  void lay_out_sparse(const StandardForm& form, const Vector& spread) {
    const SparseColumns given = SparseRows(form.all_rows().bottomRows(rows));
    const Vector lengths = (given.cwiseAbs2() * spread.cwiseAbs2()).cwiseSqrt();
    const SparseRows transposed = rows_from(size(), rows, [&](Index c, auto add) {
      for (SparseColumns::InnerIterator term(given, variable[c]); term; ++term) {
        const double entry = term.value() * unit[c] / lengths[term.row()];
        add(term.row(), entry);
        gross[strata + term.row()] += std::abs(entry * middle[c]);
      }
    });
    coefficients = std::make_unique<SparseTiltRows>(transposed.transpose());
  }
};

}  // namespace polyakit::detail::sampling
