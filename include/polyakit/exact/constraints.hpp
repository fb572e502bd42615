// Linear constraints on a probability vector, as the user states them.
#pragma once

#include <optional>
#include <type_traits>

#include <polyakit/exact/row.hpp>
#include <polyakit/polytope.hpp>

namespace polyakit {

/// An entry of a constraint. Integers, rationals and whole floating-point numbers are exact;
/// any other double is trusted to 12 digits, and any other float to 6.
struct Number {
  Number(double x) : value(x) {}
  Number(float x) : value(x), single(true) {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Number(Integer x) : rational(Rational(std::to_string(x))) {}
  /// A Rational, or arithmetic on them.
  template <class Expression>
  Number(const __gmp_expr<mpq_t, Expression>& x) : rational(x) {
    detail::require(rational->get_den() != 0, "a rational has the denominator 0");
    rational->canonicalize();
  }

  double value = 0;
  std::optional<Rational> rational;
  bool single = false;
};

/// Where a constraint came from: a row of A_ub or of A_eq, or a bound on a variable.
struct Source {
  enum Kind { ub, eq, lower, upper };
  Kind kind;
  Index index;

  std::string name() const {
    constexpr const char* prefixes[] = {"A_ub[", "A_eq[", "the lower bound of p[", "the upper bound of p["};
    return detail::message(prefixes[kind], index, "]");
  }
};

/// Constraints on p, beside p >= 0 and sum(p) = 1. Rows of each kind are numbered in the order added.
/// Bad input throws std::invalid_argument. An infinite bound is no constraint.
class Constraints {
 public:
  using DenseView = Eigen::Ref<const RowMatrix, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
  static constexpr Index most_variables = 100'000'000;

  explicit Constraints(Index size) : size_(size) {
    detail::require(size >= 1 && size <= most_variables, "the number of variables must be from 1 to ",
                    most_variables, ", not ", size);
    rows_.emplace_back();
    rows_[0].values.assign(size, 1.0);
    rows_[0].rhs = 1;
    sources_.push_back({Source::eq, -1});
  }

  /// A p <= b.
  Constraints& add_ub(const DenseView& A, const VectorView& b) { return add_dense(Source::ub, A, b); }
  Constraints& add_ub(const SparseRows& A, const VectorView& b) { return add_sparse(Source::ub, A, b); }
  Constraints& add_ub(const std::vector<Number>& a, const Number& b) { return add_numbers(Source::ub, a, b); }

  /// A p = b.
  Constraints& add_eq(const DenseView& A, const VectorView& b) { return add_dense(Source::eq, A, b); }
  Constraints& add_eq(const SparseRows& A, const VectorView& b) { return add_sparse(Source::eq, A, b); }
  Constraints& add_eq(const std::vector<Number>& a, const Number& b) { return add_numbers(Source::eq, a, b); }

  /// low <= p[variable] <= high.
  Constraints& add_bounds(Index variable, const Number& low, const Number& high) {
    require_variable(variable);
    detail::require(low.value < detail::infinity, "bounds[", variable, "] has the lower bound ", low.value);
    detail::require(high.value > -detail::infinity, "bounds[", variable, "] has the upper bound ",
                    high.value);
    if (low.rational ? *low.rational > 0 : low.value > 0) add_bound({Source::lower, variable}, -1, low);
    if (high.rational ? *high.rational < 1 : high.value < 1) add_bound({Source::upper, variable}, 1, high);
    return *this;
  }

  Constraints& add_bounds(const VectorView& low, const VectorView& high) {
    detail::require(low.size() == size_ && high.size() == size_, "bounds must have ", size_, " entries");
    for (Index j = 0; j < size_; ++j) add_bounds(j, low[j], high[j]);
    return *this;
  }

  /// p[variable] = 0, as an alpha of 0 demands. It costs no row.
  Constraints& force_zero(Index variable) {
    require_variable(variable);
    zeros_.push_back(variable);
    return *this;
  }

