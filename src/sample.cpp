#include <polyakit/detail/sample/chain.ipp>
#include <polyakit/detail/sample/distribution.ipp>
#include <polyakit/detail/sample/names.ipp>
#include <polyakit/detail/sample/sampler.ipp>
