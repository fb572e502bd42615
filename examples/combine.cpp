// Four shards each saw a quarter of some counts. Their posteriors of the rate combine into that of the whole.
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

#include <polyakit/combine/combine.hpp>

int main() {
  std::mt19937_64 rng(1);
  std::vector<polyakit::Matrix> draws;
  std::vector<polyakit::LogDensity> densities;
  for (const double events : {31, 24, 28, 37}) {  // In ten hours each, under a flat prior.
    std::gamma_distribution<double> posterior(events + 1, 1.0 / 10);
    draws.push_back(polyakit::Matrix::NullaryExpr(4000, 1, [&] { return posterior(rng); }));
    densities.push_back([events](const polyakit::Matrix& rates) -> polyakit::Vector {
      const auto rate = rates.col(0).array();
      return (rate > 0).select(events * rate.log() - 10 * rate, -INFINITY);
    });
  }

  polyakit::CombineOptions options;
  options.second_round = polyakit::in_turn(densities);
  const polyakit::Combined whole = polyakit::combine({draws.begin(), draws.end()}, rng, options);
  std::cout << "events an hour: " << whole.draws.mean() << ", exactly " << 121.0 / 40
            << (whole.verified ? ", verified\n" : "\n");
}
