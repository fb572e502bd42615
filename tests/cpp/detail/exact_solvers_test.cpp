// The reduction's solvers: those in doubles against dense Eigen, and the exact ones against plain rationals.
#include <boost/core/lightweight_test.hpp>

#include <random>

#include <polyakit/detail/exact/guess/barrier.hpp>
#include <polyakit/detail/exact/guess/dependence.hpp>
#include <polyakit/detail/exact/prove/certificate.hpp>
#include <polyakit/detail/exact/prove/interior.hpp>
#include <polyakit/detail/exact/prove/simplex.hpp>

#include <Eigen/Cholesky>

using namespace polyakit;
using namespace polyakit::detail::exact;

using Rationals = std::vector<Rational>;

std::mt19937 engine(1);
int below(Index count) { return static_cast<int>(engine() % count); }

/// Entries from 1 to 2.
Vector positive(Index size) {
  Vector x(size);
  for (double& entry : x) entry = 1 + below(1024) / 1024.0;
  return x;
}

/// Each row has about `length` nonzeros, of either sign.
Matrix random_rows(Index rows, Index columns, Index length) {
  Matrix A = Matrix::Zero(rows, columns);
  for (Index i = 0; i < rows; ++i)
    for (Index k = 0; k < length; ++k) A(i, below(columns)) = (below(64) - 31.5) / 16;
  return A;
}

Matrix stacked(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both << top, bottom;
  return both;
}

Matrix products(const Matrix& A, const Vector& weights) {
  const Matrix weighted = A * weights.asDiagonal();
  return weighted * A.transpose();
}

Vector solved(const Matrix& G, const Vector& rhs) { return G.llt().solve(rhs); }
bool is_near(const Vector& x, const Vector& y, double share) { return (x - y).norm() <= share * y.norm(); }

/// Rows on the simplex, in each of the forms that the solvers take.
struct Problem {
  explicit Problem(Index size) : face{Live(size), {}} { add(Role::equality, Rationals(size, 1), 1); }

  void add(Role role, const Rationals& a, const Rational& b, double tolerance = 0) {
    Row row;
    row.rationals.push_back({Row::rhs_index, b});
    for (int j = 0; j < face.live.count(); ++j) {
      if (a[j] == 0) continue;
      row.columns.push_back(j);
      row.values.push_back(0);
      row.rationals.push_back({j, a[j]});
    }
    row.normalise();
    row.tolerance = tolerance;
    (role == Role::equality ? system.equalities : system.inequalities).push_back(Index(rows.size()));
    face.roles.push_back(role);
    rows.push_back(std::move(row));
  }

  void add(Role role, const Matrix& A, const Vector& b) {
    for (Index i = 0; i < A.rows(); ++i) add(role, Rationals(A.row(i).begin(), A.row(i).end()), b[i]);
  }

  /// sum y_i h_i in column j.
  Rational z(const Terms& y, Index j) const {
    Rational sum;
    for (const auto& [id, value] : y)
      sum += value * (rows[id].exact(j, rows[id].at(j)) - rows[id].exact_rhs());
    return sum;
  }

  Rows rows;
  Face face;
  System system;
};

/// M = [W, slacks], entry by entry.
Matrix standard_matrix(const ScaledSystem& scaled) {
  Matrix M = Matrix::Zero(scaled.rows(), scaled.cols() + scaled.inequalities());
  const MixedRows& W = scaled.W;
  for (Index j = 0; j < scaled.cols(); ++j) {
    for (Index k = 0; k < W.dense.rows(); ++k) M(W.dense_rows[k], j) = W.dense(k, j);
    for (Index k = 0; k < W.sparse.rows(); ++k) M(W.sparse_rows[k], j) = W.sparse.coeff(k, j);
  }
  for (Index k = 0; k < scaled.inequalities(); ++k) M(scaled.equalities + k, scaled.cols() + k) = 1;
  return M;
}

/// The sizes reach the ordering of the short rows, and several strips and blocks of the long ones.
void gram_matches_the_dense_product() {
  Budget budget({});
  for (const auto& [short_rows, long_rows] : {std::pair(6, 0), {0, 3}, {70, 40}}) {
    const Matrix A = stacked(stacked(random_rows(long_rows, 300, 200), random_rows(short_rows, 300, 4)),
                             random_rows(2, 300, 3));
    const MixedRows W = split_by_length(A.sparseView());
    BOOST_TEST_EQ(W.dense.rows(), long_rows);
    const Index count = A.rows() - 2, head = short_rows;
    const Vector weights = positive(300);
    const Symmetric G = Gram(W, count, budget)(weights);
    const Matrix expected = products(A, weights);
    BOOST_TEST_EQ(G.size(), count);
    double error = 0;
    for (Index j = 0; j < count; ++j)
      for (Index i = j; i < count; ++i) {
        const double entry = j < head ? G.sparse.coeff(i, j) : G.corner(i - head, j - head);
        error = std::max(error, std::abs(entry - expected(G.order[i], G.order[j])));
      }
    BOOST_TEST_LT(error, 1e-11);
  }
}

