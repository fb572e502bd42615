// Finds columns that are functions of earlier ones, as Stan's transformed parameters are. With them the draws
// lie on a curved surface and have no density, so they are left out of the product and worked out after it.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include <polyakit/combine/algebra.hpp>
#include <polyakit/combine/hull.hpp>
#include <polyakit/combine/recoding.hpp>
#include <polyakit/combine/shards.hpp>
#include <polyakit/combine/support.hpp>
#include <polyakit/common.hpp>

namespace polyakit::detail::combining {

/// Regresses each column, its log or its logit on a polynomial in the earlier columns and their logs, in
/// draws pooled from all shards. The polynomial grows greedily for as long as its error falls fast.
class DerivedColumns {
 public:
  /// `hull` must outlive this object.
  DerivedColumns(const Shards& shards, const Hull& hull) : hull_(&hull), pool_(pooled(shards)) {
    const auto first = pool_.col(hull.free[0]);
    most_terms_ =
        std::min<Index>(static_cast<Index>(std::set<double>(first.begin(), first.end()).size()) / 8, 200);
    for (Index k = 0; k < hull.rank(); ++k) {
      poll(shards.options().interrupt);
      const Index j = hull.free[k];
      if (!inputs_.empty() && find_formula(j, 1 / hull.to_z(j, k))) continue;
      if (static_cast<Index>(inputs_.size()) + 2 >= std::min<Index>(most_terms_ / 2, 48)) continue;
      inputs_.push_back({j, false});
      if (pool_.col(j).minCoeff() > 0) inputs_.push_back({j, true});
    }
  }

  /// Nothing if no column is derived.
  std::optional<Recoding> left_out() const {
    if (formulas_.empty()) return {};
    const auto encode = [columns = kept()](const Matrix& rows) { return columns_at(rows, columns); };
    return Recoding{kept(), encode, [*this](const Matrix& rows) { return restore(rows); }, {}};
  }

  /// A column that a formula came near to giving.
  std::optional<Index> suspect() const { return suspect_; }

 private:
  /// The columns that are neither derived nor linear in one that is.
  Indices kept() const {
    Indices columns;
    for (Index j = 0; j < pool_.cols(); ++j) {
      const auto feeds = [&](const Formula& formula) {
        const Index i = formula.column;
        return std::abs(hull_->to_z.row(i).dot(hull_->to_x.col(j))) * hull_->spread[i] >
               1e-3 * hull_->spread[j];
      };
      if (std::none_of(formulas_.begin(), formulas_.end(), feeds)) columns.push_back(j);
    }
    return columns;
  }

  /// Whole rows from their kept columns.
  Matrix restore(const Matrix& rows) const {
    const Indices columns = kept();
    Matrix whole = hull_->centre.replicate(rows.rows(), 1);
    const auto put_back = [&] {
      for (Index k = 0; k < rows.cols(); ++k) whole.col(columns[k]) = rows.col(k);
    };
    put_back();
    const Matrix inputs = inputs_at(whole);
    for (const Formula& formula : formulas_) whole.col(formula.column) = formula(formula.design(inputs));
    whole = hull_->x(hull_->z(whole));
    // A formula's error, however slight, must not carry a column across zero.
    for (Index j = 0; j < whole.cols(); ++j) {
      const double low = pool_.col(j).minCoeff(), high = pool_.col(j).maxCoeff(),
                   nearest = std::clamp(0.0, low, high);
      for (double& value : whole.col(j))
        if (nearest != 0 && (nearest > 0 ? value <= 0 : value >= 0)) value = nearest;
    }
    put_back();
    return whole;
  }

  enum class Link { identity, log, logit };

  struct Input {
    Index column;
    bool is_log;
  };

  struct Formula {
    Index column;
    Link link;
    std::vector<Indices> terms;  ///< Products of inputs.
    Vector coefficients;

    Matrix design(const Matrix& inputs) const {
      Matrix values = Matrix::Ones(inputs.rows(), static_cast<Index>(terms.size()));
      for (Index k = 0; k < values.cols(); ++k)
        for (const Index input : terms[k]) values.col(k).array() *= inputs.col(input).array();
      return values;
    }

