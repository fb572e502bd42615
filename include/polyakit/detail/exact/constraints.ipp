// The bodies of exact/constraints.hpp.
#pragma once

#include <polyakit/exact/constraints.hpp>

namespace polyakit {
namespace detail::exact {

/// |value|, or 0 if it is a whole number that its type holds exactly.
inline double inexact_size(double value, bool single) {
  const double size = std::abs(value);
  const bool is_whole = size <= (single ? most_whole_float : most_whole_double) &&
                        size == static_cast<double>(static_cast<long long>(size));
  return is_whole ? 0 : size;
}

/// Leaves the zeros out of a full row that has many.
inline void compress(Row& row) {
  const std::size_t zeros = std::count(row.values.begin(), row.values.end(), 0.0);
  if (!row.columns.empty() || 2 * zeros <= row.values.size()) return;
  std::vector<int> columns;
  std::vector<double> values;
  row.for_each([&](Index j, double value) {
    columns.push_back(static_cast<int>(j));
    values.push_back(value);
  });
  row.columns = std::move(columns);
  row.values = std::move(values);
}

/// The row, scaled, with the tolerance that its floats earn.
inline Row make_row(SparseRow a, const Number& b, Index total, bool in_simplex) {
  Row row;
  row.columns = std::move(a.columns);
  row.values = std::move(a.values);
  if (b.rational || (total > 1 && b.value != 0))
    row.rationals.push_back({Row::rhs_index, b.rational.value_or(b.value) / total});
  else
    row.rhs = b.value;
  for (auto& [column, value] : a.rationals) {
    value.canonicalize();
    row.rationals.push_back({column, std::move(value)});
  }

  double inexact_a = 0;
  for (const double value : row.values) inexact_a = std::max(inexact_a, inexact_size(value, a.single));
  const double inexact_b = inexact_size(b.value, b.single);
  row.normalise();
  if (inexact_a > 0 || inexact_b > 0) {
    const double largest_single = std::max(a.single * inexact_a, b.single * inexact_b);
    // A row of a few terms reaches only a few groups, which hold that share of the scaled p.
    const double terms = double(row.rationals.size() + row.values.size() -
                                std::count(row.values.begin(), row.values.end(), 0.0));
    if (in_simplex)
      row.tolerance =
          std::clamp(std::max(terms, 1.0) / double(total), least_share_of_groups, 1.0) *
          std::max(twelve_digits * row.scale(), six_digits * std::scalbln(largest_single, -row.exponent));
    else
      row.tolerance = largest_single > 0 ? six_digits : twelve_digits;
  }
  compress(row);
  return row;
}

inline bool has_sound_columns(const SparseRow& a, Index size) {
  const std::vector<int>& columns = a.columns;
  if (columns.empty()) return a.values.empty() || Index(a.values.size()) == size;
  return columns.size() == a.values.size() && columns.front() >= 0 && columns.back() < size &&
         std::adjacent_find(columns.begin(), columns.end(), std::greater_equal<>()) == columns.end();
}

/// Whether the rationals are in rising order, and each stands on a zero. Any other double there would set the
/// row's scale and tolerance, although the rational replaces it. The columns must be sound.
inline bool has_sound_rationals(const SparseRow& a) {
  std::size_t k = 0;
  const auto column_here = [&] { return a.columns.empty() ? Index(k) : a.columns[k]; };
  for (const auto& [column, value] : a.rationals) {
    while (k < a.values.size() && column_here() != column) ++k;
    if (k == a.values.size() || a.values[k] != 0 || value.get_den() == 0) return false;
    ++k;
  }
  return true;
}

}  // namespace detail::exact

POLYAKIT_INLINE SparseRow& SparseRow::push(Index column, const Number& value) {
  detail::require(column >= 0 && column < Constraints::most_variables, "there is no variable ", column);
  columns.push_back(static_cast<int>(column));
  values.push_back(value.value);
  if (value.rational) rationals.emplace_back(column, *value.rational);
  single |= value.single;
  return *this;
}

POLYAKIT_INLINE Constraints::Constraints(Index size) : size_(size) {
  detail::require(size >= 1 && size <= most_variables, "the number of variables must be from 1 to ",
                  most_variables, ", not ", size);
  rows_.emplace_back();
  rows_[0].values.assign(size, 1.0);
  rows_[0].rhs = 1;
  sources_.push_back({Source::eq, -1});
}

POLYAKIT_INLINE Constraints::Constraints(const Indices& group) : Constraints(Index(group.size())) {
  const auto [least, greatest] = std::minmax_element(group.begin(), group.end());
  detail::require(*least == 0 && *greatest < size_, "groups must be numbered from 0, with no gap");
  total_ = *greatest + 1;
  if (total_ == 1) return;
  group_ = group;
  std::vector<SparseRow> sums(total_);
  for (Index j = 0; j < size_; ++j) sums[group[j]].push(j, 1.0);
  for (SparseRow& sum : sums) {
    detail::require(!sum.columns.empty(), "groups must be numbered from 0, with no gap");
    const Source source{Source::group, sum.columns[0]};
    store(source, std::move(sum), 1.0);
  }
}

POLYAKIT_INLINE Constraints Constraints::in_space(Index size) {
  Constraints constraints(size);
  constraints.in_simplex_ = false;
  constraints.rows_[0].values.assign(size, 0.0);
  constraints.rows_[0].rhs = 0;
  return constraints;
}

POLYAKIT_INLINE Constraints& Constraints::add_row(Source::Kind kind, SparseRow a, const Number& b) {
  detail::require(kind == Source::ub || kind == Source::eq, "a bound is no row; use add_bounds");
  const Source source{kind, counts_[kind]};
  const char* suffix = kind == Source::ub ? "_ub[" : "_eq[";
  detail::require(detail::exact::has_sound_columns(a, size_), "A", suffix, source.index,
                  "] has columns that are out of range or out of order");
  detail::require(
      detail::exact::has_sound_rationals(a), "A", suffix, source.index,
      "] has a rational that is out of order, stands on no zero of `values`, or has the denominator 0");
  if (static_cast<Index>(a.columns.size()) == size_) a.columns = std::vector<int>();
  for (std::size_t k = 0; k < a.values.size(); ++k)
    if (!std::isfinite(a.values[k]))
      detail::refuse("A", suffix, source.index, ", ", a.columns.empty() ? int(k) : a.columns[k], "] is ",
                     a.values[k], "; it must be finite");
  if (kind != Source::ub || b.value != detail::infinity) {
    detail::require(std::isfinite(b.value), "b", suffix, source.index, "] is ", b.value,
                    "; it must be finite");
    store(source, std::move(a), b);
  }
  ++counts_[kind];
  return *this;
}

POLYAKIT_INLINE Constraints& Constraints::add_bounds(Index variable, const Number& low, const Number& high) {
  require_variable(variable);
  detail::require(low.value < detail::infinity, "bounds[", variable, "] has the lower bound ", low.value);
  detail::require(high.value > -detail::infinity, "bounds[", variable, "] has the upper bound ", high.value);
  const bool is_above_zero = low.rational ? *low.rational > 0 : low.value > 0;
  const bool is_below_one = high.rational ? *high.rational < 1 : high.value < 1;
  if (in_simplex_ ? is_above_zero : std::isfinite(low.value)) {
    Number negated = low.rational ? Number(-*low.rational) : Number(-low.value);
    negated.single = low.single;
    store({Source::lower, variable}, {{int(variable)}, {-1}, {}}, negated);
  }
  if (in_simplex_ ? is_below_one : std::isfinite(high.value))
    store({Source::upper, variable}, {{int(variable)}, {1}, {}}, high);
  return *this;
}

POLYAKIT_INLINE Constraints& Constraints::add_bounds(const VectorView& low, const VectorView& high) {
  detail::require(low.size() == size_ && high.size() == size_, "bounds must have ", size_, " entries");
  for (Index j = 0; j < size_; ++j) add_bounds(j, low[j], high[j]);
  return *this;
}

POLYAKIT_INLINE Constraints& Constraints::force_zero(Index variable) {
  require_variable(variable);
  if (!in_simplex_) return add_bounds(variable, 0, 0);
  zeros_.push_back(variable);
  return *this;
}

POLYAKIT_INLINE Constraints& Constraints::force_zeros(const VectorView& alpha) {
  detail::require(alpha.size() == size_, "alpha has ", alpha.size(), " entries, but there are ", size_,
                  " variables");
  for (Index j = 0; j < size_; ++j)
    if (alpha[j] == 0) force_zero(j);
  return *this;
}

POLYAKIT_INLINE void Constraints::require_variable(Index variable) const {
  detail::require(variable >= 0 && variable < size_, "there is no variable ", variable, " among ", size_);
}

POLYAKIT_INLINE void Constraints::require_shape(Source::Kind kind, Index rows, Index columns,
                                                Index bounds) const {
  const char* suffix = kind == Source::ub ? "_ub" : "_eq";
  detail::require(rows == 0 || columns == size_, "A", suffix, " has ", columns, " columns, but there are ",
                  size_, " variables");
  detail::require(rows == bounds, "A", suffix, " has ", rows, " rows, but b", suffix, " has ", bounds);
}

POLYAKIT_INLINE Constraints& Constraints::add_dense(Source::Kind kind, const DenseView& A,
                                                    const VectorView& b) {
  require_shape(kind, A.rows(), A.cols(), b.size());
  for (Index i = 0; i < A.rows(); ++i) add_row(kind, {{}, {A.row(i).begin(), A.row(i).end()}, {}}, b[i]);
  return *this;
}

POLYAKIT_INLINE Constraints& Constraints::add_sparse(Source::Kind kind, const SparseRows& A,
                                                     const VectorView& b) {
  require_shape(kind, A.rows(), A.cols(), b.size());
  for (Index i = 0; i < A.rows(); ++i) {
    SparseRow a;
    for (SparseRows::InnerIterator entry(A, i); entry; ++entry) a.push(entry.index(), entry.value());
    add_row(kind, std::move(a), b[i]);
  }
  return *this;
}

POLYAKIT_INLINE Constraints& Constraints::add_numbers(Source::Kind kind, const std::vector<Number>& a,
                                                      const Number& b) {
  require_shape(kind, 1, static_cast<Index>(a.size()), 1);
  SparseRow row;
  for (Index j = 0; j < size_; ++j) row.push(j, a[j]);
  return add_row(kind, std::move(row), b);
}

POLYAKIT_INLINE void Constraints::store(Source source, SparseRow a, const Number& b) {
  rows_.push_back(detail::exact::make_row(std::move(a), b, total_, in_simplex_));
  sources_.push_back(source);
}

}  // namespace polyakit
