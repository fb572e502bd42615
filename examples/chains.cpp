// Four chains on two threads. Python's `sample(1000, rng=1)` gives the same draws.
#include <iomanip>
#include <iostream>

#include <polyakit/polyakit.hpp>

namespace pk = polyakit;

int main() {
  // Of five categories the last is impossible, and the first is at least a third as likely as the fourth.
  pk::Constraints known(5);
  known.add_row(pk::Source::ub, pk::SparseRow().push(0, -1).push(3, pk::Rational(1, 3)), 0);
  const pk::ConstrainedDirichlet posterior(pk::Vector{{2, 4, 5, 9, 0}}, known);

  pk::ChainsOptions options;
  options.threads = 2;
  const pk::Run run = posterior.sample_chains(1000, 1, options);
  const pk::Summary summary = pk::summarize(run.draws, options.chains, pk::Vector());
  std::cout << std::setprecision(12) << "means: " << summary.mean.transpose() << '\n';
}
