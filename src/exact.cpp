#include <polyakit/detail/exact/constraints.ipp>
#include <polyakit/detail/exact/reduce.ipp>
