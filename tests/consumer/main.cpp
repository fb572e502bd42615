// Uses each part of the library once, on a problem with a known answer.
#include <atomic>
#include <boost/core/lightweight_test.hpp>
#include <cmath>
#include <random>

#include <polyakit/polyakit.hpp>

namespace pk = polyakit;

extern std::atomic<long> allocations;

/// With p[2] = 1/2 and p[0] <= p[1], 2 p[0] is the smaller of a Beta(a, a) variate and its complement.
void samples_without_allocating(pk::Method method, double alpha, double expected) {
  pk::Constraints constraints(3);
  constraints.add_eq({0, 0, 1}, pk::Rational(1, 2)).add_ub({1, -1, 0}, 0);
  const pk::ConstrainedDirichlet posterior(pk::Vector::Constant(3, alpha), pk::reduce(constraints).polytope);
  std::mt19937 rng(1);
  pk::Chain chain = posterior.warm_up(rng, {method}).chain(rng);
  pk::RowMatrix draws(4000, 3);
  const long before = allocations;
  for (auto row : draws.rowwise()) row = chain.step(rng);
  BOOST_TEST_EQ(allocations - before, 0);
  BOOST_TEST_LT(std::abs(pk::summarize(draws, 1, pk::Vector{{0.5}}).mean[0] - expected), 0.008);
}

int main() {
  const double pi = std::acos(-1.0);
  for (const auto method : {pk::Method::automatic, pk::Method::tilt, pk::Method::hit_and_run,
                            pk::Method::billiard, pk::Method::isotropic}) {
    samples_without_allocating(method, 1, 1.0 / 8);
    samples_without_allocating(method, 2, 5.0 / 32);
  }
  samples_without_allocating(pk::Method::hit_and_run, 0.5, 0.25 - 0.5 / pi);
  BOOST_TEST_THROWS(pk::reduce(pk::Constraints(2).add_eq({1, 2}, 3)), pk::InfeasibleError);

  std::mt19937_64 rng(1);
  BOOST_TEST_EQ(pk::polya_counts(pk::Vector::Ones(5), 1000, rng).sum(), 1000);

  std::normal_distribution<double> normal;
  const pk::Matrix left = pk::Matrix::NullaryExpr(4000, 2, [&] { return normal(rng); }),
                   right = pk::Matrix::NullaryExpr(4000, 2, [&] { return 1 + normal(rng); });
  BOOST_TEST_LT(std::abs(pk::combine({left, right}, rng).draws.mean() - 0.5), 0.05);
  return boost::report_errors();
}