/// One dependence lies in the sparse head, and one in the dense tail, which has two panels.
void cholesky_skips_dependent_rows() {
  Matrix A = stacked(random_rows(60, 300, 4), random_rows(55, 300, 200));
  A.row(1) = -2 * A.row(0);
  A.row(112) = A.row(5) + A.row(70) - A.row(111);
  Budget budget({});
  const MixedRows W = split_by_length(A.sparseView());
  const Vector weights = positive(300), rhs = positive(A.rows()), zero = Vector::Zero(A.rows());
  const Symmetric G = Gram(W, A.rows(), budget)(weights);
  Matrix dense = products(A, weights);

  const Vector added = positive(A.rows());
  Matrix raised = dense;
  raised.diagonal() += added;
  const Cholesky full(G, added, zero, budget);
  BOOST_TEST(full.skipped().empty() && is_near(full.solve(rhs), solved(raised, rhs), 1e-11));

  const Cholesky factor(G, zero, 1e-9 * G.diagonal(), budget);
  BOOST_TEST(factor.skipped() == (Indices{0, 112}) || factor.skipped() == (Indices{1, 112}));
  Vector kept_rhs = rhs;
  for (const Index i : factor.skipped()) {
    const Vector null = factor.complete(Vector::Unit(A.rows(), i));
    BOOST_TEST(null[i] == 1 && W.row_sum(null).norm() < 1e-10);
    dense.row(i).setZero();
    dense.col(i) = Vector::Unit(A.rows(), i);
    kept_rhs[i] = 0;
  }
  BOOST_TEST(is_near(factor.solve(rhs), solved(dense, kept_rhs), 1e-10));
}

/// With nothing folded, with bounds folded, and with longer rows folded, some of which share a variable.
void normal_equations_match_a_dense_solve() {
  const Index n = 40;
  Matrix crowded = random_rows(400, n, 2);
  crowded.col(0).setOnes();
  for (const auto& [extra, folded] :
       {std::pair<Matrix, Index>(Matrix(0, n), 0), {random_rows(60, n, 1), 60}, {crowded, 403}}) {
    Problem problem(n);
    problem.add(Role::equality, stacked(random_rows(2, n, n), random_rows(2, n, 3)), positive(4));
    problem.add(Role::inequality, stacked(random_rows(3, n, n), extra), positive(3 + extra.rows()));
    Workspace work(problem.rows, {});
    const ScaledSystem scaled(work, problem.face.live, problem.system);
    BOOST_TEST_EQ(scaled.rows() - scaled.unfolded, folded);
    const Matrix M = standard_matrix(scaled);
    const Vector weights = positive(M.cols()), rhs = positive(M.rows());
    NormalEquations normal(scaled, work.budget);
    normal.factor(weights);
    BOOST_TEST(is_near(normal.solve(rhs), solved(products(M, weights), rhs), 1e-9));
  }
}

void dependence_finds_the_suspects() {
  const Index n = 12;
  Matrix A = random_rows(5, n, 3 * n);
  A.row(2) = A.row(0) - 3 * A.row(1);
  A.row(4) = A.row(3) + 0x1p-25 * A.row(4);
  Problem problem(n);
  problem.add(Role::equality, A, Vector::Zero(5));
  Workspace work(problem.rows, {});
  const ScaledSystem scaled(work, problem.face.live, problem.system);
  const Vector point = positive(n), weights = point.cwiseAbs2(), row = positive(n);
  Dependence dependence(scaled, point, least_angle, work.budget);
  BOOST_TEST(dependence.suspects() == (Indices{3, 5}));
  const Vector y = dependence.refine(dependence.complete(Vector::Unit(6, 3)));
  BOOST_TEST(y[3] == 1 && scaled.W.row_sum(y).norm() < 1e-13);
  BOOST_TEST(dependence.basis_in(dependence.pruned(y, 1e-9)) == (Indices{1, 2}));

  Matrix basis = standard_matrix(scaled);
  for (const Index i : {3, 5}) basis.row(i).setZero();
  Matrix G = products(basis, weights);
  for (const Index i : {3, 5}) G(i, i) = 1;
  BOOST_TEST(is_near(dependence.project(row), solved(G, basis * row.cwiseProduct(weights)), 1e-12));
  dependence.exclude({1});
  BOOST_TEST(dependence.suspects() == (Indices{1, 5}));
}

