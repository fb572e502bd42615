#include <polyakit/random/engine.hpp>
#include <polyakit/urn/counts.hpp>
#include <polyakit/urn/urn.hpp>

#include "support.hpp"

namespace polyakit::bindings {
namespace {

/// One urn a row. A word stands for any value of eight bytes, or for a value's position.
using Urns = Eigen::Ref<Eigen::Matrix<std::int64_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

template <class Fill>
void fill_rows(Urns urns, std::uint64_t seed, Fill fill) {
  const Interrupt interrupt = python_signals();
  const Index rows_between_polls = 1 + 65536 / urns.cols();
  Engine rng(seed);
  for (Index row = 0; row < urns.rows(); ++row) {
    if (row % rows_between_polls == 0) interrupt();
    fill(urns.row(row).transpose(), rng, interrupt);
  }
}

void draw(const Eigen::Ref<const Counts>& values, const VectorView& weights, std::uint64_t seed, Urns urns) {
  const UrnDraws draws(weights, urns.cols() - values.size());
  fill_rows(urns, seed, [&](Eigen::Ref<Counts> urn, Engine& rng, const Interrupt& interrupt) {
    urn.head(values.size()) = values;
    Engine local = rng;  // Writing to the urn could change `rng`, for all that the compiler knows.
    draws(urn.data(), local, interrupt);
    rng = local;
  });
}

void count(const VectorView& weights, Index k, std::uint64_t seed, Urns counts) {
  fill_rows(counts, seed, UrnCounts(weights, k));
}

}  // namespace

void bind_urn(py::module_ module) {
  module.attr("most_draws") = most_urn_draws;
  module.def("draw", draw, py::call_guard<py::gil_scoped_release>());
  module.def("count", count, py::call_guard<py::gil_scoped_release>());
}

}  // namespace polyakit::bindings
