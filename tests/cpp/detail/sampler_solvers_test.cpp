// The sampler's linear algebra, against Eigen's dense routines.
#include <boost/core/lightweight_test.hpp>

#include <polyakit/detail/sample/kernels/facets/map.hpp>
#include <polyakit/detail/sample/kernels/tilt/solver.hpp>
#include <polyakit/detail/sample/moves/cones.hpp>
#include <polyakit/detail/sample/moves/gram_factor.hpp>
#include <polyakit/detail/sample/problem/factor_centre.hpp>
#include <polyakit/detail/sample/problem/form_builder.hpp>

using namespace polyakit;
using namespace polyakit::detail;
using namespace polyakit::detail::sampling;

Matrix normals(Index rows, Index columns) {
  static Engine rng(1);
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(rng); });
}

StandardForm form_of(const Vector& alpha, const Vector& point, const RowMatrix& A_eq, const RowMatrix& A_ub,
                     const Vector& b_ub) {
  Indices live(point.size());
  std::iota(live.begin(), live.end(), 0);
  return to_standard_form(
      alpha, {point.size(), live, A_eq.sparseView(), A_eq * point, A_ub.sparseView(), b_ub, point, ""});
}

/// Two strata, two more equalities and an inequality, on eight weights.
StandardForm mixed_form() {
  const Vector point = Vector::LinSpaced(8, 1, 8) / 36;
  RowMatrix A_eq = normals(4, 8);
  A_eq.topRows(2) << 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0;
  const RowMatrix A_ub = normals(1, 8);
  return form_of(Vector::LinSpaced(8, 4, 0.5), point, A_eq, A_ub, (A_ub * point).array() + 0.05);
}

/// p[0] >= p[1] >= ...
StandardForm ordered_form(const Vector& alpha) {
  const Index n = alpha.size();
  RowMatrix steps = -RowMatrix::Identity(n - 1, n);
  steps.rightCols(n - 1).diagonal().setOnes();
  const Vector point = Vector::LinSpaced(n, double(n), 1);
  return form_of(alpha, point / point.sum(), RowMatrix::Ones(1, n), steps, Vector::Zero(n - 1));
}

Matrix all_rows(const StandardForm& form) { return form.all_rows(); }

Matrix onto_rows(const Matrix& A) { return A.transpose() * Matrix(A * A.transpose()).llt().solve(A); }

void check_projection(const StandardForm& form, const Vector& spread, const Projection& projection) {
  const Matrix rows = all_rows(form) * spread.asDiagonal(), expected = onto_rows(rows);
  Projection::Workspace work(form);
  BOOST_TEST(projection.leverage().isApprox(expected.diagonal(), 1e-10));
  Matrix columns = Matrix::Identity(form.size(), form.size());
  projection.project_columns(columns, work);
  BOOST_TEST((columns + expected).isIdentity(1e-10));
  Vector step = normals(form.size(), 1);
  const Vector shortest = expected * step;
  work.residual = rows * step;
  projection.make_up(step, work);
  BOOST_TEST(step.isApprox(shortest, 1e-10));
}

void each_projection_is_orthogonal() {
  const StandardForm mixed = mixed_form();
  BOOST_TEST(mixed.strata() == 2 && mixed.equalities() == 2 && mixed.slacks() == 1);
  for (const StandardForm& form : {mixed, ordered_form(Vector::Ones(30))}) {
    const Vector spread = normals(form.size(), 1).array().exp();
    check_projection(form, spread, RowBasis(form, spread, {}));
    check_projection(form, spread, MoveBasis(form, spread, {}));
    check_projection(form, spread, *SparseGram::make(form, spread, infinity));
  }
}

void a_sparse_factor_declines_rows_that_are_nearly_dependent() {
  RowMatrix A_eq(3, 4);
  A_eq << 1, 1, 1, 1, 1, 2, 3, 4, 1, 2, 3, 4 + 1e-7;
  const StandardForm form =
      form_of(Vector::Ones(4), Vector::Constant(4, 0.25), A_eq, RowMatrix(0, 4), Vector());
  BOOST_TEST(!SparseGram::make(form, form.interior, infinity));
}

