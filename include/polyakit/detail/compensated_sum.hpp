// A sum that keeps what each addition rounds away (Knuth's two-sum). A long double does not on every
// processor.
#pragma once

namespace polyakit::detail {

class CompensatedSum {
 public:
  explicit CompensatedSum(double first) : sum_(first) {}

  void add(double term) {
    const double next = sum_ + term, taken = next - sum_;
    lost_ += (sum_ - (next - taken)) + (term - taken);
    sum_ = next;
  }

  double value() const { return sum_ + lost_; }

 private:
  double sum_, lost_ = 0;
};

}  // namespace polyakit::detail
