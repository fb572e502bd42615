// The combiners' inner solvers, against plain Eigen and closed forms.
#include <boost/core/lightweight_test.hpp>

#include <polyakit/detail/combine/importance.hpp>

using namespace polyakit;
using namespace polyakit::detail::combining;

/// Eigen's general solver is slow to compile, and all of these matrices are positive definite.
Matrix inverse(const Matrix& a) { return a.llt().solve(Matrix::Identity(a.rows(), a.cols())); }

Matrix covariance_of(const Matrix& draws) {
  const Matrix deviations = draws.rowwise() - draws.colwise().mean();
  return deviations.transpose() * deviations / static_cast<double>(draws.rows() - 1);
}

Matrix correlated(Index rows, Index columns, Engine& rng) {
  const Matrix mixing = 2 * Matrix::Identity(columns, columns) + normals(columns, columns, rng) / 2;
  return normals(rows, columns, rng) * mixing;
}

// These heights reach each shape of block on every instruction set.
void add_product_matches_eigen(Index rows, Index columns, Index depth) {
  Engine rng(1);
  const Index padded = columns + product_overrun;
  const Matrix a = normals(rows, depth, rng), b = normals(depth, padded, rng), c = normals(rows, padded, rng);
  const Matrix expected = c + a * b, b_transposed = b.transpose();
  Matrix all = c, lower = c;
  Lookahead none;
  add_product(all, columns, {a.data(), 1, rows}, {b.data(), 1, depth}, depth, Blocks::all, none);
  add_product(lower, columns, {a.data(), 1, rows}, {b_transposed.data(), padded, 1}, depth, Blocks::lower,
              none);
  BOOST_TEST_LT((all - expected).leftCols(columns).norm(), 1e-12);
  const Matrix misses = (lower - expected).leftCols(columns).triangularView<Eigen::Lower>();
  BOOST_TEST_LT(misses.norm(), 1e-12);
}

// The mean is so large that sums of plain squares would keep no digit of the variance.
void running_sums_match_two_passes(Index columns) {
  constexpr Index count = 3, rows = 701;
  constexpr double mean = 1e9;
  Engine rng(2);
  const Matrix interleaved = correlated(count * rows, columns, rng).array() + mean;
  std::vector<ShardView> views;
  std::vector<RowMatrix> by_row;
  for (Index m = 0; m < count; ++m) {
    views.emplace_back(interleaved.data() + m, rows, columns, count, count * rows);
    by_row.emplace_back(Shards::subsample(views[m], rows));
  }
  const CombineOptions options;
  for (const auto& layout : {views, std::vector<ShardView>(by_row.begin(), by_row.end())}) {
    const Moments diagonal = moments_of({layout, options}, SecondMoments::variances);
    const Moments full = moments_of({layout, options}, SecondMoments::covariances);
    for (Index m = 0; m < count; ++m) {
      const Matrix offsets = by_row[m].array() - mean, covariance = covariance_of(offsets);
      const Vector means = offsets.colwise().mean();
      BOOST_TEST(full.covariances[m].isApprox(covariance, 1e-12));
      for (const Moments& moments : {diagonal, full}) {
        BOOST_TEST(moments.variances.col(m).isApprox(covariance.diagonal(), 1e-12));
        BOOST_TEST_LT((moments.means.col(m).array() - mean - means.array()).abs().maxCoeff(), 1e-15 * mean);
      }
    }
  }
}

void a_gram_solver_inverts_whatever_the_units() {
  Engine rng(3);
  const Matrix design = correlated(50, 4, rng), expected = inverse(design.transpose() * design);
  const Vector units = Eigen::Vector4d(1e-40, 1, 1e3, 1e60), right = normals(4, 1, rng);
  const GramSolver solver(gram_matrix(design * units.asDiagonal()), 0);
  BOOST_TEST(units.cwiseProduct(solver.solve(units.cwiseProduct(right))).isApprox(expected * right, 1e-11));
  const Matrix root = solver.inverse_root() * units.asDiagonal();
  BOOST_TEST((root.transpose() * root).isApprox(expected, 1e-11));
}

void least_squares_projects() {
  Engine rng(4);
  const Matrix design = correlated(50, 4, rng);
  const Vector target = normals(50, 1, rng);
  const Vector expected = inverse(design.transpose() * design) * (design.transpose() * target);
  BOOST_TEST(least_squares(design, target).isApprox(expected, 1e-11));

  Matrix collinear(50, 6);
  collinear << design, design.rowwise().sum(), Vector::Zero(50);
  BOOST_TEST((collinear * least_squares(collinear, target)).isApprox(design * expected, 1e-11));

  // Their Gram matrix has a condition of 1e7, so the ridge alone would spoil the sixth digit.
  Matrix powers(50, 6);
  for (Index k = 0; k < 6; ++k) powers.col(k) = Array::LinSpaced(50, 0, 1).pow(static_cast<double>(k));
  const Vector coefficients = normals(6, 1, rng);
  BOOST_TEST(least_squares(powers, powers * coefficients).isApprox(coefficients, 1e-9));
}

