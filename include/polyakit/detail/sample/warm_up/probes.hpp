// The functions of the state by which chains are judged. Coordinates alone flatter sparse moves.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/problem/target.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/sample/tuning.hpp>
#include <polyakit/stats/ess.hpp>

namespace polyakit::detail::sampling {

class Probes {
 public:
  enum class Kind {
    root,  ///< Of a coordinate. It tames the rare large values that a small alpha gives.
    log,
    tails,  ///< Whether a coordinate is among its lowest, or its highest, values.
    functional,
    output,  ///< A functional that the user asked for.
    sum_of_squares,
    sum_of_roots,
    sum_of_logs
  };

  Probes(const Target& target, const RowMatrixView& outmat) : form_(*target.form), centre_(*target.centre) {
    choose_coordinates();
    choose_functionals(target, outmat);
    for (Kind kind : {Kind::sum_of_squares, Kind::sum_of_roots, Kind::sum_of_logs}) {
      probes_.push_back({kind, 0, 0});
      probes_.back().noise = rounding * std::abs(read(size() - 1, {centre_.x, {}}, false));
    }
  }

  Index size() const { return Index(probes_.size()); }
  bool is_sum(Index probe) const { return probes_[probe].kind >= Kind::sum_of_squares; }
  /// Whether a probe must be measured, however well a short run rates it.
  bool is_vital(Index probe) const { return probes_[probe].kind >= Kind::output || is_tails(probe); }
  /// Differences under this are rounding.
  double noise(Index probe) const { return probes_[probe].noise; }

  /// `has_logs`: the state's memory holds the logs of x, which do not underflow.
  double read(Index probe, const ChainState& state, bool has_logs) const {
    const Index i = probes_[probe].index;
    const auto weights = state.x.head(form_.weights()).array();
    switch (probes_[probe].kind) {
      case Kind::root:
        return std::sqrt(state.x[i]);
      case Kind::log:
        return has_logs ? state.memory[i] : std::log(std::max(state.x[i], tiny));
      case Kind::tails:
        return state.x[i];
      case Kind::sum_of_squares:
        return weights.square().sum();
      case Kind::sum_of_roots:
        return weights.sqrt().sum();
      case Kind::sum_of_logs:
        return (form_.alpha.array() * (state.x + rounding * centre_.x).array().log()).sum();
      default:
        return functionals_.col(i).dot(state.x);
    }
  }

  /// The draws that one effective draw takes, for the values (a column a chain) or their spread, if worse.
  double autocorrelation_time(Index probe, const Matrix& values) const {
    const double range = values.maxCoeff() - values.minCoeff();
    if (range <= noise(probe)) return 1;  // Beside a tiny alpha, a variable can rightly rest.
    if (is_tails(probe)) return std::max(tail_time(probe, values), tail_time(probe, -values));
    const Matrix scaled = (values.array() - values.mean()) / range;
    return std::max(time_of(scaled), time_of(scaled.cwiseAbs()));
  }

 private:
  static constexpr double least_freedom = 1e-9, rounding = 1e-10;

  struct Probe {
    Kind kind;
    Index index;  ///< Of the coordinate or the functional.
    double noise;
  };

  bool is_tails(Index probe) const { return probes_[probe].kind == Kind::tails; }

  static double time_of(const Matrix& values) {
    return std::fmax(double(values.size()) / effective_sample_size(values), 0);
  }

  double tail_time(Index probe, const Matrix& values) const {
    constexpr Index one_in = 50, least_visits = 20, least_readings = 400;
    if (values.size() < least_readings) return 1;
    const Index visits = std::max(values.size() / one_in, least_visits);
    Vector sorted = values.reshaped();
    std::nth_element(sorted.begin(), sorted.begin() + visits, sorted.end());
    const double allowance = std::exp(-2 / std::sqrt(double(visits)));  // For the noise of so few.
    return allowance * time_of((values.array() <= sorted[visits] + noise(probe)).cast<double>());
  }

