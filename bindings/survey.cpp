#include <polyakit/detail/survey/draws.hpp>
#include <polyakit/detail/survey/truncated_normal.hpp>

#include "support.hpp"

namespace polyakit::bindings {
namespace {

using namespace detail::survey;
using Unlocked = py::call_guard<py::gil_scoped_release>;
using Limits = std::pair<double, double>;
/// The first batch, the number of draws, and the threads.
using Span = std::tuple<Index, Index, Index>;

/// For an array that an object goes on viewing: a converted copy would not outlive the call.
const py::arg viewed = py::arg().noconvert();

Job job_of(const Span& span, const Interrupt& also = {}) {
  return {std::get<0>(span), std::get<1>(span), std::get<2>(span), python_signals(also)};
}

Multipliers dirichlet(const Indices& sizes, const Vector& shapes, std::uint64_t seed, Index kept,
                      Index threads) {
  return {DirichletMultipliers(sizes, shapes, seed, kept, threads, python_signals())};
}

/// `table` has a row for each draw, and a column for each unit. Each is multiplied by its scale.
template <class Number>
Multipliers stored(const py::EigenDRef<const Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic>>& table,
                   const Vector& scales, const Vector& unit_scales) {
  return {[table, scales, unit_scales](Index batch, Batches& out) {
    Batches scale;
    read_batch(scales, batch, scale);
    read_batch(table, batch, out);
    for (Index unit = 0; unit < out.cols(); ++unit) out.col(unit) *= unit_scales[unit] * scale.col(0);
  }};
}

std::tuple<Vector, Vector, bool> fit(const Features& features, Limits link, const Matrix& basis,
                                     const VectorView& masses, const VectorView& slack,
                                     const VectorView& target) {
  const Equations equations{features, Link(link.first, link.second), basis, Vector::Zero(features.size())};
  const Solution solution = solve(equations, masses, slack, target, python_signals());
  return {solution.coefficients, equations.link.means(features.predictors(solution.coefficients)),
          solution.is_interior};
}

std::pair<RowMatrix, RowMatrix> rake(const Multipliers& multipliers, const Rows& rows,
                                     const Features& features, const Matrix& basis,
                                     const RowMatrixView& targets, const VectorView& unit_sizes,
                                     const Span& span, const py::function& report) {
  std::atomic<Index> done{0};
  const Job job = job_of(span, [&] { report(std::min<Index>(done, std::get<1>(span))); });
  RakedDraws raked = rake_draws(multipliers, rows, features, basis, targets, unit_sizes, job, done);
  return {std::move(raked.coefficients), std::move(raked.totals)};
}

void bind_draws(py::module_ module) {
  py::class_<Draws>(module, "Draws")
      .def(py::init([](const Multipliers& multipliers, const Features& features,
                       const RowMatrixView& coefficients) {
             return Draws{multipliers, {features, Link(0, detail::infinity)}, coefficients};
           }),
           py::arg(), py::arg(), viewed, py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>())
      .def(
          "totals",
          [](const Draws& draws, const Rows& rows, const IndexView& group, Index groups,
             const RowMatrixView& values,
             const Span& span) { return draws.totals(rows, group, groups, values, job_of(span)); },
          Unlocked())
      .def(
          "quantile_places",
          [](const Draws& draws, const Rows& rows, const Indices& ends, const Vector& levels,
             const RowMatrixView& stretch,
             const Span& span) { return draws.quantile_places(rows, ends, levels, stretch, job_of(span)); },
          Unlocked())
      .def(
          "regress",
          [](const Draws& draws, const Rows& rows, const Features& features, Limits link, const Matrix& basis,
             const Vector& start, const VectorView& response, const Span& span) {
            const Equations model{features, Link(link.first, link.second), basis, start};
            return draws.regress(rows, model, response, job_of(span));
          },
          Unlocked());
}

}  // namespace

void bind_survey(py::module_ module) {
  module.attr("batch_size") = batch_size;
  py::class_<Multipliers>(module, "Multipliers")
      .def_static("dirichlet", dirichlet, Unlocked())
      .def_static("stored", stored<double>, viewed, py::arg(), py::arg(), py::keep_alive<0, 1>())
      .def_static("counts", stored<std::int64_t>, viewed, py::arg(), py::arg(), py::keep_alive<0, 1>());
  py::class_<Features>(module, "Features")
      .def(py::init<Eigen::Ref<const Codes>, RowMatrixView, Index>(), viewed, viewed, py::arg(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("totals", &Features::totals, Unlocked())
      .def("predictors", &Features::predictors, Unlocked())
      .def("gram", &Features::gram, Unlocked());
  py::class_<Rows>(module, "Rows")
      .def(py::init<IndexView, IndexView, VectorView>(), viewed, viewed, viewed, py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
  bind_draws(module);
  module.def("fit", fit, Unlocked());
  module.def("rake", rake, Unlocked());
  module.def(
      "truncated_normal",
      [](const Matrix& A, const Vector& b, const Vector& start, Index count, std::uint64_t seed) {
        return truncated_normal(A, b, start, count, seed, python_signals());
      },
      Unlocked());
}

}  // namespace polyakit::bindings
