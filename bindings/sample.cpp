#include "support.hpp"

namespace polyakit::bindings {

void bind_sample(py::module_) {}

}  // namespace polyakit::bindings
