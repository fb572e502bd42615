// The bodies of sample/names.hpp.
#pragma once

#include <polyakit/detail/sample/kernels/table.hpp>
#include <polyakit/sample/names.hpp>

namespace polyakit {
namespace detail::sampling {

/// Calls `visit(name, field)` on every field but the kernel.
template <class AnyTuning, class Visit>
void for_each_number(AnyTuning& tuning, Visit visit) {
  auto& [kernel, thin, burn_in, moves, looseness, time, step] = tuning;
  visit("thin", thin);
  visit("burn_in", burn_in);
  visit("moves", moves);
  visit("looseness", looseness);
  visit("time", time);
  visit("step", step);
}

}  // namespace detail::sampling

POLYAKIT_INLINE std::string_view kernel_name(KernelKind kernel) {
  return detail::sampling::type_of(kernel).name;
}

POLYAKIT_INLINE KernelKind kernel_named(std::string_view name) {
  for (const auto& type : detail::sampling::kernel_types)
    if (type.name == name) return kind_of(type);
  detail::refuse("there is no kernel named '", name, "'");
}

POLYAKIT_INLINE Method method_of(KernelKind kernel) { return detail::sampling::type_of(kernel).method; }

POLYAKIT_INLINE Method method_named(std::string_view name) {
  const auto found = std::find(std::begin(method_names), std::end(method_names), name);
  detail::require(found != std::end(method_names), "there is no method named '", name, "'");
  return Method(found - method_names);
}

POLYAKIT_INLINE TuningFields to_fields(const Tuning& tuning) {
  TuningFields fields{{"kernel", std::string(kernel_name(tuning.kernel))}};
  detail::sampling::for_each_number(tuning, [&](const char* name, auto value) { fields[name] = value; });
  return fields;
}

POLYAKIT_INLINE Tuning from_fields(const TuningFields& fields) {
  std::size_t known = 0;
  const auto read = [&](const char* name, auto& value) {
    const auto found = fields.find(name);
    if (found == fields.end()) return;
    const auto* given = std::get_if<std::decay_t<decltype(value)>>(&found->second);
    detail::require(given != nullptr, "the tuning's ", name, " has the wrong type");
    value = *given;
    ++known;
  };
  Tuning tuning;
  std::string kernel;
  read("kernel", kernel);
  tuning.kernel = kernel_named(kernel);
  detail::sampling::for_each_number(tuning, read);
  detail::require(known == fields.size(), "the tuning has a field that this version does not know");
  return tuning;
}

}  // namespace polyakit