/// The optimum is feasible, has a feasible dual of the same value, and is that of the exact method.
void barrier_and_simplex_reach_one_optimum() {
  const Index n = 8;
  for (int trial = 0; trial < 10; ++trial) {
    const Vector centre = Vector::Constant(n, 1.0 / n);
    const Matrix E = random_rows(2, n, n), A = stacked(random_rows(3, n, n), random_rows(3, n, 1));
    Problem problem(n);
    problem.add(Role::equality, E, E * centre);
    problem.add(Role::inequality, A, A * centre + positive(6) / 16);
    Workspace work(problem.rows, {});
    const ScaledSystem scaled(work, problem.face.live, problem.system);
    const Matrix M = standard_matrix(scaled);
    Vector cost = Vector::Zero(M.cols());
    cost.head(n) = positive(n);
    Barrier path(scaled, {}, cost, standard_point(scaled, centre), 0, work.budget);
    for (int iteration = 0; iteration < 50 && path.gap() > 1e-10; ++iteration) BOOST_TEST(path.step());
    BOOST_TEST(path.u.minCoeff() > 0 && is_near(M * path.u, scaled.rhs, 1e-9));
    BOOST_TEST_GT((M.transpose() * path.y + cost).minCoeff(), -1e-9);
    BOOST_TEST_LT(std::abs(cost.dot(path.u) + path.y.dot(scaled.rhs)), 1e-9);
    Simplex simplex(work, problem.face.live, problem.system);
    BOOST_TEST_LT(
        std::abs(simplex.lowest(Rationals(cost.data(), cost.data() + n)).get_d() - cost.dot(path.u)), 1e-9);
  }
}

/// With p[0] <= 1/8 among four variables, the deepest point has p[0] = t / 4 and the slack t, so t = 1/10.
void barrier_and_simplex_find_the_depth() {
  Problem problem(4);
  problem.add(Role::inequality, {1, 0, 0, 0}, Rational(1, 8));
  Workspace work(problem.rows, {});
  BOOST_TEST_EQ(Simplex(work, problem.face.live, problem.system).deepest(Margin::any), Rational(1, 10));
  const ScaledSystem scaled(work, problem.face.live, problem.system);
  Vector e = Vector::Constant(5, 0.25);
  e[4] = 1;
  Barrier path(scaled, standard_product(scaled, e), {}, standard_point(scaled, e.head(4)) + e, -1,
               work.budget);
  for (int iteration = 0; iteration < 50 && path.gap() > 1e-10; ++iteration) BOOST_TEST(path.step());
  BOOST_TEST_LT(std::abs(path.t - 0.1), 1e-9);
}

Rational small_fraction() { return Rational(below(7) - 3) / (1 + below(3)); }

Rational dot(const Rationals& a, const Rationals& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Rational());
}

/// By dense Gaussian elimination.
std::size_t rank_of(std::vector<Rationals> A) {
  std::size_t rank = 0;
  for (std::size_t i = 0; i < A.size(); ++i) {
    const auto pivot = std::find_if(A[i].begin(), A[i].end(), [](const Rational& x) { return x != 0; });
    if (pivot == A[i].end()) continue;
    ++rank;
    for (std::size_t k = i + 1; k < A.size(); ++k) {
      const Rational factor = A[k][pivot - A[i].begin()] / *pivot;
      for (std::size_t j = 0; j < A[k].size(); ++j) A[k][j] -= factor * A[i][j];
    }
  }
  return rank;
}

void echelon_finds_the_rank_and_a_solution() {
  Budget budget({});
  for (int trial = 0; trial < 100; ++trial) {
    const std::size_t n = 1 + below(6);
    Rationals planted(n), x(n, 7);
    for (Rational& value : planted) value = small_fraction();
    Echelon echelon(n, budget);
    std::vector<Rationals> A;
    for (int count = below(9); count > 0; --count) {
      const std::size_t rank = rank_of(A);
      Rationals& a = A.emplace_back(n);
      Terms equation;
      for (std::size_t j = 0; j < n; ++j) {
        a[j] = below(2) * small_fraction();
        if (a[j] != 0) equation.push_back({Index(j), a[j]});
      }
      if (dot(a, planted) != 0) equation.push_back({Index(n), -dot(a, planted)});
      BOOST_TEST_EQ(echelon.add(equation), rank_of(A) > rank);
    }
    BOOST_TEST_EQ(echelon.is_full(), rank_of(A) == n);
    echelon.solve(x);
    for (const Rationals& a : A) BOOST_TEST_EQ(dot(a, x), dot(a, planted));
  }
}