  /// All of a small problem's; else the extremes of leverage, alpha and scale, and a spread of the rest.
  void choose_coordinates() {
    constexpr Index most_spread = 128, most_extreme = 24, most_tails = 4;
    constexpr double greatest_log_alpha = 0.9, greatest_tail_alpha = 10, least_tail_leverage = 0.2;
    const Vector& leverage = centre_.leverage;
    Indices free, chosen;
    for (Index i = 0; i < form_.size(); ++i)
      if (1 - leverage[i] > least_freedom) free.push_back(i);
    const Index count = Index(free.size()), few = std::min(count, most_extreme);
    for (Index k = 0, most = std::min(count, most_spread); k < most; ++k)
      chosen.push_back(free[k * count / most]);
    for (const Vector& key :
         {form_.alpha, Vector(-form_.alpha), Vector(-centre_.projector.spread), Vector(-leverage)}) {
      std::partial_sort(free.begin(), free.begin() + few, free.end(),
                        [&](Index a, Index b) { return std::pair(key[a], a) < std::pair(key[b], b); });
      chosen.insert(chosen.end(), free.begin(), free.begin() + few);
    }
    for (Index k = 0; k < few && size() < most_tails; ++k)  // `free` now starts with the highest leverages.
      if (const Index i = free[k];
          i < form_.weights() && form_.alpha[i] < greatest_tail_alpha && leverage[i] > least_tail_leverage)
        probes_.push_back({Kind::tails, i, rounding * centre_.x[i]});
    std::sort(chosen.begin(), chosen.end());
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    for (Index i : chosen) {
      probes_.push_back({Kind::root, i, rounding * std::sqrt(centre_.x[i])});
      if (form_.alpha[i] < greatest_log_alpha) probes_.push_back({Kind::log, i, rounding});
    }
  }

  void choose_functionals(const Target& target, const RowMatrixView& outmat) {
    constexpr Index repeats = 2, most_rows_probed = 3, most_outputs = 16;
    const Projector& projector = centre_.projector;
    const Index weights = form_.weights(), rows = std::min(form_.constraints(), most_rows_probed);
    const Index outputs = std::min(outmat.rows(), most_outputs);
    functionals_.resize(form_.size(), 3 * repeats + 2 * rows + outputs);
    Index count = 0;
    Projector::Workspace work(form_);
    // Keeps the part that the rows leave free, if there is any.
    const auto add = [&](Kind kind, const std::function<double(Index)>& entry) {
      auto column = functionals_.col(count);
      for (Index i = 0; i < form_.size(); ++i) column[i] = i < weights ? entry(i) * projector.spread[i] : 0;
      const double whole = column.norm();
      projector.project(column, work);
      if (column.norm() <= least_freedom * whole) return;
      column.array() /= projector.spread.array();
      probes_.push_back({kind, count++, rounding * column.cwiseAbs().dot(centre_.x)});
    };
    Engine rng;
    for (Index repeat = 0; repeat < repeats; ++repeat) {
      add(Kind::functional, [&](Index) { return normal(rng); });
      add(Kind::functional, [&](Index i) { return normal(rng) / projector.spread[i]; });
      add(Kind::functional,
          [&](Index i) { return std::cos(3.14 * double(repeat + 1) * double(i) / double(weights)); });
    }
    for (Index r = 0; r < rows; ++r) {
      Vector row = Vector::Zero(form_.size());
      form_.for_each_term_of(r * form_.constraints() / rows, [&](Index i, double value) { row[i] = value; });
      const Vector by_stratum = Vector::NullaryExpr(form_.strata(), [&] { return normal(rng); });
      add(Kind::functional, [&](Index i) { return row[i] * row[i]; });
      add(Kind::functional, [&](Index i) { return row[i] * by_stratum[form_.stratum[i]]; });
    }
    for (Index r = 0; r < outputs; ++r) {
      const RowMatrix output = target.over_weights(outmat.middleRows(r * outmat.rows() / outputs, 1));
      add(Kind::output, [&](Index i) { return output(0, i); });
    }
    functionals_.conservativeResize(Eigen::NoChange, count);
  }

  const StandardForm& form_;
  const Centre& centre_;
  std::vector<Probe> probes_;
  Matrix functionals_;
};

}  // namespace polyakit::detail::sampling
