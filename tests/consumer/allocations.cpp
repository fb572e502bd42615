// Counts allocations. As a second translation unit with every header, it also shows a duplicate definition.
#include <atomic>
#include <cstdlib>

#include <polyakit/polyakit.hpp>

std::atomic<long> allocations{0};

#ifdef __GLIBC__
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
#endif
