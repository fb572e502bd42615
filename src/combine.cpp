#include <polyakit/detail/combine/combine.ipp>
