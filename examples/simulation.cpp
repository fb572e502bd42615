// A simulation whose mix of four assets is drawn anew each day. It stops halfway, and goes on from what it
// saved.
#include <iostream>
#include <random>
#include <sstream>

#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/sampler.hpp>

namespace pk = polyakit;

/// Allocates nothing.
double simulate(pk::Chain& chain, std::mt19937_64& rng, int days) {
  std::normal_distribution<double> shock(0, 0.01);
  double wealth = 1;
  for (int day = 0; day < days; ++day) {
    const pk::Vector& shares = chain.step(rng);
    double gain = 0;
    for (const double share : shares) gain += share * shock(rng);
    wealth *= 1 + gain;
  }
  return wealth;
}

/// Calls `move(bytes, count)` on each part of the plain data, so one function both saves and restores.
template <class Move>
void transfer(pk::Tuning& tuning, pk::ChainState& state, Move move) {
  const auto plain = [&](auto&... values) { (move(reinterpret_cast<char*>(&values), sizeof values), ...); };
  auto& [x, memory, sweeps, next_direction, batch_seed, batch_used] = state;
  plain(tuning, sweeps, next_direction, batch_seed, batch_used);
  for (pk::Vector* vector : {&x, &memory}) {
    pk::Index size = vector->size();
    plain(size);
    vector->resize(size);
    for (double& value : *vector) plain(value);
  }
}

int main() {
  pk::Constraints rules(4);
  rules.add_eq({1, 3, 5, 9}, 4).add_bounds(3, 0, pk::Rational(1, 4));
  const pk::ConstrainedDirichlet mixes(pk::Vector::Constant(4, 2), pk::reduce(rules).polytope);

  std::mt19937_64 rng(1);
  const pk::Sampler sampler = mixes.warm_up(rng);
  pk::Chain chain = sampler.chain(rng);
  const double first_year = simulate(chain, rng, 250);

  std::stringstream file;  // Or an std::fstream in binary mode.
  pk::Tuning tuning = sampler.tuning();
  pk::ChainState state = chain.state();
  transfer(tuning, state, [&](const char* bytes, std::streamsize count) { file.write(bytes, count); });
  file << rng;
  const double second_year = simulate(chain, rng, 250);

  // A later job needs only the problem and the file.
  pk::Tuning saved_tuning;
  pk::ChainState saved_state;
  std::mt19937_64 saved_rng;
  transfer(saved_tuning, saved_state, [&](char* bytes, std::streamsize count) { file.read(bytes, count); });
  file >> saved_rng;
  pk::Chain restored = mixes.sampler(saved_tuning).cold_chain();
  restored.restore(saved_state);
  const double again = simulate(restored, saved_rng, 250);

  std::cout << "growth: " << first_year << ", then " << second_year << "; restored: " << again << '\n';
  return again == second_year ? 0 : 1;
}
