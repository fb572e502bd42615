#include <polyakit/detail/sample/chain.ipp>
#include <polyakit/detail/sample/constrained_dirichlet.ipp>
#include <polyakit/detail/sample/names.ipp>
#include <polyakit/detail/sample/sampler.ipp>
