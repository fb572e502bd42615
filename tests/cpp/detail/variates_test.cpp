#include <boost/core/lightweight_test.hpp>

#include <algorithm>

#include <polyakit/detail/random/lane_variates.hpp>

using namespace polyakit;

/// Kolmogorov's test, on the shapes whose distribution functions are elementary.
void lane_gammas_have_their_law() {
  const std::pair<double, double (*)(double)> laws[] = {
      {0.5, [](double x) { return std::erf(std::sqrt(x)); }},
      {1, [](double x) { return -std::expm1(-x); }},
      {2, [](double x) { return 1 - std::exp(-x) * (1 + x); }}};
  for (const auto& [shape, distribution] : laws) {
    const Vector shapes = Vector::Constant(400'000 / detail::lane_count, shape);
    detail::LaneVector variates(shapes.size());
    detail::LaneEngine engine(3);
    detail::fill_gammas(engine, shapes.data(), shapes.size(), false, variates.data());
    std::vector<double> levels;
    for (const detail::Lanes& lanes : variates)
      for (int lane = 0; lane < detail::lane_count; ++lane) levels.push_back(distribution(lanes[lane]));
    std::sort(levels.begin(), levels.end());
    const Vector gaps = Eigen::Map<Vector>(levels.data(), 400'000) - Vector::LinSpaced(400'000, 0, 1);
    BOOST_TEST_LT(gaps.cwiseAbs().maxCoeff() * std::sqrt(400'000), 2.0);
  }
}

void the_quick_log_is_right_to_rounding() {
  detail::LaneEngine engine(4);
  for (double range : {1e-9, 1e-3, 1.0, 40.0, 1380.0})
    for (int trial = 0; trial < 10'000; ++trial) {
      const detail::Lanes x = detail::exp(range * (engine.uniform() - 0.5));
      BOOST_TEST_LE(std::abs(detail::log_of_positive(x)[1] - std::log(x[1])),
                    7e-16 * std::abs(std::log(x[1])));
    }
}

int main() {
  the_quick_log_is_right_to_rounding();
  lane_gammas_have_their_law();
  return boost::report_errors();
}
