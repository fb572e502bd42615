#include "support.hpp"

#include <pybind11/numpy.h>

#include <polyakit/combine/combine.hpp>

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

py::tuple combine_shards(const py::object& shards, int method, std::vector<Vector> log_density,
                         const py::object& log_prior, bool shuffle, const std::vector<double>& bandwidth,
                         bool anneal, bool force, std::uint64_t seed, Index threads,
                         std::vector<std::string> shard_names, std::vector<std::string> column_names) {
  CombineOptions options{static_cast<Combiner>(method),
                         std::move(log_density),
                         {},
                         shuffle,
                         Vector::Map(bandwidth.data(), static_cast<Index>(bandwidth.size())),
                         anneal,
                         force,
                         threads,
                         python_signals(),
                         std::move(shard_names),
                         std::move(column_names)};
  if (!log_prior.is_none())
    options.log_prior = [&](const Matrix& points) {
      py::gil_scoped_acquire gil;
      return log_prior(Matrix(points)).cast<Vector>();
    };
  const std::vector<ShardView> views = views_of(shards);
  Combined result;
  {
    py::gil_scoped_release released;
    Engine rng(seed);
    result = combine(views, rng, options);
  }
  return py::make_tuple(std::move(result.draws), result.overlap, result.worst_shard, result.warnings);
}

}  // namespace

void bind_combine(py::module_ module) { module.def("combine", combine_shards); }

}  // namespace polyakit::bindings
