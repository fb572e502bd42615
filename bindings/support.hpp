// What every binding file needs.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <string>
#include <vector>

#include <polyakit/common.hpp>

namespace polyakit::bindings {

namespace py = pybind11;

/// Lets Python's signal handlers run, and so Ctrl-C stop a job, while the GIL is released.
/// `also` runs with them.
inline Interrupt python_signals(const Interrupt& also = {}) {
  using Clock = std::chrono::steady_clock;
  return [also, last = Clock::now()]() mutable {
    if (Clock::now() - last < std::chrono::milliseconds(50)) return;
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    detail::poll(also);
    last = Clock::now();
  };
}

/// The instruction sets that this processor runs, best first.
inline std::vector<std::string> processor_levels() {
  std::vector<std::string> levels;
#if defined(__x86_64__)
  const bool v3 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  if (v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd"))
    levels.push_back("v4");
  if (v3) levels.push_back("v3");
#endif
  levels.push_back("baseline");
  return levels;
}

}  // namespace polyakit::bindings
