#include <boost/core/lightweight_test.hpp>

#include <polyakit/detail/survey/draws.hpp>

using namespace polyakit;
using namespace polyakit::detail::survey;

/// A 2 by 3 table has a cell for each entry. The last column's indicator follows from the others.
struct Table {
  const Codes codes{{0, 2}, {0, 3}, {0, 4}, {1, 2}, {1, 3}, {1, 4}};
  const RowMatrix no_numbers = RowMatrix(6, 0);
  const Features features{codes, no_numbers, 5};
  const Vector masses = Vector{{0.10, 0.25, 0.15, 0.20, 0.12, 0.18}};
  const Vector margins = Vector{{0.45, 0.55, 0.35, 0.33, 0.32}};
  const Equations equations{features, Link(0, detail::infinity), Matrix::Identity(5, 4), Vector::Zero(5)};

  /// Iterative proportional fitting: scales the rows and the columns in turn.
  Vector fitted(Vector cells) const {
    auto table = cells.reshaped(3, 2);
    for (int sweep = 0; sweep < 200; ++sweep) {
      for (Index i = 0; i < 2; ++i) table.col(i) *= margins[i] / table.col(i).sum();
      for (Index j = 0; j < 3; ++j) table.row(j) *= margins[2 + j] / table.row(j).sum();
    }
    return cells;
  }

  Vector raked(const Vector& cells, const Vector& coefficients) const {
    return cells.cwiseProduct(equations.link.means(features.predictors(coefficients)));
  }
};

void newton_matches_proportional_fitting() {
  const Table table;
  const Solution solution = solve(table.equations, table.masses, Vector(), table.margins.head(4), {});
  BOOST_TEST(solution.is_interior);
  BOOST_TEST(table.raked(table.masses, solution.coefficients).isApprox(table.fitted(table.masses), 1e-11));

  // The first two columns would hold all of the table, and then more than all.
  const Solution limit = solve(table.equations, table.masses, Vector(), Vector{{0.5, 0.5, 0.5, 0.5}}, {});
  BOOST_TEST(limit.is_met && !limit.is_interior);
  BOOST_TEST(!solve(table.equations, table.masses, Vector(), Vector{{0.5, 0.5, 0.6, 0.6}}, {}).is_met);
}

// Each draw is further from the table than the last.
void a_batch_matches_proportional_fitting() {
  const Table table;
  const Matrix kept = table.equations.basis,
               hessian = kept.transpose() * table.features.gram(table.masses) * kept;
  const Matrix basis = kept * hessian.llt().matrixU().solve(Matrix::Identity(4, 4));
  const Equations equations{table.features, table.equations.link, basis, Vector::Zero(5)};
  Engine rng(1);
  Batches masses(batch_size, 6);
  for (Index lane = 0; lane < batch_size; ++lane)
    for (Index i = 0; i < 6; ++i)
      masses(lane, i) = table.masses[i] * std::exp(detail::normal(rng) * static_cast<double>(lane) / 16);
  const Batches targets = (table.margins.transpose() * basis).replicate(batch_size, 1);
  const BatchSolution solution = solve_batch(equations, {table.features, equations.link}, masses, targets,
                                             table.features.totals(table.masses), {});
  for (Index lane = 0; lane < batch_size; ++lane) {
    const Vector cells = masses.row(lane);
    BOOST_TEST(table.raked(cells, solution.coefficients.row(lane)).isApprox(table.fitted(cells), 1e-9));
  }
}

// With an indicator for each cell, the mean that meets a target is the target over the mass.
void each_link_meets_a_saturated_model() {
  const Codes codes{{0}, {1}};
  const RowMatrix no_numbers(2, 0);
  const Features features{codes, no_numbers, 2};
  const Vector masses{{0.4, 0.6}}, means{{0.6, 1.9}}, target = masses.cwiseProduct(means);
  const std::pair<Link, Vector> cases[] = {
      {Link(-detail::infinity, detail::infinity), means},
      {Link(0, detail::infinity), means.array().log()},
      {Link(0.5, 2), (2 * (means.array() - 0.5) / (2 - means.array())).log()}};
  for (const auto& [link, expected] : cases) {
    const Solution solution =
        solve({features, link, Matrix::Identity(2, 2), Vector::Zero(2)}, masses, Vector(), target, {});
    BOOST_TEST(solution.coefficients.isApprox(expected, 1e-10));
  }
}

// 30 rows in two categories, with a number. The draws do not fill their last batch.
void every_draw_meets_its_targets() {
  constexpr Index count = 30, draws = 37;
  using Places = Eigen::Matrix<Index, Eigen::Dynamic, 1>;
  const Places cell = Places::LinSpaced(count, 0, count - 1), unit = cell.array() + 1;
  const Places category = cell / (count / 2);
  const Codes codes = category.cast<std::int32_t>();
  const RowMatrix numbers = Vector::LinSpaced(count, 0, 40).array().sin();
  const Vector weights = Vector::Constant(count, 1.0 / count);
  const Features features{codes, numbers, 2};
  const Rows rows{unit, cell, weights};
  const Multipliers multipliers{DirichletMultipliers({count}, Vector::Ones(1), 1, 1, 2, {})};
  const RowMatrix target = features.totals(weights).transpose();
  const Job job{0, draws, 2, {}};

  std::atomic<Index> done{0};
  const RakedDraws raked =
      rake_draws(multipliers, rows, features, Matrix::Identity(3, 3), target, Vector(), job, done);
  const Draws simulated{multipliers, {features, Link(0, detail::infinity)}, raked.coefficients};
  const RowMatrix shares = simulated.totals(rows, category, 2, RowMatrix::Ones(count, 1), job);
  BOOST_TEST(((shares.array() - 0.5).abs() < 1e-8).all());
  const RowMatrix parts = simulated.totals(rows, category, 2, numbers, job);
  BOOST_TEST(((parts.rowwise().sum().array() - target(0, 2)).abs() < 1e-8).all());
  BOOST_TEST_GT(parts.col(0).maxCoeff() - parts.col(0).minCoeff(), 0.05);
}

int main() {
  newton_matches_proportional_fitting();
  a_batch_matches_proportional_fitting();
  each_link_meets_a_saturated_model();
  every_draw_meets_its_targets();
  return boost::report_errors();
}
