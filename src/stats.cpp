#include <polyakit/detail/stats/ess.ipp>
#include <polyakit/detail/stats/summary.ipp>
