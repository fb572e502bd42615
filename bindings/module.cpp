#include <pybind11/pybind11.h>

namespace polyakit::bindings {
void bind_combine(pybind11::module_ module);
void bind_mass(pybind11::module_ module);
void bind_sample(pybind11::module_ module);
void bind_stats(pybind11::module_ module);
void bind_survey(pybind11::module_ module);
void bind_urn(pybind11::module_ module);
}  // namespace polyakit::bindings

PYBIND11_MODULE(POLYAKIT_MODULE, module) {
  polyakit::bindings::bind_combine(module.def_submodule("combine"));
  polyakit::bindings::bind_mass(module.def_submodule("mass"));
  polyakit::bindings::bind_sample(module.def_submodule("sample"));
  polyakit::bindings::bind_stats(module.def_submodule("stats"));
  polyakit::bindings::bind_survey(module.def_submodule("survey"));
  polyakit::bindings::bind_urn(module.def_submodule("urn"));
}