  /// What every other way to add a row comes to. `row` is unscaled, with zeros in the places of its
  /// rationals. The flags tell whether its coefficients and its right-hand side were single-precision floats.
  Constraints& add_row(Source::Kind kind, detail::Row row, bool single_a = false, bool single_b = false) {
    detail::require(kind == Source::ub || kind == Source::eq, "a bound is no row; use add_bounds");
    const Source source{kind, counts_[kind]};
    const char* suffix = kind == Source::ub ? "_ub[" : "_eq[";
    const std::vector<int>& columns = row.columns;
    if (!columns.empty())
      detail::require(
          columns.front() >= 0 && columns.back() < size_ &&
              std::adjacent_find(columns.begin(), columns.end(), std::greater_equal<>()) == columns.end(),
          "A", suffix, source.index, "] has columns that are out of range or out of order");
    if (static_cast<Index>(columns.size()) == size_) row.columns = std::vector<int>();
    row.for_each([&](Index j, double value) {
      if (!std::isfinite(value))
        detail::require(false, "A", suffix, source.index, ", ", j, "] is ", value, "; it must be finite");
    });
    if (kind != Source::ub || row.rhs != detail::infinity) {
      detail::require(std::isfinite(row.rhs), "b", suffix, source.index, "] is ", row.rhs,
                      "; it must be finite");
      store(source, std::move(row), single_a, single_b);
    }
    ++counts_[kind];
    return *this;
  }

  Index size() const { return size_; }

 private:
  friend class Reduction;

  void require_variable(Index variable) const {
    detail::require(variable >= 0 && variable < size_, "there is no variable ", variable, " among ", size_);
  }

  void require_shape(Source::Kind kind, Index rows, Index columns, Index bounds) const {
    const char* suffix = kind == Source::ub ? "_ub" : "_eq";
    detail::require(rows == 0 || columns == size_, "A", suffix, " has ", columns, " columns, but there are ",
                    size_, " variables");
    detail::require(rows == bounds, "A", suffix, " has ", rows, " rows, but b", suffix, " has ", bounds);
  }

  Constraints& add_dense(Source::Kind kind, const DenseView& A, const VectorView& b) {
    require_shape(kind, A.rows(), A.cols(), b.size());
    for (Index i = 0; i < A.rows(); ++i) {
      detail::Row row;
      row.values.assign(A.row(i).begin(), A.row(i).end());
      row.rhs = b[i];
      add_row(kind, std::move(row));
    }
    return *this;
  }

  Constraints& add_sparse(Source::Kind kind, const SparseRows& A, const VectorView& b) {
    require_shape(kind, A.rows(), A.cols(), b.size());
    for (Index i = 0; i < A.rows(); ++i) {
      detail::Row row;
      for (SparseRows::InnerIterator entry(A, i); entry; ++entry) {
        row.columns.push_back(entry.index());
        row.values.push_back(entry.value());
      }
      row.rhs = b[i];
      add_row(kind, std::move(row));
    }
    return *this;
  }

  Constraints& add_numbers(Source::Kind kind, const std::vector<Number>& a, const Number& b) {
    require_shape(kind, 1, static_cast<Index>(a.size()), 1);
    detail::Row row;
    row.rhs = b.value;
    if (b.rational) row.rationals.push_back({detail::Row::rhs_index, *b.rational});
    bool single = false;
    for (Index j = 0; j < size_; ++j) {
      row.values.push_back(a[j].value);
      if (a[j].rational) row.rationals.push_back({j, *a[j].rational});
      single |= a[j].single;
    }
    return add_row(kind, std::move(row), single, b.single);
  }

  void add_bound(Source source, int sign, const Number& bound) {
    detail::Row row;
    row.columns = {static_cast<int>(source.index)};
    row.values = {1.0 * sign};
    row.rhs = sign * bound.value;
    if (bound.rational) row.rationals.push_back({detail::Row::rhs_index, sign * *bound.rational});
    store(source, std::move(row), false, bound.single);
  }

  /// |value|, or 0 if it is a whole number that its type holds exactly.
  static double inexact_size(double value, bool single) {
    const double size = std::abs(value);
    return size <= (single ? 0x1p24 : 0x1p53) && size == static_cast<double>(static_cast<long long>(size))
               ? 0
               : size;
  }

  void store(Source source, detail::Row row, bool single_a, bool single_b) {
    double inexact_a = 0;
    for (const double value : row.values) inexact_a = std::max(inexact_a, inexact_size(value, single_a));
    const double inexact_b = inexact_size(row.rhs, single_b);
    row.normalise();
    if (inexact_a > 0 || inexact_b > 0) {
      const double single = std::max(single_a * inexact_a, single_b * inexact_b);
      row.tolerance = std::max(0x1p-40 * row.scale(), std::scalbln(single, -21 - row.exponent));
    }
    compress(row);
    rows_.push_back(std::move(row));
    sources_.push_back(source);
  }

  /// Leaves the zeros out of a full row that has many.
  static void compress(detail::Row& row) {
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

  Index size_;
  detail::Rows rows_;
  std::vector<Source> sources_;
  Indices zeros_;
  Index counts_[2] = {0, 0};
};

}  // namespace polyakit
