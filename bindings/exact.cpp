#include "support.hpp"

PYBIND11_MODULE(POLYAKIT_MODULE, module) {
  module.def("processor_levels", &polyakit::bindings::processor_levels);
}