// Column 1 is constant, and column 3 is linear in columns 0 and 2, but for the rounding of a float.
void the_hull_whitens_the_free_columns() {
  Engine rng(5);
  std::vector<Matrix> draws;
  for (const double shift : {0, 1}) {
    const Matrix free = correlated(200, 3, rng).array() + shift;
    Matrix x(200, 5);
    x << free.col(0), Vector::Constant(200, 7), free.col(1), 1 - free.col(0).array() - free.col(1).array(),
        free.col(2);
    draws.emplace_back(x.cast<float>().cast<double>());
  }
  const std::vector<ShardView> views(draws.begin(), draws.end());
  const CombineOptions options;
  const Hull hull = fit_gaussians({views, options}).hull;
  BOOST_TEST(hull.free == (Indices{0, 2, 4}));
  BOOST_TEST(hull.varying() == (Indices{0, 2, 3, 4}));
  BOOST_TEST(((covariance_of(hull.z(draws[0])) + covariance_of(hull.z(draws[1]))) / 2).isIdentity(1e-12));
  BOOST_TEST(hull.x(hull.z(draws[1])).isApprox(draws[1], 1e-6));

  draws[1].col(3).array() += 100;
  BOOST_TEST_THROWS(fit_gaussians({views, options}), std::invalid_argument);
}

void the_product_of_gaussians_adds_precisions() {
  Engine rng(6);
  std::vector<Matrix> draws;
  Matrix precision = Matrix::Zero(3, 3);
  Vector slope = Vector::Zero(3);
  for (const Index rows : {40, 100, 75}) {
    draws.push_back(correlated(rows, 3, rng).array() + 5);
    const Matrix own = inverse(covariance_of(draws.back()));
    precision += own;
    slope += own * Vector(draws.back().colwise().mean());
  }
  const std::vector<ShardView> views(draws.begin(), draws.end());
  const auto [hull, parts, precisions, product] = fit_gaussians({views, CombineOptions()});
  const Matrix root = product.root * hull.to_x, covariance = inverse(precision);
  BOOST_TEST((root.transpose() * root).isApprox(covariance, 1e-11));
  BOOST_TEST(hull.x(product.mean).transpose().isApprox(covariance * slope, 1e-11));
  BOOST_TEST((product.root * product.whiten).isIdentity(1e-12));
  BOOST_TEST(!Gaussian::from_covariance(RowVector::Zero(2), Matrix::Ones(2, 2)));
}

void newton_move_finds_a_gaussian() {
  Engine rng(7);
  const Matrix points = normals(4000, 3, rng);
  const RowVector mean = Eigen::RowVector3d(3, -1, 0.5);
  const auto move_to = [&](const Matrix& precision) {
    const Matrix offsets = points.rowwise() - mean;
    return newton_move(points, (offsets * precision).cwiseProduct(offsets).rowwise().sum() / -2, {});
  };
  const Move round = move_to(4 * Matrix::Identity(3, 3));
  BOOST_TEST(round.mean.isApprox(mean, 1e-9));
  BOOST_TEST((4 * round.covariance).isIdentity(1e-9));

  // The ridge shrinks the terms that are not round by about 1 part in 3,000.
  const Matrix precision{{2, 0.5, 0}, {0.5, 1, -0.3}, {0, -0.3, 3}};
  const Move tilted = move_to(precision);
  BOOST_TEST(tilted.mean.isApprox(mean, 1e-3));
  BOOST_TEST(tilted.covariance.isApprox(inverse(precision), 1e-3));

  // With no mode to go to, the spread doubles.
  BOOST_TEST((move_to(-precision).covariance / 4).isIdentity(1e-9));
}

// The weights are the quantiles of a Pareto law, in no order.
void pareto_shape_recovers_the_tail() {
  constexpr Index count = 40000;
  const Permutation order(count, 8);
  Array log_levels(count);
  for (Index t = 0; t < count; ++t) log_levels[order(t)] = std::log((static_cast<double>(t) + 0.5) / count);
  for (const double k : {0.0, 0.3, 0.7, 2.0})
    BOOST_TEST_LE(std::abs(pareto_shape(5 - k * log_levels) - k), 1e-3 * k);
  log_levels.tail(count - 10) = -detail::infinity;
  BOOST_TEST_EQ(pareto_shape(log_levels), detail::infinity);
}

void a_permutation_reaches_every_place_evenly() {
  for (const Index count : {1, 2, 5, 64, 100}) {
    Vector firsts = Vector::Zero(count);
    for (std::uint64_t key = 0; key < 400 * static_cast<std::uint64_t>(count); ++key) {
      const Permutation order(count, detail::scramble(key));
      ++firsts[order(0)];
      if (key > 10) continue;
      std::vector<int> visits(count);
      for (Index t = 0; t < count; ++t) ++visits.at(order(t));
      BOOST_TEST(visits == std::vector<int>(count, 1));
    }
    BOOST_TEST_LT(firsts.maxCoeff() - firsts.minCoeff(), 160);  // Eight standard deviations.
  }
}

int main() {
  for (const Index rows : {8, 16, 24, 32, 40, 56})
    for (const Index columns : {1, 7, 23}) add_product_matches_eigen(rows, columns, 13);
  for (const Index columns : {1, 3, 8, 21, 130}) running_sums_match_two_passes(columns);
  a_gram_solver_inverts_whatever_the_units();
  least_squares_projects();
  the_hull_whitens_the_free_columns();
  the_product_of_gaussians_adds_precisions();
  newton_move_finds_a_gaussian();
  pareto_shape_recovers_the_tail();
  a_permutation_reaches_every_place_evenly();
  return boost::report_errors();
}
