// What a mass needs of a problem, beside its alphas and standard form.
#pragma once

#include <polyakit/polytope.hpp>

namespace polyakit::detail::sampling {

struct Measure {
  Indices group;  ///< The first three are the polytope's.
  double log_jacobian = 0;
  std::string why_no_mass;
  SparseRows point_rows;  ///< The equalities, if they leave one point. Its form has no rows.
};

inline Measure measure_of(const Polytope& region) {
  return {region.group, region.log_jacobian, region.why_no_mass,
          region.dimension() == 0 ? region.A_eq : SparseRows()};
}

}  // namespace polyakit::detail::sampling
