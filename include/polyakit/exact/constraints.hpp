// Linear constraints on a probability vector or on any point, as the user states them.
#pragma once

#include <optional>
#include <type_traits>

#include <polyakit/detail/exact/row.hpp>
#include <polyakit/exact/source.hpp>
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

/// The coefficients of one constraint, given by those that are not zero.
struct SparseRow {
  /// Columns must come in rising order.
  SparseRow& push(Index column, const Number& value);

  std::vector<int> columns;  ///< Rising. It may be empty if `values` covers every column.
  std::vector<double> values;
  std::vector<std::pair<Index, Rational>> rationals;  ///< By rising column. `values` must be 0 there.
  bool single = false;                                ///< Whether any value was a single-precision float.
};

/// Constraints on p, beside p >= 0 and sum(p) = 1. Rows of each kind are numbered in the order added.
/// Bad input throws std::invalid_argument. An infinite bound is no constraint.
class Constraints {
 public:
  using DenseView = Eigen::Ref<const RowMatrix, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
  static constexpr Index most_variables = 100'000'000;

  explicit Constraints(Index size);
  /// Each group sums to 1, in place of all p. `group` has a number for each variable, from 0 and with no gap.
  explicit Constraints(const Indices& group);
  /// With no simplex implied: the variables are free until bounded, and may have any units.
  static Constraints in_space(Index size);

  /// A p <= b.
  Constraints& add_ub(const DenseView& A, const VectorView& b) { return add_dense(Source::ub, A, b); }
  Constraints& add_ub(const SparseRows& A, const VectorView& b) { return add_sparse(Source::ub, A, b); }
  Constraints& add_ub(const std::vector<Number>& a, const Number& b) { return add_numbers(Source::ub, a, b); }

  /// A p = b.
  Constraints& add_eq(const DenseView& A, const VectorView& b) { return add_dense(Source::eq, A, b); }
  Constraints& add_eq(const SparseRows& A, const VectorView& b) { return add_sparse(Source::eq, A, b); }
  Constraints& add_eq(const std::vector<Number>& a, const Number& b) { return add_numbers(Source::eq, a, b); }

  /// a p <= b if `kind` is Source::ub, and a p = b if it is Source::eq.
  Constraints& add_row(Source::Kind kind, SparseRow a, const Number& b);

  /// low <= p[variable] <= high.
  Constraints& add_bounds(Index variable, const Number& low, const Number& high);
  Constraints& add_bounds(const VectorView& low, const VectorView& high);

  /// p[variable] = 0. In a simplex it costs no row.
  Constraints& force_zero(Index variable);
  /// The same for each variable whose alpha is 0.
  Constraints& force_zeros(const VectorView& alpha);

  Index size() const { return size_; }

 private:
  friend class Reduction;

  void require_variable(Index variable) const;
  void require_shape(Source::Kind kind, Index rows, Index columns, Index bounds) const;
  Constraints& add_dense(Source::Kind kind, const DenseView& A, const VectorView& b);
  Constraints& add_sparse(Source::Kind kind, const SparseRows& A, const VectorView& b);
  Constraints& add_numbers(Source::Kind kind, const std::vector<Number>& a, const Number& b);
  void store(Source source, SparseRow a, const Number& b);

  Index size_;
  detail::exact::Rows rows_;
  std::vector<Source> sources_;
  Indices zeros_, group_;
  /// The number of groups. Rows are stored for p / total, which sums to 1.
  Index total_ = 1;
  bool in_simplex_ = true;
  Index counts_[2] = {0, 0};  ///< Of the rows of A_ub and of A_eq.
};

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/exact/constraints.ipp>
#endif
