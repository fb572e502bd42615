// Finds the strata, bounds and ranges among the rows of a polytope.
#pragma once

#include <map>

#include <polyakit/detail/compensated_sum.hpp>
#include <polyakit/detail/sample/problem/standard_form.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit::detail::sampling {

class FormBuilder {
 public:
  explicit FormBuilder(const Polytope& region) : region_(region) {}

  StandardForm build(const VectorView& alpha) && {
    find_strata();
    const Index weights = form_.weights();
    form_.lower = Vector::Zero(weights);
    form_.upper = Vector::Constant(weights, infinity);
    for (Index r = 0; r < region_.A_ub.rows(); ++r) add_inequality(read(region_.A_ub, region_.b_ub, r));
    for (Index i = 0; i < weights; ++i)
      if (form_.upper[i] >= form_.share[form_.stratum[i]]) form_.upper[i] = infinity;
    assemble(alpha);
    return std::move(form_);
  }

 private:
  struct Row {
    Terms terms;
    double rhs;
    double scale = 1;
  };
  struct Range {
    double low = -infinity, high = infinity;
  };

  /// Takes as strata the disjoint equalities with equal entries, smallest first. The variables that they
  /// leave form one more. A stratum of one variable fixes it.
  void find_strata() {
    const SparseRows& equalities = region_.A_eq;
    Indices order(equalities.rows() - 1), group(equalities.cols(), -1);
    std::iota(order.begin(), order.end(), 1);
    const auto length = [&](Index r) { return term_count(equalities, r); };
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return length(a) < length(b); });
    std::vector<double> shares;
    CompensatedSum rest(region_.b_eq[0]);
    for (Index r : order) {
      const double entry = SparseRows::InnerIterator(equalities, r).value();
      bool is_stratum = entry != 0;
      for (SparseRows::InnerIterator it(equalities, r); it && is_stratum; ++it)
        is_stratum = it.value() == entry && group[it.col()] < 0;
      if (!is_stratum) {
        other_equalities_.push_back(r);
        continue;
      }
      for (SparseRows::InnerIterator it(equalities, r); it; ++it) group[it.col()] = Index(shares.size());
      shares.push_back(region_.b_eq[r] / entry);
      rest.add(-shares.back());
      form_.log_scale -= std::log(std::abs(entry));
    }
    std::replace(group.begin(), group.end(), Index{-1}, Index(shares.size()));
    shares.push_back(rest.value());
    number_weights(group, shares);
  }

  void number_weights(const Indices& group, const std::vector<double>& shares) {
    Indices sizes(shares.size()), stratum(shares.size());
    for (Index g : group) ++sizes[g];
    std::vector<double> kept;
    for (std::size_t g = 0; g < shares.size(); ++g) {
      stratum[g] = Index(kept.size());
      if (sizes[g] > 1) kept.push_back(shares[g]);
    }
    form_.share = Eigen::Map<Vector>(kept.data(), Index(kept.size()));
    form_.fixed = Vector::Zero(region_.size);
    weight_of_.assign(group.size(), -1);
    for (std::size_t j = 0; j < group.size(); ++j) {
      if (sizes[group[j]] == 1) {
        form_.fixed[region_.live[j]] = shares[group[j]];
        continue;
      }
      weight_of_[j] = form_.weights();
      form_.origin.push_back(region_.live[j]);
      form_.stratum.push_back(stratum[group[j]]);
    }
  }

  /// A row over the weights, scaled by a power of two, so without rounding, to entries below 1.
  Row read(const SparseRows& matrix, const Vector& rhs, Index r) const {
    Row row{{}, rhs[r]};
    double largest = 0;
    for (SparseRows::InnerIterator it(matrix, r); it; ++it) {
      if (weight_of_[it.col()] < 0) {
        row.rhs -= it.value() * form_.fixed[region_.live[it.col()]];
      } else if (it.value() != 0) {
        row.terms.emplace_back(weight_of_[it.col()], it.value());
        largest = std::max(largest, std::abs(it.value()));
      }
    }
    int exponent = 0;
    std::frexp(largest, &exponent);
    const double factor = std::ldexp(1.0, -std::max(exponent, -1000));
    for (auto& term : row.terms) term.second *= factor;
    const auto has_underflowed = [](const auto& term) { return !std::isnormal(term.second); };
    row.terms.erase(std::remove_if(row.terms.begin(), row.terms.end(), has_underflowed), row.terms.end());
    row.rhs *= factor;
    row.scale = factor;
    return row;
  }

  void add_inequality(Row row) {
    if (row.terms.empty()) return;
    const auto [i, first] = row.terms.front();
    if (row.terms.size() == 1) {
      if (first > 0) form_.upper[i] = std::min(form_.upper[i], row.rhs / first);
      if (first < 0) form_.lower[i] = std::max(form_.lower[i], row.rhs / first);
      return;
    }
    if (first < 0)
      for (auto& term : row.terms) term.second = -term.second;
    Range& range = ranges_[std::move(row.terms)];
    if (first > 0) range.high = std::min(range.high, row.rhs);
    if (first < 0) range.low = std::max(range.low, -row.rhs);
  }

  void assemble(const VectorView& alpha) {
    const Index weights = form_.weights(), slacks = Index(ranges_.size()), size = weights + slacks;
    const Index equalities = Index(other_equalities_.size());
    form_.alpha = Vector::Ones(size);
    form_.alpha.head(weights) = alpha(form_.origin);
    form_.lower.conservativeResizeLike(Vector::Zero(size));
    form_.upper.conservativeResize(size);
    form_.rhs.resize(equalities + slacks);
    form_.A_eq = rows_from(equalities, weights, [&](Index k, auto add) {
      const Row row = read(region_.A_eq, region_.b_eq, other_equalities_[k]);
      for (const auto& [i, value] : row.terms) add(i, value);
      form_.rhs[k] = row.rhs;
      form_.log_scale += std::log(row.scale);
    });
    auto next = ranges_.begin();
    form_.A_ub = rows_from(slacks, weights, [&](Index s, auto add) {
      const auto& [terms, range] = *next++;
      const double sign = range.high < infinity ? 1 : -1;
      for (const auto& [i, value] : terms) add(i, sign * value);
      form_.upper[weights + s] = range.high - range.low;
      form_.rhs[equalities + s] = sign > 0 ? range.high : -range.low;
    });
    form_.interior.resize(size);
    for (std::size_t j = 0; j < weight_of_.size(); ++j)
      if (weight_of_[j] >= 0) form_.interior[weight_of_[j]] = region_.interior[Index(j)];
    form_.set_slacks(form_.interior);
    require(form_.is_inside(form_.interior),
            "the set is thinner than doubles resolve, so it cannot be sampled");
  }

  const Polytope& region_;
  StandardForm form_;
  Indices weight_of_, other_equalities_;
  std::map<Terms, Range> ranges_;
};

inline StandardForm to_standard_form(const VectorView& alpha, const Polytope& region) {
  StandardForm form;
  if (region.dimension() > 0) {
    require(region.unresolved.empty(), region.unresolved);
    form = FormBuilder(region).build(alpha);
  } else {
    form.fixed = Vector::Zero(region.size);
    form.fixed(region.live) = region.interior;
  }
  for (Index i : region.live)
    if (form.fixed[i] > 0) form.log_scale += (alpha[i] - 1) * std::log(form.fixed[i]);
  return form;
}

}  // namespace polyakit::detail::sampling
