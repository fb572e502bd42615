// Finds columns that are functions of others, as Stan's transformed parameters are. With them the draws lie
// on a curved surface and have no density, so they are left out of the product and worked out after it.
#pragma once

#include <polyakit/detail/combine/hull.hpp>
#include <polyakit/detail/combine/statistics.hpp>

namespace polyakit::detail::combining {

/// A column, its log or its logit as a polynomial in other columns and their logs.
struct Formula {
  enum class Link { identity, log, logit };

  Index column;
  Indices plain, logged;  ///< Its inputs as they are and by their logs, the most telling first.
  Link link = Link::identity;
  std::vector<Indices> terms{};  ///< Products of inputs.
  Vector coefficients{};
  double error = infinity;  ///< Relative to that of a linear formula.

  Matrix inputs(const Hull& hull, const Matrix& x) const {
    Matrix values(x.rows(), plain.size() + logged.size());
    Index k = 0;
    for (const Index j : plain) values.col(k++) = (x.col(j).array() - hull.centre[j]) / hull.spread[j];
    for (const Index j : logged) values.col(k++) = (x.col(j).array() / hull.centre[j]).max(tiny).log();
    return values;
  }

  Matrix design(const Matrix& inputs) const {
    Matrix values = Matrix::Ones(inputs.rows(), static_cast<Index>(terms.size()));
    for (Index k = 0; k < values.cols(); ++k)
      for (const Index input : terms[k]) values.col(k).array() *= inputs.col(input).array();
    return values;
  }

  Array predict(const Matrix& design) const {
    const Array linear = times(design, coefficients);
    return link == Link::identity ? linear : link == Link::log ? Array(linear.exp()) : logistic(linear);
  }

  /// Adds the products of a term and an input that are most correlated with the residuals.
  void grow(const Matrix& design, const Matrix& inputs, const Vector& residuals) {
    constexpr Index most_added = 12;
    Matrix scores = cross(design, scale_rows(inputs, residuals))
                        .cwiseAbs2()
                        .cwiseQuotient(cross(design.cwiseAbs2(), inputs.cwiseAbs2()));
    for (Index added = 0, tries = scores.size(); added < most_added && tries > 0; --tries) {
      Index parent = 0, input = 0;
      scores.maxCoeff(&parent, &input);
      scores(parent, input) = -1;
      Indices term = terms[parent];
      term.insert(std::upper_bound(term.begin(), term.end(), input), input);
      if (std::find(terms.begin(), terms.end(), term) != terms.end()) continue;
      terms.push_back(term);
      ++added;
    }
  }
};

/// Seeks formulas in draws pooled from all shards.
struct FormulaSearch {
  const Hull& hull;
  const Matrix& pool;
  std::size_t most_terms;

  /// Takes as inputs those of the first `rank` free columns whose partial correlation with column j is
  /// greatest.
  Formula best_formula(Index j, Index rank, const Mask& is_derived) const {
    const Matrix weights = hull.to_z.leftCols(rank);
    const Array precisions = times(weights, transposed(weights.row(j)));
    const Array scales = squared_row_norms(weights);
    Array strength = (scales > 0 && !is_derived).select(precisions.abs() / scales.sqrt(), -1);
    strength[j] = -1;
    Formula start{j, {}, {}};
    constexpr std::size_t most_inputs_ever = 40;
    const std::size_t most_inputs = std::min(most_terms / 2, most_inputs_ever);
    while (start.plain.size() + start.logged.size() < most_inputs) {
      Index i = 0;
      const double greatest = strength.maxCoeff(&i);
      if (!(greatest >= 0)) break;
      start.plain.push_back(i);
      if (pool.col(i).minCoeff() > 0) start.logged.push_back(i);
      strength[i] = -1;
    }
    const Array values = pool.col(j);
    const double unit = std::min(1 / std::sqrt(precisions[j]), (values - quantile(values, 0.5)).abs().mean());
    Formula best = start;
    for (const auto link : {Formula::Link::identity, Formula::Link::log, Formula::Link::logit}) {
      start.link = link;
      if (!start.plain.empty()) improve(best, start, values, unit);
    }
    return best;
  }

