// What is known so far about the set: which variables are zero, and which inequalities are tight.
#pragma once

#include <numeric>

#include <polyakit/detail/exact/row.hpp>

namespace polyakit::detail::exact {

inline Indices picked(const Indices& ids, const Indices& positions) {
  Indices chosen;
  for (const Index k : positions) chosen.push_back(ids[k]);
  return chosen;
}

/// The variables that may still be positive.
struct Live {
  Indices columns;
  std::vector<int> place;  ///< Each variable's position in `columns`, or -1.

  Live() = default;
  explicit Live(Index size) : columns(size), place(size) {
    std::iota(columns.begin(), columns.end(), 0);
    std::iota(place.begin(), place.end(), 0);
  }

  static Live none(Index size) {
    Live live;
    live.place.assign(size, -1);
    return live;
  }

  Index count() const { return static_cast<Index>(columns.size()); }

  Indices zeros() const {
    Indices variables;
    for (std::size_t j = 0; j < place.size(); ++j)
      if (place[j] < 0) variables.push_back(static_cast<Index>(j));
    return variables;
  }

  void remove(const Indices& variables) { mark(variables, -1); }
  void restore(const Indices& variables) { mark(variables, 0); }

  /// Calls `visit(position, value)` for each nonzero of the row in a live column.
  template <class Visit>
  void for_each(const Row& row, Visit visit) const {
    row.for_each([&](Index j, double value) {
      if (place[j] >= 0) visit(place[j], value);
    });
  }

 private:
  void mark(const Indices& variables, int flag) {
    if (variables.empty()) return;
    for (const Index j : variables) place[j] = flag;
    columns.clear();
    for (std::size_t j = 0; j < place.size(); ++j) {
      if (place[j] < 0) continue;
      place[j] = static_cast<int>(columns.size());
      columns.push_back(static_cast<Index>(j));
    }
  }
};

/// The least and greatest coefficient of a row over the live columns, zeros included.
struct CoefficientRange {
  double least = infinity, greatest = -infinity;
  Index nonzeros = 0;

  /// Whether the row is little more than a multiple of sum(p) = 1.
  bool is_offset(double rhs) const {
    return std::max(greatest - rhs, rhs - least) < least_relative_spread * std::abs(rhs);
  }
};

inline CoefficientRange coefficient_range(const Row& row, const Live& live) {
  // In locals, since a store to the result might change the row, for all that the compiler knows.
  double least = infinity, greatest = -infinity;
  Index nonzeros = 0;
  live.for_each(row, [&](Index, double value) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    ++nonzeros;
  });
  if (nonzeros < live.count()) return {std::min(least, 0.0), std::max(greatest, 0.0), nonzeros};
  return {least, greatest, nonzeros};
}

/// What a given row stands for on a face. An absent one is left out, to see whether a conflict needs it.
enum class Role : char { absent, equality, inequality };

/// A face of the set: some variables are zero, and some inequalities have become equalities.
struct Face {
  Live live;
  std::vector<Role> roles;  ///< Of the given rows.

  Indices rows_in(Role role) const {
    Indices ids;
    for (std::size_t i = 0; i < roles.size(); ++i)
      if (roles[i] == role) ids.push_back(static_cast<Index>(i));
    return ids;
  }
};

/// The numbers of the rows that describe a face. The equalities are independent, and sum(p) = 1 is first.
struct System {
  Indices equalities, inequalities;
  std::vector<Terms>
      dependences{};  ///< For each equality left out, multipliers of the given rows that sum to 0.
};

/// How far inside the inequalities a point must lie to count as interior.
enum class Margin {
  any,               ///< Strictly inside the rows as they are stored.
  beyond_tolerances  ///< Inside them however the float rows move within their tolerances.
};

}  // namespace polyakit::detail::exact
