#include "support.hpp"

#include <pybind11/numpy.h>

#include <polyakit/combine/combine.hpp>
#include <polyakit/random/engine.hpp>

namespace polyakit::bindings {
namespace {

/// From one aligned float64 array of three dimensions, or a list of arrays of two.
std::vector<ShardView> views_of(const py::object& shards) {
  std::vector<ShardView> views;
  const auto add = [&](const py::array& array, Index offset) {
    const Index row = array.ndim() - 2;
    constexpr Index size = sizeof(double);
    views.emplace_back(static_cast<const double*>(array.data()) + offset / size, array.shape(row),
                       array.shape(row + 1), array.strides(row) / size, array.strides(row + 1) / size);
  };
  if (py::isinstance<py::array>(shards)) {
    const py::array array = shards;
    for (Index m = 0; m < array.shape(0); ++m) add(array, m * array.strides(0));
  } else {
    for (const py::handle shard : shards) add(py::reinterpret_borrow<py::array>(shard), 0);
  }
  return views;
}

Combiner method_named(const std::string& name) {
  constexpr const char* names[] = {"auto", "average", "consensus_diagonal", "consensus", "semiparametric"};
  const auto found = std::find(std::begin(names), std::end(names), name);
  detail::require(found != std::end(names), "there is no method ", name);
  return static_cast<Combiner>(found - std::begin(names));
}

py::tuple combine_shards(const py::object& shards, const std::string& method, std::vector<Vector> log_density,
                         const py::object& log_prior, bool shuffle, const std::vector<double>& bandwidth,
                         bool anneal, bool force, std::uint64_t seed, Index threads,
                         std::vector<std::string> shard_names, std::vector<std::string> column_names,
                         const py::object& second_round, bool parameters_first) {
  CombineOptions options{method_named(method),
                         std::move(log_density),
                         {},
                         shuffle,
                         Vector::Map(bandwidth.data(), static_cast<Index>(bandwidth.size())),
                         anneal,
                         force,
                         threads,
                         python_signals(),
                         std::move(shard_names),
                         std::move(column_names),
                         {},
                         parameters_first};
  if (!log_prior.is_none())
    options.log_prior = [&](const Matrix& points) {
      py::gil_scoped_acquire gil;
      return log_prior(Matrix(points)).cast<Vector>();
    };
  if (!second_round.is_none())
    options.second_round = [&](const std::vector<Matrix>& points) {
      std::vector<RowMatrix> rows(points.begin(), points.end());
      py::gil_scoped_acquire gil;
      return second_round(std::move(rows)).cast<std::vector<Vector>>();
    };
  const std::vector<ShardView> views = views_of(shards);
  Combined result;
  {
    py::gil_scoped_release released;
    Engine rng(seed);
    result = combine(views, rng, options);
  }
  const py::object error = result.error.size() ? py::cast(std::move(result.error)) : py::none();
  return py::make_tuple(std::move(result.draws), result.overlap, result.worst_shard, result.warnings, error,
                        result.verified, result.derived);
}

Vector error_of(const py::object& shards, const Matrix& draws) {
  const std::vector<ShardView> views = views_of(shards);
  py::gil_scoped_release released;
  return likely_error(views, draws);
}

Index parameters_of(const py::object& shards) {
  const std::vector<ShardView> views = views_of(shards);
  py::gil_scoped_release released;
  return count_parameters(views, python_signals());
}

}  // namespace

void bind_combine(py::module_ module) {
  module.def("combine", combine_shards);
  module.def("likely_error", error_of);
  module.def("dimension", parameters_of);
}

}  // namespace polyakit::bindings
