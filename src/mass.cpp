#include <polyakit/detail/sample/mass/mass.ipp>
