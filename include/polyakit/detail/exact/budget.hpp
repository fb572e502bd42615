// Keeps a reduction interruptible, and within its limits.
#pragma once

#include <utility>

#include <polyakit/detail/check.hpp>

namespace polyakit::detail::exact {

class Effort {
 public:
  /// `length` is that of the longest vector of rationals that the job may make at one go.
  explicit Effort(Interrupt interrupt, std::size_t length = 0)
      : interrupt_(std::move(interrupt)), headroom_((std::size_t{1} << 26) + 200 * length) {
    require_headroom();
  }

  /// Counts work in floating-point operations, roughly.
  void spend(double operations) {
    spent_ += operations;
    if (spent_ < next_poll_) return;
    next_poll_ = spent_ + 1e6;
    poll(interrupt_);
    if (spent_ > 1e6) require_headroom();
  }

  /// Counts the work of exact elimination and pivoting, which can grow without any useful bound.
  void spend_exactly(double operations) {
    spend(operations);
    exact_ += operations;
    require(exact_ < 1e11, "these constraints are too close to degenerate for floating point, and too large ",
            "to settle in exact arithmetic; remove rows that nearly repeat or nearly contradict others");
  }

  /// Limits the memory of one matrix that fills in, or whose entries grow.
  static void require_room(double bytes) {
    require(bytes < 1e9, "these constraints are too entangled: reducing them needs over 1 GB for one matrix");
  }

  double spent() const { return spent_; }

 private:
  /// GMP aborts the process if an allocation fails. Asking first for more than it needs throws instead.
  void require_headroom() const {
    void* volatile untouched = ::operator new(headroom_);
    ::operator delete(untouched);
  }

  Interrupt interrupt_;
  std::size_t headroom_;
  double spent_ = 0, next_poll_ = 0, exact_ = 0;
};

}  // namespace polyakit::detail::exact
