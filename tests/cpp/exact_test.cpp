#include <boost/core/lightweight_test.hpp>

#include <random>

#include <polyakit/exact/reduce.hpp>

using namespace polyakit;

void float_shares_mean_what_was_meant() {
  Matrix strata(3, 6);
  strata << Matrix::Identity(3, 3), Matrix::Identity(3, 3);
  const Reduction set = reduce(Constraints(6).add_ub(strata, Eigen::Vector3d(0.1, 0.2, 0.7)));
  BOOST_TEST_EQ(set.dimension(), 3);
  BOOST_TEST_EQ(set.polytope.dimension(), 3);
  BOOST_TEST(set.implied_rows == (Indices{0, 1, 2}));
  BOOST_TEST(set.contains(set.interior_point()));
}

void rationals_are_exact() {
  const Rational third(1, 3), hair("1/1000000000000000000000000000000");
  const Reduction slab = reduce(Constraints(3).add_ub({1, 0, 0}, third + hair).add_ub({-1, 0, 0}, -third));
  BOOST_TEST_EQ(slab.dimension(), 2);
  BOOST_TEST(!slab.polytope.unresolved.empty());
  const std::vector<Rational> p = slab.exact_interior_point();
  BOOST_TEST(3 * p[0] > 1 && 3 * (p[0] - hair) < 1 && slab.contains(p));
  BOOST_TEST(reduce(Constraints(2).add_eq({10, 0}, 1)).range(Eigen::Vector2d(1, 0)) == std::pair(0.1, 0.1));
}

void a_conflict_is_explained() {
  try {
    reduce(Constraints(4).add_ub({1, 0, 0, 0}, 0.5).add_eq({1, 2, 3, 4}, 3.5).force_zero(3));
    BOOST_ERROR("the set is empty");
  } catch (const InfeasibleError& error) {
    BOOST_TEST_EQ(error.conflict.certificate.size(), 1u);
    BOOST_TEST_EQ(error.conflict.certificate[0].source.name(), "A_eq[0]");
    BOOST_TEST(error.conflict.zeros == Indices{3});
    BOOST_TEST(error.conflict.reach == std::pair(1.0, 3.0));
  }
}

void bad_input_throws() {
  BOOST_TEST_THROWS(Constraints(0), std::invalid_argument);
  BOOST_TEST_THROWS(Constraints(2).add_eq({1, 2, 3}, 1), std::invalid_argument);
  BOOST_TEST_THROWS(Constraints(2).add_eq({1, std::nan("")}, 1), std::invalid_argument);
  BOOST_TEST_THROWS(Constraints(2).add_eq({1, 0}, Rational(1, 0)), std::invalid_argument);
  BOOST_TEST_THROWS(Constraints(2).add_ub(Matrix::Ones(2, 2), Vector::Ones(3)), std::invalid_argument);
  BOOST_TEST_THROWS(Constraints(2).add_row(Source::upper, {}, 0), std::invalid_argument);
  BOOST_TEST_THROWS(Constraints(2).force_zero(2), std::invalid_argument);
}

void sparse_rows_are_exact() {
  const Rational third(1, 3), hair = Rational(1) >> 100;
  const auto with_cap = [&](const Rational& cap) {
    return reduce(Constraints(5)
                      .add_row(Source::eq, SparseRow().push(1, third).push(3, -1), 0)
                      .add_row(Source::ub, SparseRow().push(1, -1), Rational(-1, 2))
                      .add_row(Source::ub, SparseRow().push(0, 0).push(3, 6), cap));
  };
  BOOST_TEST(with_cap(1).implied_rows == (Indices{0, 1}));
  BOOST_TEST_EQ(with_cap(1).exact_interior_point()[3], Rational(1, 6));
  BOOST_TEST_EQ(with_cap(1 + hair).dimension(), 3);
  BOOST_TEST_THROWS(with_cap(1 - hair), InfeasibleError);

  const SparseRow full{{}, {0, 1}, {{0, -third}}};
  BOOST_TEST_EQ(reduce(Constraints(2).add_row(Source::eq, full, 0)).exact_interior_point()[1],
                Rational(1, 4));
  BOOST_TEST_EQ(reduce(Constraints(2).add_row(Source::eq, {}, 0)).dimension(), 1);
  BOOST_TEST_THROWS(reduce(Constraints(2).add_row(Source::ub, {}, -1)), InfeasibleError);
}

