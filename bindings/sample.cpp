#include <pybind11/functional.h>
#include <pybind11/numpy.h>

#include <polyakit/sample/sampler.hpp>

#include "support.hpp"

namespace polyakit::bindings {
namespace {

using Rows = std::tuple<py::array_t<int>, py::array_t<int>, py::array_t<double>, Vector>;
/// Python's `Snapshot`: x, the kernel's memory, the counters, the engine, and p.
using PlainSnapshot = std::tuple<Vector, Vector, std::array<std::uint64_t, 4>, Engine::State, Vector>;

PlainSnapshot to_plain(const Snapshot& snapshot) {
  const auto& [x, memory, sweeps, next_direction, batch_seed, batch_used] = snapshot.state;
  return {
      x, memory, {sweeps, next_direction, batch_seed, batch_used}, snapshot.engine.state(), snapshot.point};
}

Snapshot from_plain(const PlainSnapshot& plain) {
  const auto& [x, memory, counters, engine, point] = plain;
  return {{x, memory, counters[0], counters[1], counters[2], counters[3]}, Engine(engine), point};
}

std::vector<PlainSnapshot> to_plain(const std::vector<Snapshot>& chains) {
  std::vector<PlainSnapshot> plain;
  for (const Snapshot& chain : chains) plain.push_back(to_plain(chain));
  return plain;
}

SparseRows sparse(const Rows& rows, Index columns) {
  const auto& [starts, indices, values, rhs] = rows;
  return Eigen::Map<const SparseRows>(rhs.size(), columns, values.size(), starts.data(), indices.data(),
                                      values.data());
}

/// A set that is in no simplex has no alpha or likelihood.
Distribution make_distribution(const VectorView& alpha, Index size, const py::array_t<Index>& live,
                               const Rows& eq, const Rows& ub, const Vector& interior,
                               const std::string& unresolved, const Indices& group, double log_jacobian,
                               const std::string& why_no_mass, bool in_simplex, const Vector& fixed,
                               const Rows& factors, const Rows& measured, const Vector& sd) {
  const Polytope region{size,
                        Indices(live.data(), live.data() + live.size()),
                        sparse(eq, live.size()),
                        std::get<3>(eq),
                        sparse(ub, live.size()),
                        std::get<3>(ub),
                        interior,
                        unresolved,
                        group,
                        log_jacobian,
                        why_no_mass,
                        in_simplex,
                        fixed};
  const Likelihood likelihood{sparse(factors, size), std::get<3>(factors), sparse(measured, size),
                              std::get<3>(measured), sd};
  py::gil_scoped_release released;
  if (!in_simplex) return Uniform(region, python_signals());
  return ConstrainedDirichlet(alpha, region, likelihood, python_signals());
}

Sampler warm_up(const Distribution& posterior, const std::string& method, Index thin,
                const RowMatrixView& outmat, std::uint64_t seed, Index threads) {
  return posterior.warm_up_chains(seed, {method_named(method), thin, threads, python_signals()}, outmat);
}

Sampler rebuild(const Distribution& posterior, const py::dict& given) {
  py::detail::make_caster<TuningFields> fields;
  detail::require(fields.load(given, false), "a field of the tuning has the wrong type");
  py::gil_scoped_release released;
  return posterior.sampler(from_fields(fields), python_signals());
}

std::vector<PlainSnapshot> start(const Sampler& sampler, std::uint64_t seed, Index first, Index count,
                                 RowMatrix starts, Index burn_in, Index threads) {
  return to_plain(
      sampler.start_chains(seed, count, {first, std::move(starts), burn_in, threads, python_signals()}));
}

/// Calls `progress` now and then with the number of draws made.
std::vector<PlainSnapshot> run(const Sampler& sampler, const std::vector<PlainSnapshot>& plain,
                               const RowMatrixView& outmat, Index batch_length, Eigen::Ref<RowMatrix> out,
                               Index begin, Index end, Index threads,
                               const std::function<void(Index)>& progress) {
  std::vector<Snapshot> chains;
  std::transform(plain.begin(), plain.end(), std::back_inserter(chains), from_plain);
  std::atomic<Index> made{0};
  sampler.run_chains(chains, outmat, out, begin, end,
                     {batch_length, python_signals([&] { progress(made); }), &made, threads});
  return to_plain(chains);
}

PlainSnapshot adopt(const Sampler& sampler, const PlainSnapshot& stored) {
  return to_plain(sampler.adopt(from_plain(stored)));
}

RowMatrix trace(const Sampler& sampler, const PlainSnapshot& from, Index steps) {
  return sampler.trace(from_plain(from), steps, python_signals());
}

/// The inside of Python's `Chain`. A step keeps the GIL, so two threads cannot make one at once.
struct Stepper {
  Stepper(const Sampler& sampler, const PlainSnapshot& from)
      : chain(sampler.cold_chain()), rng(from_plain(from).engine) {
    chain.restore(from_plain(from).state);
  }

  Chain chain;
  Engine rng;
};

}  // namespace

void bind_sample(py::module_ module) {
  const py::call_guard<py::gil_scoped_release> released;
  py::register_local_exception<MixingError>(module, "MixingError");
  module.attr("methods") = std::vector(std::begin(method_names), std::end(method_names));
  module.def("check_alpha", check_alpha);
  py::class_<Sampler>(module, "Sampler", py::module_local())
      .def("tuning", [](const Sampler& sampler) { return to_fields(sampler.tuning()); })
      .def("method",
           [](const Sampler& sampler) { return method_names[int(method_of(sampler.tuning().kernel))]; })
      .def("thinned", &Sampler::thinned)
      .def("start", start, released)
      .def("adopt", adopt, released)
      .def("run", run, released)
      .def("trace", trace, released);
  py::class_<Stepper>(module, "Chain", py::module_local())
      .def(py::init<const Sampler&, const PlainSnapshot&>())
      .def("set_alpha", [](Stepper& self, const VectorView& alpha) { self.chain.set_alpha(alpha); })
      .def("step", [](Stepper& self) -> Vector { return self.chain.step(self.rng); })
      .def("point", [](Stepper& self) -> Vector { return self.chain.point(); });
  py::class_<Distribution>(module, "Distribution", py::module_local())
      .def(py::init(&make_distribution))
      .def("fixed_outputs", &Distribution::fixed_outputs, released)
      .def("warm_up", warm_up, released)
      .def("sampler", rebuild);
}

}  // namespace polyakit::bindings
