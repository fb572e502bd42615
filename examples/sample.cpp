// A die came up with these counts in 30 throws. What are its chances, given that its mean is 4 and that a six
// is at least as likely as a five?
#include <iostream>
#include <random>

#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/sampler.hpp>

int main() {
  const polyakit::Vector counts{{3, 4, 4, 6, 8, 5}};
  polyakit::Constraints known(6);
  known.add_eq({1, 2, 3, 4, 5, 6}, 4).add_ub({0, 0, 0, 0, 1, -1}, 0);
  const polyakit::ConstrainedDirichlet posterior(counts.array() + 1, polyakit::reduce(known).polytope);

  std::mt19937_64 rng(1);
  const polyakit::RowMatrix draws = posterior.sample(1000, rng);
  std::cout << "posterior means: " << draws.colwise().mean() << '\n';
}