/// A positive depth comes with an interior point, and any other with multipliers that prove there is none.
void the_simplex_method_proves_its_depth() {
  int counts[3] = {};
  for (int trial = 0; trial < 300; ++trial) {
    const Index n = 2 + below(3);
    Problem problem(n);
    for (int count = 1 + below(4); count > 0; --count) {
      Rationals a(n);
      for (Rational& value : a) value = below(5) - 2;
      problem.add(Role::inequality, a, Rational(below(3) - 1) / 3);
    }
    Workspace work(problem.rows, {});
    Simplex simplex(work, problem.face.live, problem.system);
    const int sign = sgn(simplex.deepest(Margin::any));
    ++counts[sign + 1];
    const Certificate certificate = verify(work, problem.face, simplex.multipliers());
    BOOST_TEST_EQ(certificate.kind, sign > 0   ? Certificate::nothing
                                    : sign < 0 ? Certificate::empty
                                               : Certificate::tight);
    if (sign > 0) {
      const Rationals p = simplex.point();
      BOOST_TEST(dot(p, Rationals(n, 1)) == 1 && *std::min_element(p.begin(), p.end()) > 0);
      for (const Index id : problem.system.inequalities) {
        Rationals h;
        for (Index j = 0; j < n; ++j) h.push_back(problem.z({{id, 1}}, j));
        BOOST_TEST_LT(dot(h, p), 0);
      }
      continue;
    }
    Indices tight, zeros;
    for (const auto& [id, value] : certificate.y) {
      BOOST_TEST_GT(value, 0);
      tight.push_back(id);
    }
    for (Index j = 0; j < n; ++j) {
      BOOST_TEST_GE(problem.z(certificate.y, j), 0);
      if (problem.z(certificate.y, j) > 0) zeros.push_back(j);
    }
    BOOST_TEST_EQ(certificate.kind == Certificate::empty, Index(zeros.size()) == n);
    if (certificate.kind == Certificate::empty) continue;
    Indices claimed = certificate.zeros;
    std::sort(claimed.begin(), claimed.end());
    BOOST_TEST(certificate.rows == tight && claimed == zeros);
  }
  for (const int count : counts) BOOST_TEST_GT(count, 10);
}

/// 1/3 + gap <= p[0] <= 1/3.
void certificates_see_what_doubles_cannot() {
  const auto kind = [](const Rational& gap, double tolerance, const Terms& y) {
    Problem problem(3);
    problem.add(Role::inequality, {1, 0, 0}, Rational(1, 3), tolerance);
    problem.add(Role::inequality, {-1, 0, 0}, Rational(-1, 3) - gap);
    Workspace work(problem.rows, {});
    return verify(work, problem.face, y).kind;
  };
  const Rational hair = Rational(1) >> 200;
  const Terms both{{1, 1}, {2, 1}};
  BOOST_TEST_EQ(kind(0, 0, both), Certificate::tight);
  BOOST_TEST_EQ(kind(hair, 0, both), Certificate::empty);
  BOOST_TEST_EQ(kind(-hair, 0, both), Certificate::nothing);
  BOOST_TEST_EQ(kind(-hair, 0, negated(both)), Certificate::nothing);
  BOOST_TEST_EQ(kind(0, 0, {{1, 1}, {2, 1 + hair}}), Certificate::nothing);
  for (const int sign : {-1, 1})
    BOOST_TEST_EQ(kind(sign * twelve_digits / 2, twelve_digits, both), Certificate::tight);
  BOOST_TEST_EQ(kind(2 * twelve_digits, twelve_digits, both), Certificate::empty);
  BOOST_TEST_EQ(kind(-2 * twelve_digits, twelve_digits, both), Certificate::nothing);
}

/// The uniform point, with p[0] <= 1/4 + slack.
void an_interior_point_needs_room() {
  const auto is_proved = [](double slack, Margin margin) {
    Problem problem(4);
    problem.add(Role::inequality, {1, 0, 0, 0}, 0.25 + slack, twelve_digits);
    Workspace work(problem.rows, {});
    const ScaledSystem scaled(work, problem.face.live, problem.system);
    const Vector p = Vector::Constant(4, 0.25);
    AffineHull hull(scaled, work.budget);
    hull.scale_by(p);
    return hull.proves_interior(p, margin);
  };
  BOOST_TEST(!is_proved(0, Margin::any));
  BOOST_TEST(is_proved(twelve_digits / 2, Margin::any));
  BOOST_TEST(!is_proved(twelve_digits / 2, Margin::beyond_tolerances));
  BOOST_TEST(is_proved(2 * twelve_digits, Margin::beyond_tolerances));
}

int main() {
  gram_matches_the_dense_product();
  cholesky_skips_dependent_rows();
  normal_equations_match_a_dense_solve();
  dependence_finds_the_suspects();
  barrier_and_simplex_reach_one_optimum();
  barrier_and_simplex_find_the_depth();
  echelon_finds_the_rank_and_a_solution();
  the_simplex_method_proves_its_depth();
  certificates_see_what_doubles_cannot();
  an_interior_point_needs_room();
  return boost::report_errors();
}
