#include <polyakit/stats/summary.hpp>

#include "support.hpp"

namespace polyakit::bindings {

void bind_stats(py::module_ module) {
  module.def(
      "summarize",
      [](const RowMatrixView& draws, Index chains, const VectorView& levels, Index threads,
         const std::vector<std::pair<bool, double>>& known) {
        std::vector<Quantity> quantities;
        for (const auto& [is_fixed, noise] : known) quantities.push_back({is_fixed, noise});
        const Summary summary = summarize(draws, chains, levels, threads, python_signals(), quantities);
        RowMatrix table(draws.cols(), levels.size() + 5);
        table.col(0) = summary.mean;
        table.col(1) = summary.sd;
        table.middleCols(2, levels.size()) = summary.quantiles;
        table.rightCols(3) << summary.mcse, summary.ess, summary.r_hat;
        return table;
      },
      py::call_guard<py::gil_scoped_release>());
}

}  // namespace polyakit::bindings
