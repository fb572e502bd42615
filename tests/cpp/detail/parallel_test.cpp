#include <boost/core/lightweight_test.hpp>

#include <polyakit/detail/parallel.hpp>

using polyakit::Index;
using polyakit::Interrupt;
using polyakit::detail::parallel_for;

void runs_each_task_once() {
  std::vector<int> calls(100);
  parallel_for(100, 3, {}, [&](Index i, const Interrupt&) { ++calls[i]; });
  BOOST_TEST(calls == std::vector<int>(100, 1));
}

void an_interrupt_stops_endless_tasks() {
  const Interrupt interrupt = [polls = 0]() mutable {
    if (++polls > 1000) throw std::range_error("stop");
  };
  const auto endless = [](Index, const Interrupt& check) {
    for (;;) check();
  };
  BOOST_TEST_THROWS(parallel_for(4, 2, interrupt, endless), std::range_error);
}

int main() {
  runs_each_task_once();
  an_interrupt_stops_endless_tasks();
  return boost::report_errors();
}
