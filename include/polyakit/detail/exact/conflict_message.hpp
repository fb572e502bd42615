// Puts a conflict between constraints into words.
#pragma once

#include <iomanip>

#include <polyakit/detail/check.hpp>
#include <polyakit/exact/infeasible_error.hpp>

namespace polyakit::detail::exact {

/// "a, b and c".
inline std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t k = 0; k < names.size(); ++k)
    text += (k == 0 ? "" : k + 1 < names.size() ? ", " : " and ") + names[k];
  return text;
}

/// "p[1]" and "p[4]", or the first of many and a count of the others.
inline std::vector<std::string> subscripts(const char* array, const Indices& indices, std::size_t most) {
  const std::size_t shown = indices.size() > most + 1 ? most : indices.size();
  std::vector<std::string> names;
  for (std::size_t k = 0; k < shown; ++k) names.push_back(message(array, "[", indices[k], "]"));
  if (shown < indices.size()) names.push_back(message(indices.size() - shown, " more"));
  return names;
}

/// `wanted` is the right-hand side of the first row.
inline std::string describe(const InfeasibleError::Conflict& conflict, double wanted,
                            bool in_simplex = true) {
  const auto& certificate = conflict.certificate;
  if (certificate.empty()) return "every alpha is 0, so p cannot sum to 1";
  constexpr std::size_t most_rows = 8, most_bounds = 3, most_zeros = 5;  // That are named.
  Indices by_kind[4];
  for (std::size_t k = conflict.reach ? 1 : 0; k < certificate.size(); ++k)
    by_kind[certificate[k].source.kind].push_back(certificate[k].source.index);
  std::vector<std::string> parts = subscripts("A_ub", by_kind[Source::ub], most_rows);
  for (const std::string& name : subscripts("A_eq", by_kind[Source::eq], most_rows)) parts.push_back(name);
  for (const Source::Kind kind : {Source::lower, Source::upper})
    if (const Indices& variables = by_kind[kind]; !variables.empty())
      parts.push_back(message(kind == Source::lower ? "the lower bound" : "the upper bound",
                              variables.size() > 1 ? "s" : "", " of ",
                              listed(subscripts(in_simplex ? "p" : "x", variables, most_bounds))));
  const std::string given =
      conflict.zeros.empty()
          ? ""
          : message(", given that ", listed(subscripts("alpha", conflict.zeros, most_zeros)),
                    conflict.zeros.size() == 1 ? " is 0" : " are 0");

  const char* opening = !in_simplex ? "no point satisfies " : "no probability vector satisfies ";
  if (!conflict.reach)
    return message(opening, listed(parts), certificate.size() > 1 ? " together" : "", given);
  constexpr int digits = 13;  // One more than floats are trusted to.
  const Source& source = certificate[0].source;
  return message(std::setprecision(digits), opening, source.name(), " @ p ",
                 source.kind == Source::ub ? "<= " : "== ", wanted, ": it can only reach from ",
                 conflict.reach->first, " to ", conflict.reach->second,
                 parts.empty() ? "" : " within the bounds", given);
}

}  // namespace polyakit::detail::exact
