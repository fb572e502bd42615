#include "support.hpp"

namespace polyakit::bindings {

void bind_stats(py::module_) {}

}  // namespace polyakit::bindings
