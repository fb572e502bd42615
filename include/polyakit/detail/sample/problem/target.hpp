// A checked problem with its centre: all that the kernels are built from.
#pragma once

#include <memory>
#include <optional>

#include <polyakit/detail/sample/chart/chart.hpp>
#include <polyakit/detail/sample/problem/centre.hpp>
#include <polyakit/detail/sample/problem/measure.hpp>

namespace polyakit::detail::sampling {

struct Target {
  bool is_point() const { return !centre; }

  /// The length of the user's points.
  Index size() const { return chart ? chart->to_user.offset.size() : form->fixed.size(); }

  /// Linear functions of the user's points as functions of the weights, less a constant.
  RowMatrix over_weights(const RowMatrixView& outmat) const {
    if (outmat.rows() == 0) return RowMatrix(0, form->weights());
    if (chart) return outmat * chart->to_user.M;
    return outmat(Eigen::seqN(0, outmat.rows()), form->origin);
  }

  /// The length of p or, if `outmat` has rows, of outmat * p. Throws if its width is wrong.
  Index output_count(const RowMatrixView& outmat) const {
    require(outmat.rows() == 0 || outmat.cols() == size(), "outmat has ", outmat.cols(), " columns, not ",
            size());
    return outmat.rows() > 0 ? outmat.rows() : size();
  }

  Vector alpha;  ///< As the user gave it.
  std::shared_ptr<const StandardForm> form;
  std::optional<Centre> centre;
  bool has_only_strata = false;
  double share_inside = 1;  ///< Roughly, of the draws that would be made without the walls.
  /// The weights that can come near zero although the rows lean on them, the strongest first.
  Indices levers{};
  /// Some small alphas may or must carry mass, so the target may have a mode for each set of them.
  bool has_modes = false;
  bool needs_logs = false;  ///< Kernels that work in plain doubles could be wrong without showing it.
  Measure measure{};
  std::optional<Chart> chart{};  ///< For a set that is in no simplex: between its points and the weights.
};

}  // namespace polyakit::detail::sampling
