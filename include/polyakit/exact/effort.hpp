// Keeps a reduction interruptible, and within its limits.
#pragma once

#include <utility>

#include <polyakit/common.hpp>

namespace polyakit::detail {

class Effort {
 public:
  explicit Effort(Interrupt interrupt) : interrupt_(std::move(interrupt)) {}

  /// Counts work in floating-point operations, roughly.
  void spend(double operations) {
    spent_ += operations;
    if (spent_ < next_poll_) return;
    next_poll_ = spent_ + 1e6;
    poll(interrupt_);
  }

  /// Counts the work of exact elimination and pivoting, which can grow without any useful bound.
  void spend_exactly(double operations) {
    spend(operations);
    exact_ += operations;
    require(exact_ < 1e11, "these constraints are too close to degenerate for floating point, and too large ",
            "to settle in exact arithmetic; remove rows that nearly repeat or nearly contradict others");
  }

  /// Refuses before memory runs out, since GMP would then abort the process.
  static void require_room(double bytes) {
    require(bytes < 1e9, "these constraints are too entangled: reducing them needs over 1 GB for one matrix");
  }

  double spent() const { return spent_; }

 private:
  Interrupt interrupt_;
  double spent_ = 0, next_poll_ = 0, exact_ = 0;
};

}  // namespace polyakit::detail
