// Keeps a reduction interruptible, and within its limits.
#pragma once

#include <utility>

#include <polyakit/detail/check.hpp>
#include <polyakit/detail/exact/tolerances.hpp>

namespace polyakit::detail::exact {

/// Counts the work done. It polls the interrupt as it goes, and refuses a problem that passes a limit.
class Budget {
 public:
  static constexpr const char* too_degenerate =
      "these constraints are too close to degenerate for floating point, and too large "
      "to settle in exact arithmetic; remove rows that nearly repeat or nearly contradict others";

  /// `length` is that of the longest vector of rationals that its user may make at one go.
  explicit Budget(Interrupt interrupt, std::size_t length = 0)
      : interrupt_(std::move(interrupt)), headroom_(base_headroom + headroom_per_rational * length) {
    require_headroom();
  }

  /// Counts work in floating-point operations, roughly.
  void spend(double operations) {
    spent_ += operations;
    if (spent_ < next_poll_) return;
    next_poll_ = spent_ + poll_interval;
    poll(interrupt_);
    if (spent_ > poll_interval) require_headroom();
  }

  /// Counts the work of exact elimination and pivoting, which can grow without any useful bound.
  void spend_exactly(double operations) {
    spend(operations);
    exact_ += operations;
    require(exact_ < most_exact_operations, too_degenerate);
  }

  /// Limits the memory of one matrix that fills in, or whose entries grow.
  static void require_room(double bytes) {
    require(bytes < most_matrix_bytes,
            "these constraints are too entangled: reducing them needs over 1 GB for one matrix");
  }

  const Interrupt& interrupt() const { return interrupt_; }
  double spent() const { return spent_; }

 private:
  static constexpr double poll_interval = 1e6;  ///< About a millisecond.
  static constexpr std::size_t base_headroom = 1 << 26, headroom_per_rational = 200;  ///< In bytes.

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
