// The table of kernels. No other file lists them.
#pragma once

#include <string_view>

#include <polyakit/sample/billiard.hpp>
#include <polyakit/sample/hit_and_run.hpp>
#include <polyakit/sample/isotropic.hpp>
#include <polyakit/sample/jump.hpp>
#include <polyakit/sample/pivot.hpp>
#include <polyakit/sample/size_biased.hpp>
#include <polyakit/sample/stay.hpp>
#include <polyakit/sample/tilt.hpp>

namespace polyakit {

/// A family of kernels for the warm-up to choose from.
enum class Method { automatic, tilt, hit_and_run, billiard, isotropic };

/// In the order of the table. Users store these numbers, so a new one goes last.
enum class KernelKind : int { point, tilt, circuits, tableau, pivot, billiard, isotropic, jump, size_biased };

namespace detail {

inline constexpr std::string_view method_names[] = {"auto", "tilt", "hit_and_run", "billiard", "isotropic"};

enum class Standing {
  ordinary,
  last_resort,  ///< It is right where the others are not, so its reasons explain a refusal.
  on_request    ///< The automatic method never tries it.
};

struct KernelType {
  std::string_view name;  ///< Saved runs hold it.
  Method method;
  Standing standing;
  std::string (*obstacle)(const Target&);
  std::string (*doubt)(const Target&);
  std::vector<Candidate> (*candidates)(const Target&);
  std::unique_ptr<Kernel> (*make)(Workshop&, const Tuning&);
};

template <class Class>
constexpr KernelType kernel_type(std::string_view name, Method method,
                                 Standing standing = Standing::ordinary) {
  return {name, method, standing, Class::obstacle, Class::doubt, Class::candidates, Class::make};
}

inline constexpr KernelType kernel_types[] = {
    kernel_type<Stay>("point", Method::hit_and_run),
    kernel_type<Tilt>("tilt", Method::tilt),
    kernel_type<HitAndRun<Circuits>>("circuits", Method::hit_and_run),
    kernel_type<HitAndRun<TableauColumns>>("tableau", Method::hit_and_run),
    kernel_type<Pivot>("pivot", Method::hit_and_run, Standing::last_resort),
    kernel_type<Billiard>("billiard", Method::billiard),
    kernel_type<Isotropic>("isotropic", Method::isotropic, Standing::on_request),
    kernel_type<Jump>("jump", Method::hit_and_run),
    kernel_type<SizeBiased>("size_biased", Method::hit_and_run),
};

inline const KernelType& type_of(KernelKind kind) {
  require(std::size_t(kind) < std::size(kernel_types), "there is no kernel number ", int(kind));
  return kernel_types[std::size_t(kind)];
}

inline KernelKind kind_of(const KernelType& type) { return KernelKind(&type - kernel_types); }

inline KernelKind kernel_named(std::string_view name) {
  for (const KernelType& type : kernel_types)
    if (type.name == name) return kind_of(type);
  throw std::invalid_argument(message("there is no kernel named '", name, "'"));
}

inline Method method_named(std::string_view name) {
  const auto found = std::find(std::begin(method_names), std::end(method_names), name);
  require(found != std::end(method_names), "there is no method named '", name, "'");
  return Method(found - method_names);
}

/// Null if the tuning does not suit the problem.
inline std::unique_ptr<Kernel> make_kernel(Workshop& workshop, const Tuning& tuning) {
  if (workshop.target.is_point()) return Stay::make(workshop, tuning);
  const KernelType& type = type_of(tuning.kernel);
  return type.obstacle(workshop.target).empty() ? type.make(workshop, tuning) : nullptr;
}

}  // namespace detail
}  // namespace polyakit
