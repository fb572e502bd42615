// A disease is at least as common in the second of two towns as in the first. The first used a test that
// finds 90% of the ill and 5% of the well. In the second, 60 of 200 were ill, and 40 more gave no answer,
// the ill being twice as likely to give none. A Gibbs sampler fills those in.
#include <iostream>
#include <random>

#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/sampler.hpp>

namespace pk = polyakit;

int main() {
  pk::Constraints towns(pk::Indices{0, 0, 1, 1});  // The ill and the well of each.
  towns.add_ub({1, 0, -1, 0}, 0);
  pk::Likelihood tests;
  tests.M = pk::RowMatrix{{0.9, 0.05, 0, 0}, {0.1, 0.95, 0, 0}}.sparseView();
  tests.powers = pk::Vector{{30, 70}};  // The positive results, and the negative.
  const pk::Vector alpha{{1, 1, 61, 141}};
  const pk::ConstrainedDirichlet posterior(alpha, towns, tests);

  std::mt19937_64 rng(1);
  pk::Chain chain = posterior.warm_up(rng).chain(rng);
  constexpr int steps = 20000;
  pk::Vector sum = pk::Vector::Zero(4);
  for (int step = 0; step < steps; ++step) {
    const pk::Vector& p = chain.point();
    const double ill = std::binomial_distribution<int>(40, 2 * p[2] / (2 * p[2] + p[3]))(rng);
    chain.set_alpha(alpha + pk::Vector{{0, 0, ill, 40 - ill}});
    sum += chain.step(rng);
  }
  std::cout << "shares of the ill: " << sum[0] / steps << " and " << sum[2] / steps << '\n';
}
