// What every binding file needs.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <string>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <polyakit/detail/check.hpp>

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

#if defined(__x86_64__)
/// Whether the processor has all that `-march=x86-64-v3` may use. Older compilers have no name for the
/// last three features, so those are read from CPUID.
inline bool runs_v3() {
  const auto has = [](unsigned leaf, unsigned ecx_bits) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) && (ecx & ecx_bits) == ecx_bits;
  };
  constexpr unsigned features = 1, extended_features = 0x80000001;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && has(features, bit_F16C | bit_MOVBE) &&
         has(extended_features, bit_LZCNT);
}
#endif

/// The instruction sets that this processor runs, best first.
inline std::vector<std::string> processor_levels() {
  std::vector<std::string> levels;
#if defined(__x86_64__)
  const bool v3 = runs_v3();
  if (v3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512cd"))
    levels.push_back("v4");
  if (v3) levels.push_back("v3");
#endif
  levels.push_back("baseline");
  return levels;
}

}  // namespace polyakit::bindings
