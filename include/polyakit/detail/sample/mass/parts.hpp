// Splits the integral of a standard form into a product of smaller ones.
#pragma once

#include <cmath>

#include <polyakit/detail/sample/problem/blocks.hpp>

namespace polyakit::detail::mass {

using Eigen::indexing::all;
using sampling::Block, sampling::Columns, sampling::Pool, sampling::StandardForm;

/// The log of the integral of prod x^(alpha - 1) where the x sum to `share`.
inline double log_beta(const Vector& alpha, double share = 1) {
  double sum = (alpha.sum() - 1) * std::log(share) - std::lgamma(alpha.sum());
  for (double a : alpha) sum += std::lgamma(a);
  return sum;
}

/// The integral is exp(log_constant) times those of the forms. A form without factors has its weights in the
/// order of their strata.
struct Parts {
  double log_constant = 0;
  std::vector<StandardForm> forms;
};

/// For a form that has no walls.
inline Parts split(const StandardForm& form) {
  if (form.factors.count() > 0) return {0, {form}};
  Parts parts;
  const std::vector<Indices> members = form.members();
  const Columns columns = list_columns(form);
  std::vector<std::vector<Pool>> pools(form.strata());
  for (const Pool& pool : sampling::find_pools(form)) {
    pools[form.stratum[pool.front()]].push_back(pool);
    parts.log_constant += log_beta(form.alpha(pool));
  }
  Vector rhs = form.rhs;
  for (const Block& block : find_blocks(form, columns, members, rhs))
    parts.forms.push_back(form_of(block, form, rhs, columns, pools));
  return parts;
}

}  // namespace polyakit::detail::mass