void bad_sparse_rows_throw() {
  const Rational half(1, 2);
  BOOST_TEST_THROWS(SparseRow().push(-1, 1), std::invalid_argument);
  BOOST_TEST_THROWS(SparseRow().push(Index{1} << 32, 1), std::invalid_argument);
  for (const SparseRow& a : std::vector<SparseRow>{
           SparseRow().push(3, 1),
           SparseRow().push(1, 1).push(0, 1),
           SparseRow().push(1, 1).push(1, half),
           SparseRow().push(1, std::nan("")),
           {{-1}, {1}, {}},
           {{0, 1}, {1}, {}},
           {{}, {1, 1}, {}},
           {{0}, {0}, {{1, half}}},
           {{}, {0, 0, 0}, {{3, half}}},
           {{0, 1}, {0, 0}, {{1, half}, {0, half}}},
       })
    BOOST_TEST_THROWS(Constraints(3).add_row(Source::ub, a, 1), std::invalid_argument);
}

void a_rational_means_its_value_alone() {
  const SparseRow twice{{0}, {0.5}, {{0, Rational(1, 3)}}};
  BOOST_TEST_THROWS(Constraints(2).add_row(Source::eq, twice, 0), std::invalid_argument);
  // GMP's arithmetic assumes lowest terms and a positive denominator, which its constructor does not give.
  const SparseRow raw{{0}, {0}, {{0, Rational(2, -6)}}};
  const Reduction set = reduce(Constraints(2).add_row(Source::eq, raw, Rational(-1, 9)));
  BOOST_TEST_EQ(set.exact_interior_point()[0], Rational(1, 3));
}

void zero_alphas_force_zeros() {
  const Reduction set = reduce(Constraints(4).force_zeros(Eigen::Vector4d(0, 1e-300, -0.0, 2)));
  BOOST_TEST(set.zero_variables == (Indices{0, 2}));
  BOOST_TEST_EQ(set.dimension(), 1);
  BOOST_TEST_THROWS(reduce(Constraints(2).force_zeros(Vector::Zero(2))), InfeasibleError);
  BOOST_TEST_THROWS(Constraints(2).force_zeros(Vector::Ones(3)), std::invalid_argument);
}

/// p[i] <= p[parent(i)] for each i above 0.
Constraints tree(Index n, Index (*parent)(Index)) {
  SparseRows rows(n - 1, n);
  for (Index i = 1; i < n; ++i) {
    rows.insert(i - 1, parent(i)) = -1;
    rows.insert(i - 1, i) = 1;
  }
  return Constraints(n).add_ub(rows, Vector::Zero(n - 1));
}

void sparse_rows_and_bounds() {
  const Index n = 300;
  for (Constraints order :
       {tree(n, [](Index i) { return i - 1; }), tree(n, [](Index) { return Index{0}; })}) {
    const auto [low, high] = reduce(order).range(Vector::Unit(n, 0));
    BOOST_TEST(std::abs(low - 1.0 / n) < 1e-9 && std::abs(high - 1) < 1e-9);
    BOOST_TEST_EQ(reduce(Constraints(order).add_bounds(0, 0, Rational(1, n))).dimension(), 0);
    BOOST_TEST_THROWS(reduce(order.add_bounds(Vector::Zero(n), Vector::Constant(n, 0.003))), InfeasibleError);
  }
}

void an_interrupt_stops_it() {
  const Interrupt stop = [] { throw std::range_error("stop"); };
  BOOST_TEST_THROWS(reduce(Constraints(3).add_eq({1, 2, 3}, 2), stop), std::range_error);
}

/// Rows through a planted point, or a hair beside it, which send the reduction down all its paths.
void planted_points_are_never_lost() {
  std::mt19937 engine(1);
  const auto below = [&](int count) { return static_cast<int>(engine() % count); };
  for (int trial = 0; trial < 400; ++trial) {
    const int n = 2 + below(6);
    std::vector<Rational> point(n), a(n);
    for (int k = 0; k < 7; ++k) point[below(n)] += Rational(1, 7);
    const Rational hair = Rational(1) >> (10 + below(90));
    Constraints constraints(n);
    for (int i = below(8); i > 0; --i) {
      const int kind = below(4);
      Rational b;
      for (int j = 0; j < n; ++j) {
        a[j] = kind == 0   ? Rational(-a[j])
               : kind == 1 ? Rational(hair * below(3) - a[j])
                           : Rational(below(5) - 2);
        b += a[j] * point[j];
      }
      const std::vector<Number> row(a.begin(), a.end());
      below(3) == 0 ? constraints.add_eq(row, b) : constraints.add_ub(row, b + below(2) * hair);
    }
    const Reduction set = reduce(constraints);
    BOOST_TEST(set.contains(point) && set.contains(set.exact_interior_point()));
  }
}

