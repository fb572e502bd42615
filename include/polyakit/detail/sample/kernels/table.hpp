// The table of kernels. No other file lists them.
#pragma once

#include <string_view>

#include <polyakit/detail/sample/kernels/axes.hpp>
#include <polyakit/detail/sample/kernels/billiard.hpp>
#include <polyakit/detail/sample/kernels/blocks.hpp>
#include <polyakit/detail/sample/kernels/box.hpp>
#include <polyakit/detail/sample/kernels/facets.hpp>
#include <polyakit/detail/sample/kernels/flow.hpp>
#include <polyakit/detail/sample/kernels/gaps.hpp>
#include <polyakit/detail/sample/kernels/hit_and_run.hpp>
#include <polyakit/detail/sample/kernels/isotropic.hpp>
#include <polyakit/detail/sample/kernels/jump.hpp>
#include <polyakit/detail/sample/kernels/pivot.hpp>
#include <polyakit/detail/sample/kernels/point.hpp>
#include <polyakit/detail/sample/kernels/size_biased.hpp>
#include <polyakit/detail/sample/kernels/tilt.hpp>
#include <polyakit/sample/options.hpp>

namespace polyakit::detail::sampling {

enum class Use {
  ordinary,
  last_resort,  ///< It is right where the others are not, so its reasons explain a refusal.
  on_request    ///< The automatic method never tries it.
};

struct KernelType {
  std::string_view name;  ///< Saved runs hold it.
  Method method;
  Use use;
  bool takes_factors, takes_walls;
  std::string (*why_too_large)(const Target&);
  std::string (*why_untrusted)(const Target&);
  std::vector<Candidate> (*candidates)(const Target&);
  std::unique_ptr<Kernel> (*make)(SharedTables&, const Tuning&);

  bool sees_all_of(const Target& target) const { return takes_factors || target.form->factors.count() == 0; }
};

template <class Class>
constexpr KernelType kernel_type(std::string_view name, Method method, Use use = Use::ordinary) {
  return {name,
          method,
          use,
          Class::takes_factors,
          Class::takes_walls,
          Class::why_too_large,
          Class::why_untrusted,
          Class::candidates,
          Class::make};
}

/// Users store the place of a kernel in this table as its `KernelKind`, so a new one goes last.
inline constexpr KernelType kernel_types[] = {
    kernel_type<Point>("point", Method::hit_and_run),
    kernel_type<Tilt>("tilt", Method::tilt),
    kernel_type<HitAndRun<Circuits>>("circuits", Method::hit_and_run),
    kernel_type<HitAndRun<TableauColumns>>("tableau", Method::hit_and_run),
    kernel_type<Pivot>("pivot", Method::hit_and_run, Use::last_resort),
    kernel_type<Billiard>("billiard", Method::billiard),
    kernel_type<Isotropic>("isotropic", Method::isotropic, Use::on_request),
    kernel_type<Jump>("jump", Method::hit_and_run),
    kernel_type<SizeBiased>("size_biased", Method::hit_and_run),
    kernel_type<Axes>("axes", Method::hit_and_run),
    kernel_type<Facets>("facets", Method::billiard),
    kernel_type<Gaps>("gaps", Method::tilt),
    kernel_type<Box>("box", Method::tilt),
    kernel_type<Flow>("flow", Method::tilt),
    kernel_type<Blocks>("blocks", Method::automatic),
};

inline const KernelType& type_of(KernelKind kind) {
  require(std::size_t(kind) < std::size(kernel_types), "there is no kernel number ", int(kind));
  return kernel_types[std::size_t(kind)];
}

inline KernelKind kind_of(const KernelType& type) { return KernelKind(&type - kernel_types); }

/// Null if the tuning does not suit the problem.
inline std::unique_ptr<Kernel> make_kernel(SharedTables& tables, const Tuning& tuning) {
  if (tables.target.is_point()) return Point::make(tables, tuning);
  const KernelType& type = type_of(tuning.kernel);
  return type.sees_all_of(tables.target) && type.why_too_large(tables.target).empty()
             ? type.make(tables, tuning)
             : nullptr;
}

}  // namespace polyakit::detail::sampling
