#include "support.hpp"

namespace polyakit::bindings {

void bind_urn(py::module_) {}

}  // namespace polyakit::bindings
