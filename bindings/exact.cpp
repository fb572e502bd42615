#include "support.hpp"

#include <pybind11/numpy.h>

#include <polyakit/exact/reduce.hpp>

namespace polyakit::bindings {
namespace {

template <class Scalar>
using Array = py::array_t<Scalar, py::array::c_style>;

/// Rationals cross as "numerator/denominator" in hexadecimal, which Python converts at any length.
Rational from_text(const std::string& text) {
  Rational value(text, 16);
  detail::require(value.get_den() != 0, "a rational has the denominator 0");
  value.canonicalize();
  return value;
}

std::string to_text(const Rational& value) { return value.get_str(16); }

/// Python's `Numbers`: doubles, with rationals standing in at some flat positions.
struct Numbers {
  explicit Numbers(const py::handle& numbers)
      : array(numbers.attr("values").cast<Array<double>>()),
        values(array.data()),
        single(numbers.attr("single").cast<bool>()) {
    const auto texts = numbers.attr("rationals").cast<py::dict>();
    detail::exact::Budget budget(python_signals(), texts.size());
    rationals.reserve(texts.size());
    for (const auto& [position, text] : texts) {
      rationals.push_back({position.cast<Index>(), from_text(text.cast<std::string>())});
      budget.spend(detail::exact::cost_of(rationals.back().value));
    }
    detail::exact::sort_terms(rationals);
  }

  Number operator[](Index position) const {
    const Rational* rational = detail::exact::find_term(rationals, position);
    Number number = rational ? Number(*rational) : Number(values[position]);
    number.single = single;
    return number;
  }

  Array<double> array;
  const double* values;
  bool single;
  detail::exact::Terms rationals;
};

/// `indices` is absent if the rows are full. Python has checked the sizes.
void add_rows(Constraints& constraints, bool equal, const Array<Index>& indptr,
              const std::optional<Array<int>>& indices, const py::handle& entries, const py::handle& rhs) {
  Numbers A(entries), b(rhs);
  const py::gil_scoped_release release;
  detail::exact::Budget budget(python_signals(), A.rationals.size());
  auto rational = A.rationals.begin();
  for (Index i = 0; i + 1 < indptr.size(); ++i) {
    const Index start = indptr.data()[i], end = indptr.data()[i + 1];
    SparseRow a{{}, {A.values + start, A.values + end}, {}, A.single};
    if (indices) a.columns.assign(indices->data() + start, indices->data() + end);
    for (; rational != A.rationals.end() && rational->index < end; ++rational)
      a.rationals.emplace_back(indices ? indices->data()[rational->index] : rational->index - start,
                               std::move(rational->value));
    constraints.add_row(equal ? Source::eq : Source::ub, std::move(a), b[i]);
    budget.spend(10.0 * (end - start) + 100);
  }
}

/// `bounds` holds a pair for each variable, or one for all.
void add_bounds(Constraints& constraints, const py::handle& bounds) {
  const Numbers pairs(bounds);
  const Index stride = pairs.array.size() == 2 ? 0 : 2;
  const py::gil_scoped_release release;
  detail::exact::Budget budget(python_signals());
  for (Index j = 0; j < constraints.size(); ++j) {
    constraints.add_bounds(j, pairs[stride * j], pairs[stride * j + 1]);
    budget.spend(500);
  }
}

/// A read-only view that keeps `owner` alive.
template <class Scalar>
Array<Scalar> view(const Scalar* data, std::size_t size, const py::handle& owner) {
  Array<Scalar> array(static_cast<py::ssize_t>(size), data, owner);
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

py::tuple reduced(const py::object& self) {
  const Polytope& set = self.cast<const Reduction&>().polytope;
  const auto rows = [&](const SparseRows& A, const Vector& b) {
    return py::make_tuple(view(A.outerIndexPtr(), A.rows() + 1, self),
                          view(A.innerIndexPtr(), A.nonZeros(), self), view(A.valuePtr(), A.nonZeros(), self),
                          view(b.data(), b.size(), self));
  };
  return py::make_tuple(set.size, view(set.live.data(), set.live.size(), self), rows(set.A_eq, set.b_eq),
                        rows(set.A_ub, set.b_ub), view(set.interior.data(), set.interior.size(), self),
                        set.unresolved, set.group, set.log_jacobian, set.why_no_mass, set.in_simplex,
                        view(set.fixed.data(), set.fixed.size(), self));
}

/// The reduction, or the parts of an InfeasibleError.
py::object reduce_or_explain(Constraints& constraints) {
  std::unique_ptr<Reduction> reduction;
  try {
    const py::gil_scoped_release release;
    reduction = std::make_unique<Reduction>(std::move(constraints), python_signals());
  } catch (const InfeasibleError& error) {
    py::list certificate;
    for (const auto& [source, value] : error.conflict.certificate)
      certificate.append(py::make_tuple(static_cast<int>(source.kind), source.index, to_text(value)));
    return py::make_tuple(error.what(), certificate, error.conflict.zeros, error.conflict.reach);
  }
  return py::cast(std::move(reduction));
}

Array<bool> contains(const Reduction& set, const Array<double>& points, double tolerance) {
  Array<bool> inside(points.size() / set.size());
  bool* const flags = inside.mutable_data();
  {
    const py::gil_scoped_release release;
    const Interrupt interrupt = python_signals();
    for (Index i = 0; i < inside.size(); ++i) {
      flags[i] =
          set.contains(Eigen::Map<const Vector>(points.data() + i * set.size(), set.size()), tolerance);
      interrupt();
    }
  }
  return inside;
}

bool contains_exactly(const Reduction& set, const py::handle& point) {
  const Numbers numbers(point);
  const py::gil_scoped_release release;
  std::vector<Rational> p(numbers.values, numbers.values + numbers.array.size());
  for (const detail::exact::Term& term : numbers.rationals) p[term.index] = term.value;
  return set.contains(p, python_signals());
}

std::vector<std::string> exact_interior_point(const Reduction& set) {
  std::vector<std::string> texts;
  for (const Rational& value : set.exact_interior_point(python_signals())) texts.push_back(to_text(value));
  return texts;
}

}  // namespace
}  // namespace polyakit::bindings

PYBIND11_MODULE(POLYAKIT_MODULE, module) {
  using namespace polyakit;
  using namespace polyakit::bindings;
  using WithoutGil = py::call_guard<py::gil_scoped_release>;

  module.def("processor_levels", &processor_levels);
  module.attr("most_variables") = Constraints::most_variables;

  py::class_<Constraints>(module, "Constraints")
      .def(py::init<Index>())
      .def(py::init<const Indices&>())
      .def_static("in_space", &Constraints::in_space)
      .def("add_rows", &add_rows)
      .def("add_bounds", &add_bounds)
      .def("force_zeros",
           [](Constraints& self, const Indices& zeros) {
             for (const Index j : zeros) self.force_zero(j);
           })
      .def("reduce", &reduce_or_explain);

  py::class_<Reduction>(module, "Reduction")
      .def_readonly("implied_rows", &Reduction::implied_rows)
      .def_readonly("zero_variables", &Reduction::zero_variables)
      .def(
          "fixed_variables", [](const Reduction& self) { return self.fixed_variables(python_signals()); },
          WithoutGil())
      .def("dimension", &Reduction::dimension)
      .def("reduced", &reduced)
      .def("interior_point", &Reduction::interior_point)
      .def("exact_interior_point", &exact_interior_point, WithoutGil())
      .def("contains", &contains)
      .def("contains_exactly", &contains_exactly)
      .def(
          "range", [](const Reduction& self, const VectorView& c) { return self.range(c, python_signals()); },
          WithoutGil());
}
