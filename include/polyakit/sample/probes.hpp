// The functions of the state by which the warm-up judges a kernel. Coordinates alone flatter sparse moves.
#pragma once

#include <polyakit/sample/chain.hpp>
#include <polyakit/stats/ess.hpp>

namespace polyakit::detail {

class Probes {
 public:
  Probes(const Target& target, const Eigen::Ref<const RowMatrix>& outmat) : centre_(target.centre->x) {
    choose_coordinates(*target.form, target.centre->projector);
    choose_functionals(*target.form, target.centre->projector, outmat);
  }

  Index size() const { return Index(coordinates_.size() + logs_.size()) + functionals_.cols(); }
  bool is_output(Index probe) const { return probe >= size() - outputs_; }

  /// `has_logs`: the state's memory holds the logs of x, which do not underflow.
  double read(Index probe, const ChainState& state, bool has_logs) const {
    // The root tames the rare large values that a small alpha gives, which would make the estimate noisy.
    if (probe < Index(coordinates_.size())) return std::sqrt(state.x[coordinates_[probe]]);
    probe -= Index(coordinates_.size());
    if (probe >= Index(logs_.size())) return functionals_.col(probe - Index(logs_.size())).dot(state.x);
    return has_logs ? state.memory[logs_[probe]] : std::log(std::max(state.x[logs_[probe]], 1e-300));
  }

  /// The draws that one effective draw takes, for the values (a column a chain) or their spread, if worse.
  double autocorrelation_time(Index probe, const Matrix& values) const {
    const bool is_log = probe >= Index(coordinates_.size()) && probe < size() - functionals_.cols();
    const double range = values.maxCoeff() - values.minCoeff(), magnitude = values.cwiseAbs().maxCoeff();
    if (range <= 1e-12 * (is_log ? 1 : magnitude) || range < 1e-150) {
      // With a tiny alpha a variable can rightly rest at a bound, but never at the centre.
      const bool is_stuck =
          probe < Index(coordinates_.size()) && values(0, 0) == std::sqrt(centre_[coordinates_[probe]]);
      return is_stuck ? double(values.rows()) : 1;
    }
    const Matrix scaled = (values.array() - values.mean()) / range;
    return double(values.size()) /
           std::min(effective_sample_size(scaled), effective_sample_size(scaled.cwiseAbs()));
  }

 private:
  static constexpr double least_freedom = 1e-9;

  /// All of a small problem's; else the extremes of leverage, alpha and scale, and a spread of the rest.
  void choose_coordinates(const StandardForm& form, const Projector& projector) {
    const Vector leverage = projector.leverage();
    Indices free;
    for (Index i = 0; i < form.size(); ++i)
      if (1 - leverage[i] > least_freedom) free.push_back(i);
    const Index count = Index(free.size()), few = std::min<Index>(count, 24);
    for (Index k = 0, most = std::min<Index>(count, 128); k < most; ++k)
      coordinates_.push_back(free[k * count / most]);
    for (const Vector& key :
         {Vector(-leverage), form.alpha, Vector(-form.alpha), Vector(-projector.spread)}) {
      std::partial_sort(free.begin(), free.begin() + few, free.end(),
                        [&](Index a, Index b) { return std::pair(key[a], a) < std::pair(key[b], b); });
      coordinates_.insert(coordinates_.end(), free.begin(), free.begin() + few);
    }
    std::sort(coordinates_.begin(), coordinates_.end());
    coordinates_.erase(std::unique(coordinates_.begin(), coordinates_.end()), coordinates_.end());
    for (Index i : coordinates_)
      if (form.alpha[i] < 0.9) logs_.push_back(i);
  }

  void choose_functionals(const StandardForm& form, const Projector& projector,
                          const Eigen::Ref<const RowMatrix>& outmat) {
    const Index weights = form.weights(), rows = std::min<Index>(form.rows.cols(), 3);
    const Index wanted_outputs = std::min<Index>(outmat.rows(), 16);
    functionals_.resize(form.size(), 6 + 2 * rows + wanted_outputs);
    Index count = 0;
    Projector::Workspace work(form);
    // Keeps the part that the rows leave free, and tells whether there is any.
    const auto add = [&](const std::function<double(Index)>& entry) {
      auto column = functionals_.col(count);
      for (Index i = 0; i < form.size(); ++i) column[i] = i < weights ? entry(i) * projector.spread[i] : 0;
      const double whole = column.norm();
      projector.project(column, work);
      const bool varies = column.norm() > least_freedom * whole;
      column.array() /= projector.spread.array();
      count += varies;
      return varies;
    };
    Engine rng;
    for (int repeat = 0; repeat < 2; ++repeat) {
      add([&](Index) { return normal(rng); });
      add([&](Index i) { return normal(rng) / projector.spread[i]; });
      add([&](Index i) { return std::cos(3.14 * (repeat + 1) * double(i) / double(weights)); });
    }
    for (Index r = 0; r < rows; ++r) {
      const auto row = form.rows.col(r * form.rows.cols() / rows);
      const Vector by_stratum = Vector::NullaryExpr(form.strata(), [&] { return normal(rng); });
      add([&](Index i) { return row[i] * row[i]; });
      add([&](Index i) { return row[i] * by_stratum[form.stratum[i]]; });
    }
    for (Index r = 0; r < wanted_outputs; ++r)
      outputs_ += add([&](Index i) { return outmat(r * outmat.rows() / wanted_outputs, form.origin[i]); });
    functionals_.conservativeResize(Eigen::NoChange, count);
  }

  const Vector& centre_;
  Indices coordinates_, logs_;
  Matrix functionals_;
  Index outputs_ = 0;
};

}  // namespace polyakit::detail
