// Kernels, methods and tunings by name, for storage that outlasts a release.
#pragma once

#include <map>
#include <string>
#include <variant>

#include <polyakit/sample/options.hpp>
#include <polyakit/sample/tuning.hpp>

namespace polyakit {

/// The functions that take a name throw std::invalid_argument if it is unknown.
std::string_view kernel_name(KernelKind kernel);
KernelKind kernel_named(std::string_view name);
Method method_of(KernelKind kernel);
Method method_named(std::string_view name);

/// Each field of a `Tuning` under its name, with the kernel as its name.
using TuningFields = std::map<std::string, std::variant<Index, double, std::string>>;

TuningFields to_fields(const Tuning& tuning);
/// A number that is absent keeps its default, so that a new field leaves older files readable.
Tuning from_fields(const TuningFields& fields);

}  // namespace polyakit

#ifndef POLYAKIT_COMPILED
#include <polyakit/detail/sample/names.ipp>
#endif