    Vector operator()(const Matrix& values) const {
      const Array linear = times(values, coefficients);
      return link == Link::identity ? linear : link == Link::log ? Array(linear.exp()) : logistic(linear);
    }
  };

  static Matrix pooled(const Shards& shards) {
    const Index each = std::min(divide_up(2500, shards.size()), shards.shortest());
    Matrix pool(each * shards.size(), shards.columns());
    for (Index m = 0; m < shards.size(); ++m) pool.middleRows(m * each, each) = shards.subsample(m, each);
    return pool;
  }

  Matrix inputs_at(const Matrix& x) const {
    Matrix inputs(x.rows(), static_cast<Index>(inputs_.size()));
    for (Index k = 0; k < inputs.cols(); ++k) {
      const auto [j, is_log] = inputs_[k];
      inputs.col(k) = is_log ? Array((x.col(j).array() / hull_->centre[j]).max(1e-300).log())
                             : Array((x.col(j).array() - hull_->centre[j]) / hull_->spread[j]);
    }
    return inputs;
  }

  /// Adds the products of a term and an input that are most correlated with the residuals.
  static void grow(Formula& formula, const Matrix& design, const Matrix& inputs, const Vector& residuals) {
    Matrix scores = cross(design, scale_rows(inputs, residuals))
                        .cwiseAbs2()
                        .cwiseQuotient(cross(design.cwiseAbs2(), inputs.cwiseAbs2()));
    for (Index added = 0, tries = scores.size(); added < 12 && tries > 0; --tries) {
      Index parent = 0, input = 0;
      scores.maxCoeff(&parent, &input);
      scores(parent, input) = -1;
      Indices term = formula.terms[parent];
      term.insert(std::upper_bound(term.begin(), term.end(), input), input);
      if (std::find(formula.terms.begin(), formula.terms.end(), term) != formula.terms.end()) continue;
      formula.terms.push_back(term);
      ++added;
    }
  }

  /// Accepts the best formula if it leaves next to nothing of `spread`, which is what a linear one leaves.
  bool find_formula(Index j, double spread) {
    const Array values = pool_.col(j);
    const Matrix inputs = inputs_at(pool_);
    const double unit = std::min(spread, (values - quantile(values, 0.5)).abs().mean());
    double least_error = 0.015;
    std::optional<Formula> best;
    for (const Link link : {Link::identity, Link::log, Link::logit}) {
      const Array odds = link == Link::logit ? Array(values / (1 - values)) : values;
      const Vector target = link == Link::identity ? values : Array(odds.log());
      if (!target.allFinite()) continue;
      Formula formula{j, link, {{}}, {}};
      for (Index input = 0; input < inputs.cols(); ++input) formula.terms.push_back({input});
      double last_error = infinity, earlier_error = infinity;  // An odd function gains in every other round.
      while (least_error > 1e-7 && static_cast<Index>(formula.terms.size()) <= most_terms_) {
        const Matrix design = formula.design(inputs);
        Matrix gram = Matrix::Zero(design.cols(), design.cols());
        add_gram(gram, design);
        const GramSolver solver(gram, 1e-12);
        formula.coefficients.setZero(design.cols());
        Vector residuals = target;
        for (int pass = 0; pass < 2; ++pass) {
          formula.coefficients += solver.solve(cross(design, residuals));
          residuals = target - times(design, formula.coefficients);
        }
        const double error = (formula(design).array() - values).abs().mean() / unit;
        if (error < least_error) std::tie(least_error, best) = std::pair(error, formula);
        if (error < 0.2) suspect_ = j;
        if (!(error < 0.85 * earlier_error)) break;
        earlier_error = std::exchange(last_error, error);
        grow(formula, design, inputs, residuals);
      }
    }
    if (best) formulas_.push_back(*best);
    return best.has_value();
  }

  const Hull* hull_;
  Matrix pool_;
  std::optional<Index> suspect_;
  Index most_terms_;
  std::vector<Input> inputs_;
  std::vector<Formula> formulas_;
};

}  // namespace polyakit::detail::combining