/// At a centre, the gradient is a combination of the rows.
void the_centre_is_stationary() {
  StandardForm form = mixed_form();
  const auto miss = [&](const Vector& x, const Vector& gradient) {
    const Vector scaled = x.cwiseProduct(gradient);
    return (scaled - onto_rows(all_rows(form) * x.asDiagonal()) * scaled).norm();
  };
  const Vector x = find_centre(form, 0, {}).x;
  BOOST_TEST((all_rows(form) * x).isApprox(all_rows(form) * form.interior, 1e-12));
  BOOST_TEST_LT(miss(x, form.alpha.cwiseQuotient(x)), 0.01);
  BOOST_TEST_GT(miss(form.interior, form.alpha.cwiseQuotient(form.interior)), 1);

  form.factors = {normals(50, 8).cwiseAbs(), Vector::Zero(50), Vector::Constant(50, 20)};
  const Vector y = find_centre_with_factors(form, {}).x;
  Vector gradient = form.alpha.cwiseQuotient(y);
  gradient.head(8) += form.factors.M.transpose() * form.factors.powers.cwiseQuotient(form.factors.values(y));
  BOOST_TEST_LT(miss(y, gradient), 1);
}

void the_tilt_meets_the_rows() {
  const StandardForm form = mixed_form();
  const Centre centre = find_centre(form, 0, {});
  const Vector noise = (normals(form.size(), 1) / 2).array().exp();
  Indices source(form.size());
  std::iota(source.begin(), source.end(), 0);
  std::vector<double> log_weights;
  for (auto layout : {TiltSystem::Layout::dense, TiltSystem::Layout::sparse}) {
    const auto system = std::make_shared<TiltSystem>(form, centre, layout, Interrupt());
    for (int period : {1, 3, 40}) {
      TiltSolver solver(system, period);
      LaneVector variates, x(form.size());
      for (Index i : system->variable) variates.push_back(broadcast(form.alpha[i] * noise[i]));
      log_weights.push_back(solver.solve(variates.data(), x.data())[0]);
      const Vector point = Vector::NullaryExpr(form.size(), [&](Index i) { return x[i][0]; });
      BOOST_TEST((all_rows(form) * point).isApprox(all_rows(form) * form.interior, 1e-10));
      Vector tilts(form.size());
      for (Index c = 0; c < form.size(); ++c) {
        const Index i = system->variable[c];
        tilts[i] = variates[c][0] / point[i] - system->base[c] / system->unit[c];
      }
      BOOST_TEST((onto_rows(all_rows(form)) * tilts).isApprox(tilts, 1e-8));
      LaneVector again(variates.size());
      solver.invert(point, source, again.data());
      for (Index c = 0; c < form.size(); ++c)
        BOOST_TEST_LT(std::abs(again[c][0] / variates[c][0] - 1), 1e-12);
    }
  }
  // A layout changes the weights by a constant only.
  for (int k : {1, 2, 4, 5}) BOOST_TEST_LT(std::abs(log_weights[k] - log_weights[k / 3 * 3]), 1e-4);
}

/// The same variates must give the same bits, whatever the other lanes hold.
void no_lane_of_the_tilt_feels_another() {
  const StandardForm form = mixed_form();
  const auto system =
      std::make_shared<TiltSystem>(form, find_centre(form, 0, {}), TiltSystem::Layout::dense, Interrupt());
  for (int period : {1, 3, 40})
    for (int trial = 0; trial < 100; ++trial) {
      TiltSolver solver(system, period);
      LaneVector variates(form.size()), x(form.size());
      for (Lanes& variate : variates) variate = exp(load(normals(lane_count, 1).data()));
      const double beside_others = solver.solve(variates.data(), x.data())[0], first = x[0][0];
      for (Lanes& variate : variates) variate = broadcast(variate[0]);
      const double alone = solver.solve(variates.data(), x.data())[0];
      BOOST_TEST(std::isnan(alone) ? std::isnan(beside_others) : alone == beside_others && x[0][0] == first);
    }
}

