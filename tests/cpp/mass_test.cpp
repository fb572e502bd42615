#include <boost/core/lightweight_test.hpp>

#include <cmath>
#include <random>

#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/mass.hpp>

using namespace polyakit;

/// p[0] >= p[1] >= ...
Constraints falling(Index size) {
  RowMatrix steps = RowMatrix::Zero(size - 1, size);
  steps.diagonal().setConstant(-1);
  steps.diagonal(1).setOnes();
  return Constraints(size).add_ub(steps, Vector::Zero(size - 1));
}

bool is_near(const LogMass& mass, double truth) { return std::abs(mass.value - truth) < 4 * mass.se; }

void exchangeable_cells_are_in_any_order_alike() {
  std::mt19937 rng(1);
  // A closed form, counting, a bridge and a ladder.
  for (const auto& [size, alpha] : {std::pair(9, 1.0), {3, 2.0}, {6, 2.0}, {2, 1e-3}}) {
    const LogMass mass =
        log_mass(ConstrainedDirichlet(Vector::Constant(size, alpha), falling(size)), rng, {0.05});
    BOOST_TEST(is_near(mass, -std::lgamma(size + 1)) && mass.se <= 0.05);
  }
}

/// With a flat Dirichlet, the mean of 0, 1, ..., n - 1 is the sum of n - 1 uniform variables.
void a_known_mean_has_irwin_and_halls_density() {
  const Index size = 40;
  const Constraints mean =
      Constraints(size).add_eq(Vector::LinSpaced(size, 0, size - 1).transpose(), Vector::Constant(1, 3));
  const double density = std::pow(3, 38) - 39 * std::pow(2, 38) + 39 * 19;
  Engine rng(2);
  BOOST_TEST(is_near(log_mass(ConstrainedDirichlet(Vector::Ones(size), mean), rng, {0.05}),
                     std::log(density) - std::lgamma(39)));
}

void a_bayes_factor_does_not_depend_on_the_threads() {
  const ConstrainedDirichlet posterior(Eigen::Vector2d(1, 11), falling(2)),
      prior(Vector::Constant(2, 3), falling(2));
  Engine first(3), second(3);
  const LogMass alone = log_bayes_factor(posterior, prior, first, {0.02, 1});
  BOOST_TEST(is_near(alone, -10 * std::log(2)));
  BOOST_TEST_EQ(alone.value, log_bayes_factor(posterior, prior, second, {0.02, 3}).value);
}

void an_implied_equality_is_refused() {
  Engine rng;
  const ConstrainedDirichlet tied(Vector::Ones(3), falling(3).add_ub({1, 0, -1}, 0));
  BOOST_TEST_THROWS(log_mass(tied, rng), std::invalid_argument);
}

int main() {
  exchangeable_cells_are_in_any_order_alike();
  a_known_mean_has_irwin_and_halls_density();
  a_bayes_factor_does_not_depend_on_the_threads();
  an_implied_equality_is_refused();
  return boost::report_errors();
}
