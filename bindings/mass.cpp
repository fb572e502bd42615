#include <pybind11/functional.h>

#include <polyakit/sample/mass.hpp>

#include "support.hpp"

namespace polyakit::bindings {
namespace {

MassEstimator plan(const Distribution& posterior, const Distribution* prior, std::uint64_t seed, double se,
                   Index threads) {
  return MassEstimator::plan(posterior, prior, seed, {se, threads, python_signals()});
}

RowMatrix run(const MassEstimator& estimator, const std::vector<MassEstimator::Task>& tasks, Index threads) {
  return estimator.run(tasks, threads, python_signals());
}

std::pair<double, double> estimate(const MassEstimator& estimator, const MassEstimator::Runner& runner) {
  const LogMass mass = estimator.estimate(runner);
  return {mass.value, mass.se};
}

}  // namespace

void bind_mass(py::module_ module) {
  const py::call_guard<py::gil_scoped_release> released;
  module.def("plan", plan, released);
  py::class_<MassEstimator>(module, "Estimator", py::module_local())
      .def("fingerprint", &MassEstimator::fingerprint)
      .def("run", run, released)
      .def("estimate", estimate);
}

}  // namespace polyakit::bindings
