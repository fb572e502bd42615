#include <pybind11/functional.h>
#include <pybind11/numpy.h>

#include <polyakit/sample/sampler.hpp>

#include "support.hpp"

namespace polyakit::bindings {
namespace {

using Rows = std::tuple<py::array_t<int>, py::array_t<int>, py::array_t<double>, Vector>;
using Words = std::array<std::uint64_t, 4>;
using Outmat = Eigen::Ref<const RowMatrix>;
/// A chain between calls: x, the kernel's memory, the counters, the engine, and p.
using Snapshot = std::tuple<Vector, Vector, Words, Words, Vector>;

/// Every field but the kernel, under the name that saved runs give it.
template <class Visit>
void for_each_number(Tuning& tuning, Visit visit) {
  auto& [kernel, thin, burn_in, moves, looseness, time, step] = tuning;
  visit("thin", thin);
  visit("burn_in", burn_in);
  visit("moves", moves);
  visit("looseness", looseness);
  visit("time", time);
  visit("step", step);
}

SparseRows sparse(const Rows& rows, Index columns) {
  const auto& [starts, indices, values, rhs] = rows;
  return Eigen::Map<const SparseRows>(rhs.size(), columns, values.size(), starts.data(), indices.data(),
                                      values.data());
}

ConstrainedDirichlet make_target(const VectorView& alpha, Index size, const py::array_t<Index>& live,
                                 const Rows& eq, const Rows& ub, const Vector& interior,
                                 const std::string& unresolved) {
  const Polytope region{size,
                        Indices(live.data(), live.data() + live.size()),
                        sparse(eq, live.size()),
                        std::get<3>(eq),
                        sparse(ub, live.size()),
                        std::get<3>(ub),
                        interior,
                        unresolved};
  py::gil_scoped_release released;
  return {alpha, region, python_signals()};
}

Sampler warm_up(const ConstrainedDirichlet& target, const std::string& method, Index thin,
                const Outmat& outmat, std::uint64_t seed, Index threads) {
  Engine rng(seed, UINT64_MAX);
  return target.warm_up(rng, {detail::method_named(method), thin, threads, python_signals()}, outmat);
}

py::dict plain_tuning(const Sampler& sampler) {
  Tuning tuning = sampler.tuning();
  py::dict fields(py::arg("kernel") = detail::type_of(tuning.kernel).name);
  for_each_number(tuning, [&](const char* name, auto value) { fields[name] = value; });
  return fields;
}

/// A field that is absent keeps its default, so that a new field leaves older files readable.
Sampler rebuild(const ConstrainedDirichlet& target, const py::dict& fields) {
  Tuning tuning;
  tuning.kernel = detail::kernel_named(std::string(py::str(fields["kernel"])));
  std::size_t known = 1;
  for_each_number(tuning, [&](const char* name, auto& value) {
    if (!fields.contains(name)) return;
    py::detail::make_caster<decltype(value)> number{};
    detail::require(number.load(fields[name], false), "the tuning's ", name, " has the wrong type");
    value = number;
    ++known;
  });
  detail::require(known == fields.size(), "the tuning has a field that this version does not know");
  py::gil_scoped_release released;
  return target.sampler(tuning, python_signals());
}

Snapshot freeze(Chain& chain, const Engine& rng) {
  const auto& [x, memory, sweeps, next_direction, batch_seed, batch_used] = chain.state();
  return {x, memory, {sweeps, next_direction, batch_seed, batch_used}, rng.state(), chain.point()};
}

std::pair<Chain, Engine> thaw(const Sampler& sampler, const Snapshot& snapshot) {
  const auto& [x, memory, counters, engine, point] = snapshot;
  detail::require(engine != Words{}, "the engine's state is all zeros");
  Chain chain = sampler.cold_chain();
  chain.restore({x, memory, counters[0], counters[1], counters[2], counters[3]});
  return {std::move(chain), Engine(engine)};
}

/// Whether the parts of a stored state agree with each other, in this build's standard form.
bool fits(const Sampler& sampler, const Snapshot& stored) {
  const auto& [x, memory, counters, engine, point] = stored;
  const auto are_close = [](const auto& a, const auto& b) { return !((a - b).abs() > 1e-9).any(); };
  Chain entered = sampler.cold_chain();
  if (x.size() != entered.form().size()) return false;
  entered.restore({x, Vector()});
  Vector implied = x;
  entered.form().set_slacks(implied);
  const Vector& logs = entered.state().memory;
  const bool keeps_logs = entered.kernel().keeps_logs() && memory.size() == logs.size();
  return thaw(sampler, stored).first.point() == point && are_close(implied.array(), x.array()) &&
         (!keeps_logs || are_close(logs.array().exp(), memory.array().exp()));
}

/// A stored chain as it was or, if it does not fit, started anew at its p.
Snapshot adopt(const Sampler& sampler, Snapshot stored) {
  if (!fits(sampler, stored)) {
    Chain fresh = sampler.cold_chain();
    fresh.move_to(std::get<4>(stored));
    stored = freeze(fresh, Engine(std::get<3>(stored)));
  }
  auto [chain, rng] = thaw(sampler, stored);
  return freeze(chain, rng);
}

/// Chain `first + c` has the stream (seed, first + c), wherever it runs. `starts` has no rows, or one a
/// chain.
std::vector<Snapshot> start(const Sampler& sampler, std::uint64_t seed, Index first, Index count,
                            const Outmat& starts, Index burn_in, Index threads) {
  std::vector<Snapshot> snapshots(count);
  detail::parallel_for(count, threads, python_signals(), [&](Index c, const Interrupt& check) {
    Engine rng(seed, first + c);
    Chain chain = sampler.cold_chain();
    if (starts.rows() > 0) chain.move_to(starts.row(c).transpose());
    starts.rows() > 0 && burn_in > 0 ? sampler.burn_in(chain, rng, check)
                                     : chain.advance(rng, burn_in, check);
    snapshots[c] = freeze(chain, rng);
  });
  return snapshots;
}

/// Fills draws `begin` to `end` of each chain's share of `out`. Calls `progress` now and then with the number
/// of draws made.
std::vector<Snapshot> run(const Sampler& sampler, std::vector<Snapshot> snapshots, const Outmat& outmat,
                          Index batch_length, Eigen::Ref<RowMatrix> out, Index begin, Index end,
                          Index threads, const std::function<void(Index)>& progress) {
  const Index count = Index(snapshots.size()), length = out.rows() / count;
  std::atomic<Index> made{0};
  const Interrupt report = python_signals([&] { progress(made); });
  detail::parallel_for(count, threads, report, [&](Index c, const Interrupt& check) {
    auto [chain, rng] = thaw(sampler, snapshots[c]);
    auto rows = out.middleRows(c * length + begin, end - begin);
    sampler.run(chain, rng, outmat, rows, {batch_length, check, &made});
    snapshots[c] = freeze(chain, rng);
  });
  return snapshots;
}

/// Replays single steps. A row holds p, the direction and the proposal, then six numbers.
RowMatrix trace(const Sampler& sampler, const Snapshot& snapshot, Index steps) {
  auto [chain, rng] = thaw(sampler, snapshot);
  const Index size = chain.point().size();
  RowMatrix record = RowMatrix::Zero(steps, 3 * size + 6);
  const Interrupt interrupt = python_signals();
  for (auto row : record.rowwise()) {
    row.head(size) = row.segment(2 * size, size) = chain.point();
    chain.advance(rng, 1, interrupt);
    const detail::ChordStep* step = chain.kernel().last_step();
    if (!step) continue;
    const auto& [direction, proposal, low, high, position, test, log_ratio, is_accepted] = *step;
    for (Index i = 0; i < chain.form().weights(); ++i) {
      row[size + chain.form().origin[i]] = direction[i];
      row[2 * size + chain.form().origin[i]] = proposal[i];
    }
    row.tail(6) << low, high, position, test, log_ratio, is_accepted;
  }
  return record;
}

}  // namespace

void bind_sample(py::module_ module) {
  const py::call_guard<py::gil_scoped_release> released;
  py::register_local_exception<MixingError>(module, "MixingError");
  module.attr("methods") = std::vector(std::begin(detail::method_names), std::end(detail::method_names));
  module.def("check_alpha", detail::check_alpha);
  py::class_<Sampler>(module, "Sampler", py::module_local())
      .def("tuning", plain_tuning)
      .def("method",
           [](const Sampler& sampler) {
             return detail::method_names[std::size_t(detail::type_of(sampler.tuning().kernel).method)];
           })
      .def("thinned", &Sampler::thinned)
      .def("start", start, released)
      .def("adopt", adopt, released)
      .def("run", run, released)
      .def("trace", trace, released);
  py::class_<ConstrainedDirichlet>(module, "Target", py::module_local())
      .def(py::init(&make_target))
      .def("fixed_outputs", &ConstrainedDirichlet::fixed_outputs, released)
      .def("warm_up", warm_up, released)
      .def("sampler", rebuild);
}

}  // namespace polyakit::bindings
