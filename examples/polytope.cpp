// Uniform draws from a long-short portfolio's weights, and the area of their set.
#include <iostream>

#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/mass.hpp>

namespace pk = polyakit;

int main() {
  pk::Constraints rules = pk::Constraints::in_space(3);
  rules.add_eq({1, 1, 1}, 1);
  for (pk::Index stock = 0; stock < 3; ++stock) rules.add_bounds(stock, -0.5, 1);
  const pk::Uniform portfolios(std::move(rules));

  pk::Engine rng(1);
  const pk::RowMatrix weights = portfolios.sample(4000, rng);
  const pk::LogMass area = log_volume(portfolios, rng);
  std::cout << "mean weights: " << weights.colwise().mean() << "\nlog area: " << area.value << " +- "
            << area.se << "\n";

  // The set is a triangle less three corners.
  const double exact = std::log(std::sqrt(3) / 2 * (2.5 * 2.5 - 3));
  return std::abs(area.value - exact) < 4 * area.se && weights.minCoeff() < 0 ? 0 : 1;
}