  /// Grows `formula` for as long as its error falls fast, and keeps the `best`.
  void improve(Formula& best, Formula formula, const Array& values, double unit) const {
    const Array odds = formula.link == Formula::Link::logit ? Array(values / (1 - values)) : values;
    const Vector target = formula.link == Formula::Link::identity ? values : Array(odds.log());
    if (!target.allFinite()) return;
    const Matrix inputs = formula.inputs(hull, pool);
    formula.terms = {{}};
    for (Index input = 0; input < inputs.cols(); ++input) formula.terms.push_back({input});
    // An odd function gains in every other round. A link must gain at once.
    double last_error = infinity, earlier_error = formula.link == Formula::Link::identity
                                                      ? infinity
                                                      : tolerance::least_formula_progress;
    while (best.error > tolerance::negligible_formula_error && formula.terms.size() <= most_terms) {
      const Matrix design = formula.design(inputs);
      formula.coefficients = least_squares(design, target);
      formula.error = (formula.predict(design) - values).abs().mean() / unit;
      if (formula.error < best.error) best = formula;
      if (!(formula.error < tolerance::least_formula_progress * earlier_error)) break;
      earlier_error = last_error;
      last_error = formula.error;
      formula.grow(design, inputs, target - times(design, formula.coefficients));
    }
  }
};

struct DerivedColumns {
  const Hull& hull;
  Matrix pool;  ///< The draws that the formulas were fitted to.
  std::vector<Formula> formulas;
  Indices columns;   ///< Those with a formula, and those that are linear in one.
  Indices suspects;  ///< Those that a formula came near to giving.

  /// The same rows with the derived columns constant, which hides them from every later step.
  Matrix without(Matrix rows) const {
    for (const Index j : columns) rows.col(j).setConstant(hull.centre[j]);
    return rows;
  }

  /// Works out the derived columns of `rows` from the others.
  Matrix restore(Matrix rows) const {
    for (const Formula& formula : formulas)
      rows.col(formula.column) = formula.predict(formula.design(formula.inputs(hull, rows)));
    const Matrix tied = hull.x(hull.z(rows));
    for (const Index j : columns) {
      // A formula's error, however slight, must not carry a column across zero.
      const double nearest = std::clamp(0.0, pool.col(j).minCoeff(), pool.col(j).maxCoeff());
      rows.col(j) = (tied.col(j).array() * nearest < 0).select(nearest, tied.col(j));
    }
    return rows;
  }
};

/// `hull` must outlive the result.
inline DerivedColumns find_derived_columns(const Shards& shards, const Hull& hull) {
  constexpr Index pooled_draws = 1500;
  const Matrix pool = shards.pooled(pooled_draws);
  const FormulaSearch search{
      hull, pool,
      static_cast<std::size_t>(count_distinct(pool.col(hull.free[0])) / tolerance::draws_per_term)};
  std::vector<Formula> formulas;
  Indices suspects;
  Mask is_derived = Mask::Zero(shards.columns());
  for (Index k = 0; k < hull.rank(); ++k) {
    poll(shards.options().interrupt);
    const Index j = hull.free[k];
    const Formula formula =
        search.best_formula(j, shards.options().parameters_first ? k + 1 : hull.rank(), is_derived);
    if (formula.error < tolerance::suspect_formula_error && formula.error >= tolerance::exact_formula_error)
      suspects.push_back(j);
    if (!(formula.error < tolerance::exact_formula_error)) continue;
    if (!shards.options().parameters_first)
      refuse(shards.column_name(j), " and ", shards.column_name(formula.plain[0]),
             " are tied by a formula, perhaps with others, so the result depends on which are the "
             "model's parameters. List those with the option columns, and any others after them");
    formulas.push_back(formula);
    const Array effects = transposed(times(hull.to_z.row(j), hull.to_x)) * hull.spread[j];
    is_derived = is_derived || effects.abs() > tolerance::least_derived_effect * hull.spread.array();
  }
  return {hull, pool, formulas, places_of(is_derived), suspects};
}

}  // namespace polyakit::detail::combining
