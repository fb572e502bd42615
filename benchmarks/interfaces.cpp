// `time_interfaces sample|mass SECONDS` repeats a job for that long. It prints the least time, and the last
// number of the result. interfaces.py gives it the problem: each matrix's name, shape and entries.
#include <chrono>
#include <iomanip>
#include <iostream>
#include <map>
#include <string>

#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/mass.hpp>

namespace pk = polyakit;

using Arguments = std::map<std::string, pk::RowMatrix>;

Arguments read_arguments(std::istream& in) {
  Arguments given;
  std::string name;
  for (pk::Index rows, columns; in >> name >> rows >> columns;) {
    given[name].resize(rows, columns);
    for (double& entry : given[name].reshaped<Eigen::RowMajor>()) in >> entry;
  }
  return given;
}

pk::Constraints constraints(const Arguments& given) {
  const auto column = [&](const char* name, pk::Index j = 0) { return pk::Vector(given.at(name).col(j)); };
  pk::Constraints known = [&] {
    if (!given.count("alpha")) return pk::Constraints::in_space(given.at("bounds").rows());
    if (!given.count("groups")) return pk::Constraints(given.at("alpha").rows());
    const pk::Vector groups = column("groups");
    return pk::Constraints(pk::Indices(groups.begin(), groups.end()));
  }();
  if (given.count("A_ub")) known.add_ub(given.at("A_ub"), column("b_ub"));
  if (given.count("A_eq")) known.add_eq(given.at("A_eq"), column("b_eq"));
  if (given.count("bounds")) known.add_bounds(column("bounds", 0), column("bounds", 1));
  return known;
}

pk::Distribution distribution(const Arguments& given) {
  if (!given.count("alpha")) return pk::Uniform(constraints(given));
  pk::Likelihood likelihood;
  if (given.count("M")) {
    likelihood.M = given.at("M").sparseView();
    likelihood.powers = given.at("powers").col(0);
  }
  return pk::ConstrainedDirichlet(pk::Vector(given.at("alpha").col(0)), constraints(given), likelihood);
}

// With the streams of Python's `rng=0`, so that both do the same work.
double run(const std::string& job, const Arguments& given) {
  const pk::Distribution model = distribution(given);
  if (job == "mass") return pk::MassEstimator::plan(model, nullptr, pk::seed_from(0)).estimate().value;
  return model.sample_chains(1000, 0).draws.bottomRightCorner<1, 1>().value();
}

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: time_interfaces sample|mass SECONDS < PROBLEM\n";
    return 2;
  }
  using Clock = std::chrono::steady_clock;
  const Arguments given = read_arguments(std::cin);
  double least = HUGE_VAL, result = 0;
  for (double left = std::stod(words[2]); left > 0;) {
    const Clock::time_point start = Clock::now();
    result = run(words[1], given);
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    least = std::min(least, seconds);
    left -= seconds;
  }
  std::cout << std::setprecision(17) << least << ' ' << result << '\n';
}
