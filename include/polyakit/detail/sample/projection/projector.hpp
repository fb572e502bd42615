// Orthogonal projection onto the moves that keep the rows, in whichever way is cheapest for the problem.
#pragma once

#include <polyakit/detail/sample/projection/sparse_gram.hpp>

namespace polyakit::detail::sampling {

inline std::shared_ptr<const Projection> cheapest_projection(const StandardForm& form, const Vector& spread,
                                                             const Interrupt& interrupt) {
  constexpr double few_rows = 32;
  constexpr double sparse_slowdown = 100;  // Of a sparse operation against one of a dense product.
  const double size = double(form.size()), rows = double(form.constraints());
  if (rows <= few_rows) return std::make_shared<RowBasis>(form, spread, interrupt);
  const double by_rows = size * rows * rows;
  const double by_moves =
      2 * size * std::pow(form.dimension(), 2) + double(form.weights()) * std::pow(form.equalities(), 2);
  const bool prefers_moves = by_moves < by_rows && size * double(form.dimension()) <= most_row_entries;
  const double affordable = std::min(by_rows, by_moves) / sparse_slowdown;
  // A factor with e entries in K columns takes at least e^2 / K operations.
  if (form.rows_of_each().squaredNorm() < std::min(affordable, most_row_entries))
    if (auto sparse =
            SparseGram::make(form, spread, std::min(std::sqrt(affordable * rows), most_row_entries)))
      return sparse;
  if (prefers_moves) return std::make_shared<MoveBasis>(form, spread, interrupt);
  return std::make_shared<RowBasis>(form, spread, interrupt);
}

class Projector {
 public:
  using Workspace = Projection::Workspace;

  Projector(const StandardForm& form, Vector scales, const Interrupt& interrupt)
      : spread(std::move(scales)), projection_(cheapest_projection(form, spread, interrupt)) {}

  /// Leaves the part of a scaled vector that keeps every row.
  void project(Eigen::Ref<Vector> scaled, Workspace& work) const { projection_->project(scaled, work); }

  void project_columns(const StandardForm& form, Eigen::Ref<Matrix> columns,
                       const Interrupt& interrupt) const {
    constexpr Index width = 128;
    Workspace work(form);
    for (Index first = 0; first < columns.cols(); first += width) {
      poll(interrupt);
      projection_->project_columns(columns.middleCols(first, std::min(width, columns.cols() - first)), work);
    }
  }

  /// The shortest scaled step after which x meets every row.
  void correction(const StandardForm& form, const Vector& x, Vector& scaled, Workspace& work) const {
    form.write_residual(x, work.residual);
    projection_->make_up(scaled, work);
  }

  /// How far the rows determine each variable, from 0 to 1.
  Vector leverage() const { return projection_->leverage(); }
  double work() const { return projection_->work(); }

  std::shared_ptr<const RowBasis> row_basis(const StandardForm& form, const Interrupt& interrupt) const {
    auto own = std::dynamic_pointer_cast<const RowBasis>(projection_);
    return own ? own : std::make_shared<RowBasis>(form, spread, interrupt);
  }

  /// An orthonormal basis of the moves, a column each.
  Matrix move_basis(const StandardForm& form, const Interrupt& interrupt) const {
    if (const auto* own = dynamic_cast<const MoveBasis*>(projection_.get())) return own->basis;
    Matrix basis = fixed_noise(form.size(), form.dimension()), unused(0, basis.cols());
    for (int pass = 0; pass < 2; ++pass)
      orthonormalise(basis, unused, [&] { project_columns(form, basis, interrupt); }, interrupt);
    return basis;
  }

  Vector spread;  ///< The unit of each variable, in the coordinates in which the projection is orthogonal.

 private:
  std::shared_ptr<const Projection> projection_;
};

}  // namespace polyakit::detail::sampling
