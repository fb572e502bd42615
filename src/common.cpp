#include <polyakit/common.hpp>

template <int alignment>
void polyakit::detail::compile_polyakit_with_the_same_march() {}
template void polyakit::detail::compile_polyakit_with_the_same_march<EIGEN_DEFAULT_ALIGN_BYTES>();
