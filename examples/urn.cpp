// Completes a population of 1000 from a sample of five, many times, to see how far its mean could lie.
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include <polyakit/urn/counts.hpp>
#include <polyakit/urn/urn.hpp>

int main() {
  std::mt19937_64 rng(1);
  for (const std::string& colour : polyakit::polya_urn<std::string>({"red", "blue"}, 8, rng))
    std::cout << colour << ' ';

  const polyakit::Vector sample{{3.1, 4.7, 5.2, 6.0, 9.4}}, ones = polyakit::Vector::Ones(5);
  polyakit::Vector means(4000);
  for (double& mean : means)
    mean = sample.dot(ones + polyakit::polya_counts(ones, 995, rng).cast<double>()) / 1000;
  const double sd = std::sqrt((means.array() - means.mean()).square().mean());
  std::cout << "\npopulation mean: " << means.mean() << " with standard deviation " << sd << '\n';
}
