#include <boost/core/lightweight_test.hpp>

#include <polyakit/detail/survey/draws.hpp>

using namespace polyakit;
using namespace polyakit::detail::survey;

// 30 rows in two categories, with a number. The draws do not fill their last batch.
int main() {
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
  return boost::report_errors();
}
