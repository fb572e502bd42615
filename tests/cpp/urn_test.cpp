#include <boost/core/lightweight_test.hpp>

#include <random>
#include <string>

#include <polyakit/random/engine.hpp>
#include <polyakit/urn/counts.hpp>

using namespace polyakit;

/// Pearson's statistic over the cells that expect at least 20, in standard deviations above its mean.
double binomial_misfit(std::int64_t trials, double yes, double no) {
  constexpr int repeats = 200000, cells = 400;
  Engine rng(1);
  std::vector<double> seen(cells);
  for (int r = 0; r < repeats; ++r) {
    const std::int64_t successes = detail::binomial(rng, trials, yes, no);
    ++seen.at(yes <= no ? successes : trials - successes);
  }
  const double odds = std::min(yes, no) / std::max(yes, no), size = static_cast<double>(trials);
  double expected = repeats * std::exp(-size * std::log1p(odds)), statistic = 0, used = 0;
  for (int count = 0; count < cells; ++count) {
    if (expected >= 20) {
      statistic += (seen[count] - expected) * (seen[count] - expected) / expected;
      ++used;
    }
    expected *= odds * (size - count) / (count + 1);
  }
  return (statistic - used) / std::sqrt(2 * used);
}

void binomials_have_their_exact_law() {
  BOOST_TEST_LT(binomial_misfit(7, 1, 1), 4);
  BOOST_TEST_LT(binomial_misfit(23, 4, 5), 4);
  BOOST_TEST_LT(binomial_misfit(60, 4, 5), 4);
  BOOST_TEST_LT(binomial_misfit(500, 2, 1), 4);
  BOOST_TEST_LT(binomial_misfit(1000000000000000, 3e-15, 1), 4);
  BOOST_TEST_LT(binomial_misfit(1000000000000000, 1, 2e-13), 4);
}

void any_engine_and_any_value_will_do() {
  std::minstd_rand rng(1);
  const auto words = polya_urn<std::string>({"never", "always"}, 20, Vector{{0, 0.5}}, rng);
  BOOST_TEST_EQ(std::count(words.begin(), words.end(), "always"), 21);
  BOOST_TEST_EQ(polya_urn<bool>({true, false}, 5, rng).size(), 7u);
  BOOST_TEST_EQ(polya_counts(Vector::Ones(9), 1000000, rng).sum(), 1000000);
}

void bad_urns_are_refused() {
  Engine rng;
  BOOST_TEST_THROWS(polya_urn<int>({}, 1, rng), std::invalid_argument);
  BOOST_TEST_THROWS(polya_urn<int>({1}, -1, rng), std::invalid_argument);
  BOOST_TEST_THROWS(polya_urn<int>({1}, 1, Vector::Ones(2), rng), std::invalid_argument);
  for (Index k : {-1, 1, 1000})  // Few draws and many are counted in different ways.
    BOOST_TEST_THROWS(polya_counts(Vector::Zero(2), k, rng), std::invalid_argument);
}

int main() {
  binomials_have_their_exact_law();
  any_engine_and_any_value_will_do();
  bad_urns_are_refused();
  return boost::report_errors();
}
