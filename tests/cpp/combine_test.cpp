#include <boost/core/lightweight_test.hpp>

#include <cmath>
#include <random>
#include <vector>

#include <polyakit/combine/combine.hpp>
#include <polyakit/random/engine.hpp>

using namespace polyakit;

Matrix gammas(Index rows, Index columns, Engine& rng) {
  Matrix draws(rows, columns);
  for (Index i = 0; i < draws.size(); ++i) draws.data()[i] = detail::gamma_above_one(rng, 3);
  return draws;
}

RowMatrix combined(const std::vector<ShardView>& shards, const CombineOptions& options) {
  std::mt19937 rng(1);
  return combine(shards, rng, options).draws;
}

// Each layout has a buffer of exactly its size, so the address sanitizer sees any read past an end.
void memory_order_and_threads_do_not_matter(Index count, Index rows, Index columns) {
  Engine rng(1);
  const Matrix interleaved = gammas(count * rows, columns, rng);
  std::vector<ShardView> views;
  std::vector<Matrix> by_column;
  std::vector<RowMatrix> by_row;
  for (Index m = 0; m < count; ++m) {
    views.emplace_back(interleaved.data() + m, rows, columns, count, count * rows);
    by_column.push_back(interleaved(Eigen::seqN(m, rows, count), Eigen::seqN(0, columns)));
    by_row.emplace_back(by_column[m]);
  }
  for (const Combiner method :
       {Combiner::average, Combiner::consensus_diagonal, Combiner::consensus, Combiner::semiparametric})
    for (const bool shuffle : {false, true}) {
      if (rows > 5000 && (shuffle || method == Combiner::semiparametric)) continue;
      CombineOptions options;
      options.method = method;
      options.shuffle = shuffle;
      const RowMatrix expected = combined({by_row.begin(), by_row.end()}, options);
      options.threads = 3;
      BOOST_TEST(combined({by_row.begin(), by_row.end()}, options) == expected);
      BOOST_TEST(combined({by_column.begin(), by_column.end()}, options).isApprox(expected, 1e-10));
      BOOST_TEST(combined(views, options).isApprox(expected, 1e-10));
    }
}

// Four Gamma(3) densities multiply to a Gamma(9) with rate 4, and the last column is derived.
void the_default_finds_a_skewed_product() {
  Engine rng(2);
  std::vector<Matrix> shards;
  CombineOptions informed;
  for (const Index rows : {3000, 2500, 3000, 2001}) {
    Matrix& draws = shards.emplace_back(gammas(rows, 2, rng));
    Vector& levels = informed.log_density.emplace_back(rows);
    for (Index t = 0; t < rows; ++t) {
      levels[t] = 2 * std::log(draws(t, 0)) - draws(t, 0);
      draws(t, 1) = 1 / draws(t, 0);
    }
  }
  for (CombineOptions options : {CombineOptions{}, informed}) {
    options.threads = 2;
    options.parameters_first = true;
    const RowMatrix draws = combined({shards.begin(), shards.end()}, options);
    BOOST_TEST_EQ(draws.rows(), 3000);
    BOOST_TEST_LT(std::abs(draws.col(0).mean() - 9.0 / 4), 0.08);
    BOOST_TEST_LT(std::abs(draws(0, 0) * draws(0, 1) - 1), 1e-6);
  }
  BOOST_TEST_THROWS(combined({shards.begin(), shards.end()}, {}), std::invalid_argument);
}

// Four inverse Gamma(3) densities, less three copies of a prior 1 / x, give an inverse Gamma(12) with
// scale 4.
void the_second_round_verifies_heavy_tails_and_a_prior(Index columns) {
  Engine rng(3);
  std::vector<Matrix> draws(4);
  for (Matrix& shard : draws) shard = gammas(2000, columns, rng).cwiseInverse();
  const std::vector<ShardView> shards(draws.begin(), draws.end());
  const auto inverse_gamma = [](double shape) {
    return LogDensity([shape](const Matrix& x) {
      return Vector((-(shape + 1) * x.array().log() - x.array().inverse()).rowwise().sum());
    });
  };
  CombineOptions options;
  options.log_prior = [](const Matrix& x) { return Vector(-x.array().log().rowwise().sum()); };
  options.second_round = in_turn(std::vector(4, inverse_gamma(3)));
  const Combined result = combine(shards, rng, options);
  const Vector errors = (result.draws.colwise().mean().array() - 4.0 / 11).abs() / (4.0 / 11 / std::sqrt(10));
  BOOST_TEST(result.verified);
  BOOST_TEST((errors.array() < 2 * result.error.array()).all());
  BOOST_TEST_LT(result.error.maxCoeff(), 0.15);
  BOOST_TEST_GT(likely_error(shards, draws[0]).minCoeff(), 1);

  for (const auto& wrong : {std::vector(4, inverse_gamma(2)), std::vector(3, inverse_gamma(3))}) {
    options.second_round = in_turn(wrong);
    BOOST_TEST_THROWS(combine(shards, rng, options), std::invalid_argument);
  }
}

void bad_input_and_interrupts_throw() {
  Engine rng(4);
  Matrix near = gammas(100, 2, rng), far = near.array() + 100;
  BOOST_TEST_THROWS(combined({near, far}, {}), std::invalid_argument);
  BOOST_TEST_THROWS(combined({near, near.leftCols(1)}, {}), std::invalid_argument);
  BOOST_TEST_THROWS(combined({}, {}), std::invalid_argument);
  CombineOptions options;
  options.interrupt = [] { throw std::range_error("stop"); };
  BOOST_TEST_THROWS(combined({near, near}, options), std::range_error);
}

int main() {
  for (const Index count : {2, 3, 12})
    for (const Index columns : {1, 2, 3, 7, 9, 17, 26})
      memory_order_and_threads_do_not_matter(count, 293 + columns, columns);
  memory_order_and_threads_do_not_matter(5, 45001, 9);
  the_default_finds_a_skewed_product();
  the_second_round_verifies_heavy_tails_and_a_prior(1);
  the_second_round_verifies_heavy_tails_and_a_prior(13);
  bad_input_and_interrupts_throw();
  return boost::report_errors();
}
