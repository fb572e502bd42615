// Which outputs the equalities fix. Only those may be constant in a sound run.
#pragma once

#include <polyakit/detail/sample/problem/target.hpp>

namespace polyakit::detail::sampling {

/// For each row of `outmat` or, if it has none, each entry of p.
inline std::vector<bool> fixed_outputs(const Target& target, const RowMatrixView& outmat) {
  constexpr double rounding = 1e-11, doubtful_leverage = 1 - 10 * most_gram_error;
  const StandardForm& form = *target.form;
  std::vector<bool> is_fixed(target.output_count(outmat), true);
  if (form.size() == 0) return is_fixed;
  if (target.chart && outmat.rows() == 0) {  // The reduction has found them all.
    for (Index i = 0; i < target.size(); ++i) is_fixed[i] = term_count(target.chart->to_user.M, i) == 0;
    return is_fixed;
  }
  const StandardForm hull = form.keeping({});
  const Projector projector(hull, Vector::Ones(hull.size()), {});
  Projector::Workspace work(hull);
  const auto is_spanned = [&](Vector row) {
    const double whole = row.norm();
    projector.project(row, work);
    return row.norm() <= rounding * whole;
  };
  const RowMatrix outputs = target.over_weights(outmat);
  for (Index r = 0; r < outputs.rows(); ++r) is_fixed[r] = is_spanned(outputs.row(r).transpose());
  if (outmat.rows() > 0) return is_fixed;
  const Vector leverage = projector.leverage();
  for (Index i = 0; i < hull.size(); ++i)
    is_fixed[form.origin[i]] = leverage[i] > doubtful_leverage && is_spanned(Vector::Unit(hull.size(), i));
  return is_fixed;
}

}  // namespace polyakit::detail::sampling
