// Makes a direction keep the rows, by the least weighted change of the variables that may follow.
#pragma once

#include <polyakit/detail/sample/moves/gram_factor.hpp>
#include <polyakit/detail/sample/moves/jump_table.hpp>

namespace polyakit::detail::sampling {

class Followers {
 public:
  explicit Followers(std::shared_ptr<const JumpTable> table)
      : table_(std::move(table)),
        variances_(table_->scale.cwiseAbs2()),
        base_(table_->steady_gram),
        factor_(table_->rows.cols()),
        residual_(table_->rows.cols()),
        change_(variances_.size()) {}

  /// Sets how freely a rescaled variable follows. At zero it stays where it is.
  void set_scale(Index i, double scale) {
    if (variances_[i] == scale * scale) return;
    is_stale_ = true;
    is_base_stale_ |= !table_->is_pole[i];
    variances_[i] = scale * scale;
  }

  /// The share of a push on variable i that the rows take back.
  double leverage(Index i) {
    refresh();
    residual_ = table_->columns.col(i);
    return variances_[i] * factor_.solve_lower(residual_);
  }

  /// Returns false if the followers cannot make up for `direction`, or if nothing is left of it.
  bool complete(Eigen::Ref<Vector> direction) {
    constexpr int most_passes = 3;
    constexpr double tolerance = 2e-14, negligible = 1e-12, least_left = 1e-6;
    const JumpTable& table = *table_;
    const auto shifts = [&] { return direction.cwiseQuotient(table.unit).cwiseAbs(); };
    refresh();
    const double push = shifts().maxCoeff();
    residual_.noalias() = table.rows.transpose() * direction;
    for (int pass = 0; pass < most_passes; ++pass) {
      factor_.solve(residual_);
      change_.noalias() = table.rows * residual_;
      direction -= variances_.cwiseProduct(change_);
      residual_.noalias() = table.rows.transpose() * direction;
      work += 100 + 0.4 * double(table.rows.size()) + 0.5 * double(factor_.upper.size());
      const double size = shifts().sum();
      if (size < least_left * push) return false;
      if (residual_.cwiseAbs().maxCoeff() > tolerance * size) continue;
      // A variable far below rounding would end the chord at once, if rounding gave it a slope.
      direction = (shifts().array() < negligible * shifts().maxCoeff()).select(0, direction);
      return true;
    }
    return false;
  }

  double work = 0;

 private:
  /// Built from the scales alone, so that a move and its reverse get the same direction.
  void refresh() {
    if (std::exchange(is_base_stale_, false)) add(table_->steady_gram, table_->other_rescaled, base_);
    if (!std::exchange(is_stale_, false)) return;
    add(base_, table_->poles, factor_.upper);
    factor_.factorise();
    work += factor_.work();
  }

  void add(const Matrix& start, const Indices& variables, Matrix& gram) {
    gram = start;
    for (Index i : variables) {
      if (variances_[i] == 0) continue;
      const double* column = &table_->columns(0, i);
      for (Index k = 0; k < gram.cols(); ++k) {
        const double factor = variances_[i] * column[k];
        double* entries = &gram(0, k);
        for (Index j = 0; j <= k; ++j) entries[j] += factor * column[j];
      }
      work += 5 + 0.2 * double(gram.size());
    }
    work += double(variables.size());
  }

  std::shared_ptr<const JumpTable> table_;
  Vector variances_;
  Matrix base_;  ///< The Gram matrix without the poles, whose scales change most often.
  GramFactor factor_;
  Vector residual_, change_;
  bool is_stale_ = true, is_base_stale_ = true;
};

}  // namespace polyakit::detail::sampling