void a_set_in_space_keeps_its_units_and_origin() {
  // A diamond in x0 and x1, with x2 fixed by an equality and x3 by two inequalities.
  Constraints constraints = Constraints::in_space(4);
  for (const int a : {1, -1})
    for (const double b : {1e-9, -1e-9}) constraints.add_ub({a, b, 1, 0}, 3);
  constraints.add_eq({0, 0, 3, 0}, -1).add_ub({0, 0, 0, 1}, -7).add_bounds(3, -7, 1000);
  const Reduction set = reduce(constraints);
  const Polytope& rounded = set.polytope;
  BOOST_TEST(set.dimension() == 2 && rounded.dimension() == 2 && !rounded.in_simplex);
  BOOST_TEST(set.fixed_variables() == (Indices{2, 3}) && rounded.live == (Indices{0, 1}));
  BOOST_TEST(set.implied_rows == Indices{4});
  BOOST_TEST(rounded.fixed == Eigen::Vector4d(0, 0, -1.0 / 3, -7));
  BOOST_TEST(rounded.b_ub.isApprox(Vector::Constant(4, 10.0 / 3)) && rounded.A_ub.coeff(0, 1) == 1e-9);
  BOOST_TEST_LT(std::abs(set.range(Eigen::Vector4d(0, 1, 0, 0)).second - 1e10 / 3), 1e-5);
  BOOST_TEST(set.contains(set.interior_point()) && set.contains(set.exact_interior_point()));
  BOOST_TEST(!set.contains(Eigen::Vector4d(3, 1e9, -1.0 / 3, -7)));
}

void a_set_in_space_may_be_empty_or_unbounded() {
  const Constraints corner = Constraints::in_space(2).add_bounds(0, -1, 1).add_ub({1, 1}, -5);
  BOOST_TEST_THROWS(reduce(Constraints(corner).force_zero(1)), InfeasibleError);
  try {
    reduce(corner);
    BOOST_ERROR("the set is unbounded");
  } catch (const std::invalid_argument& error) {
    BOOST_TEST(std::string(error.what()).find("x[1] can fall") != std::string::npos);
  }
}

void planted_points_in_space_are_never_lost() {
  std::mt19937 engine(2);
  const auto below = [&](int count) { return static_cast<int>(engine() % count); };
  for (int trial = 0; trial < 300; ++trial) {
    const int n = 1 + below(7);
    Constraints constraints = Constraints::in_space(n);
    std::vector<Rational> point;
    for (int j = 0; j < n; ++j) {
      point.push_back(Rational(below(21) - 10) / 3);
      constraints.add_bounds(j, point[j] - below(2), point[j] + 1000 * below(3));
    }
    for (int rows = below(8); rows > 0; --rows) {
      std::vector<Number> a;
      Rational b;
      for (int j = 0; j < n; ++j) {
        a.emplace_back(below(5) - 2);
        b += *a[j].rational * point[j];
      }
      below(4) == 0 ? constraints.add_eq(a, b) : constraints.add_ub(a, b + Rational(below(2)) / 10'000'000);
    }
    const Reduction set = reduce(constraints);
    BOOST_TEST(set.contains(point) && set.contains(set.exact_interior_point()));
    BOOST_TEST_EQ(set.dimension(), set.polytope.dimension());
  }
}

int main() {
  float_shares_mean_what_was_meant();
  rationals_are_exact();
  a_conflict_is_explained();
  bad_input_throws();
  sparse_rows_are_exact();
  bad_sparse_rows_throw();
  a_rational_means_its_value_alone();
  zero_alphas_force_zeros();
  sparse_rows_and_bounds();
  an_interrupt_stops_it();
  planted_points_are_never_lost();
  a_set_in_space_keeps_its_units_and_origin();
  a_set_in_space_may_be_empty_or_unbounded();
  planted_points_in_space_are_never_lost();
  return boost::report_errors();
}
