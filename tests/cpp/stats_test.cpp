#include <boost/core/lightweight_test.hpp>

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/stats/summary.hpp>

using namespace polyakit;

Matrix autoregression(double correlation, Index length, Index chains) {
  Engine rng(1);
  Matrix draws(length, chains);
  double state = 0;
  for (double& draw : draws.reshaped()) draw = state = correlation * state + detail::normal(rng);
  return draws;
}

void effective_size_matches_the_closed_form() {
  for (const double correlation : {-0.3, 0.0, 0.8}) {
    const double exact = 80000 * (1 - correlation) / (1 + correlation);
    BOOST_TEST_LT(std::abs(effective_sample_size(autoregression(correlation, 20000, 4)) / exact - 1), 0.1);
  }
  BOOST_TEST(std::isnan(effective_sample_size(Matrix::Constant(10, 3, 0.1))));
  BOOST_TEST(std::isnan(effective_sample_size(Matrix::Zero(1, 3))));
}

void summary_describes_each_column() {
  const Summary summary = summarize(autoregression(0, 9003, 11), 3, Vector::Constant(1, 0.8413), 2);
  BOOST_TEST_LT(summary.mean.cwiseAbs().maxCoeff(), 0.05);
  BOOST_TEST_LT((summary.sd.array() - 1).abs().maxCoeff(), 0.05);
  BOOST_TEST_LT((summary.quantiles.array() - 1).abs().maxCoeff(), 0.07);
  BOOST_TEST_LT(summary.r_hat.maxCoeff(), 1.01);
  BOOST_TEST_THROWS(summarize(RowMatrix::Zero(10, 1), 3, Vector()), std::invalid_argument);
}

int main() {
  effective_size_matches_the_closed_form();
  summary_describes_each_column();
  return boost::report_errors();
}
