#include "support.hpp"

namespace polyakit::bindings {

void bind_combine(py::module_) {}

}  // namespace polyakit::bindings
