// Runs numbered tasks on threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <mutex>
#include <vector>

#include <polyakit/detail/check.hpp>

namespace polyakit::detail {

/// Calls `task(i, check)` for each i below `count`, on up to `threads` threads, the caller's among them.
/// A long task should call `check` often: it throws once another task, or `interrupt`, has thrown.
/// The first exception is rethrown here.
inline void parallel_for(Index count, Index threads, const Interrupt& interrupt,
                         const std::function<void(Index, const Interrupt&)>& task) {
  struct Cancelled {};
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto work = [&](bool is_caller) {
    const Interrupt check = [&] {
      if (failed) throw Cancelled{};
      if (is_caller) poll(interrupt);
    };
    guarded([&] {
      for (Index i = next++; i < count; i = next++) {
        check();
        task(i, check);
      }
    });
  };

  std::vector<std::future<void>> helpers;
  for (Index t = 1; t < std::min(threads, count); ++t)
    helpers.push_back(std::async(std::launch::async, work, false));
  work(true);
  for (auto& helper : helpers)
    while (helper.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
      if (!failed) guarded([&] { poll(interrupt); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace polyakit::detail