void equal_columns_pool_unless_they_are_bounded() {
  const Vector point = Vector::Constant(8, 0.125);
  const RowMatrix A_eq{{1, 1, 1, 1, 1, 1, 1, 1}, {0, 0, 0, 0, 0, 0, 1, 1}, {2, 3, 2, 2, 0, 2, 2, 0}};
  const RowMatrix A_ub{{0, 0, 1, 0, 0, 0, 0, 0}, {1, 1, 1, 1, 1, 0, 0, 0}};
  const std::vector<Pool> expected{{0, 3}, {1}, {2}, {4}, {5}, {6}, {7}};
  BOOST_TEST(find_pools(form_of(Vector::Ones(8), point, A_eq, A_ub, Vector{{0.2, 0.7}})) == expected);
}

void small_factorisations_solve() {
  Matrix G = normals(5, 5) / 4;
  G = Matrix(G + G.transpose()) + 3 * Matrix::Identity(5, 5);
  G(0, 1) = G(1, 0) = 0;
  const Vector right = normals(5, 1), expected = G.llt().solve(right);
  const double log_determinant = 2 * G.llt().matrixLLT().diagonal().array().log().sum();

  GramFactor factor(5);
  factor.upper = G;
  factor.factorise();
  Vector solution = right;
  factor.solve(solution);
  BOOST_TEST(solution.isApprox(expected));
  BOOST_TEST_LT(std::abs(factor.log_determinant() - log_determinant), 1e-12);

  ArrowMatrix arrow(2, 3, 4);
  LaneVector lanes;
  for (Index i = 0; i < 5; ++i) {
    lanes.push_back(broadcast(right[i]));
    if (i < 2) arrow.diagonal[i] = broadcast(G(i, i));
    for (Index j = 0; j < 3; ++j) (i < 2 ? arrow.cross(i) : arrow.dense(i - 2))[j] = broadcast(G(i, 2 + j));
  }
  arrow.factor();
  arrow.solve_in_place(lanes.data());
  for (Index i = 0; i < 5; ++i) BOOST_TEST_LT(std::abs(lanes[i][1] - expected[i]), 1e-12);
  BOOST_TEST_LT(std::abs(arrow.log_determinant()[1] - log_determinant), 1e-12);
}

void the_tableau_keeps_what_doubles_lose() {
  const StandardForm form = ordered_form(Vector::Ones(3));
  LogTableau tableau(form);
  // p is (1, e^-900, e^-900), with the last two apart by e^-2000.
  for (Index s = 0; s < 2; ++s) tableau.logs[3 + s] = form.A_ub.coeff(s, 0) != 0 ? 0 : -2000;
  tableau.logs.head(3) << 0, -900, -900;
  tableau.refactor();
  BOOST_TEST_LT(std::abs(tableau.difference(1, 1, 2).log() - (-2000 + std::log(2.0))), 1e-9);
}

void an_ordering_is_a_simplex_in_its_gaps() {
  const StandardForm form = ordered_form(Vector::Ones(5));
  const FacetMap map = find_facets(form);
  BOOST_TEST_EQ(map.given.size(), 4u);
  Vector values = form.interior(map.facet).cwiseProduct(map.slope);
  map.to_weights.apply(values.data());
  BOOST_TEST(values.isApprox(form.interior.head(5)));
  Matrix forth = Matrix::Identity(5, 5), back = forth;
  for (Index k = 0; k < 5; ++k) {
    map.to_weights.apply(&forth(0, k));
    map.transposed.apply(&back(0, k));
  }
  BOOST_TEST(back.isApprox(forth.transpose()));
}

void a_cone_has_the_order_of_its_alphas() {
  const std::vector<Cone> cones = find_cones(ordered_form(Vector{{9, 0.01, 0.02, 0.04}}), {1, 2, 3}, {});
  BOOST_TEST_EQ(cones.size(), 2u);
  BOOST_TEST(cones[0].members.size() == 5 && std::abs(cones[0].order - 0.07) < 1e-12);
  BOOST_TEST(cones[1].members.size() == 3 && std::abs(cones[1].order - 0.06) < 1e-12);
}

int main() {
  each_projection_is_orthogonal();
  a_sparse_factor_declines_rows_that_are_nearly_dependent();
  the_centre_is_stationary();
  the_tilt_meets_the_rows();
  no_lane_of_the_tilt_feels_another();
  equal_columns_pool_unless_they_are_bounded();
  small_factorisations_solve();
  the_tableau_keeps_what_doubles_lose();
  an_ordering_is_a_simplex_in_its_gaps();
  a_cone_has_the_order_of_its_alphas();
  return boost::report_errors();
}
