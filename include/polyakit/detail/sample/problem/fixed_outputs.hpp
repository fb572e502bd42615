// Which outputs the equalities fix. Only those may be constant in a sound run.
#pragma once

#include <polyakit/detail/sample/projection/projector.hpp>

namespace polyakit::detail::sampling {

/// For each row of `outmat` or, if it has none, each entry of p.
inline std::vector<bool> fixed_outputs(const StandardForm& form, const RowMatrixView& outmat) {
  constexpr double rounding = 1e-11, doubtful_leverage = 1 - 10 * most_gram_error;
  std::vector<bool> is_fixed(outmat.rows() > 0 ? outmat.rows() : form.fixed.size(), true);
  if (form.size() == 0) return is_fixed;
  const StandardForm hull = form.keeping({});
  const Projector projector(hull, Vector::Ones(hull.size()), {});
  Projector::Workspace work(hull);
  const auto is_spanned = [&](Vector row) {
    const double whole = row.norm();
    projector.project(row, work);
    return row.norm() <= rounding * whole;
  };
  for (Index r = 0; r < outmat.rows(); ++r) is_fixed[r] = is_spanned(outmat.row(r).transpose()(form.origin));
  if (outmat.rows() > 0) return is_fixed;
  const Vector leverage = projector.leverage();
  for (Index i = 0; i < hull.size(); ++i)
    is_fixed[form.origin[i]] = leverage[i] > doubtful_leverage && is_spanned(Vector::Unit(hull.size(), i));
  return is_fixed;
}

}  // namespace polyakit::detail::sampling
