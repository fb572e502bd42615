// A probability that is not small, as the share of unconstrained draws that land in the set.
#pragma once

#include <optional>

#include <polyakit/detail/random/lane_variates.hpp>
#include <polyakit/detail/sample/mass/membership.hpp>
#include <polyakit/detail/sample/mass/stage.hpp>

namespace polyakit::detail::mass {

/// Where each stratum begins, and then the number of weights.
inline Indices stratum_starts(const StandardForm& form) {
  assert(std::is_sorted(form.stratum.begin(), form.stratum.end()));
  Indices starts;
  for (Index h = 0; h <= form.strata(); ++h)
    starts.push_back(std::lower_bound(form.stratum.begin(), form.stratum.end(), h) - form.stratum.begin());
  return starts;
}

/// Measures the rows from the vertex of each stratum's largest weight. It is slower than `Membership`, but
/// can compare probabilities that round to 1.
inline Place place_from_vertex(const StandardForm& form, const Indices& starts, const VectorView& weights) {
  if (!form.fits_dense_rows()) return Place::undecided;
  Vector at_vertex = form.rhs, vertex_terms = form.rhs.cwiseAbs();
  Matrix slopes = form.A_ub;
  for (Index h = 0; h < form.strata(); ++h) {
    const Index count = starts[h + 1] - starts[h];
    Index largest = 0;
    weights.segment(starts[h], count).maxCoeff(&largest);
    const Vector column = slopes.col(starts[h] + largest);
    at_vertex -= form.share[h] * column;
    vertex_terms += form.share[h] * column.cwiseAbs();
    slopes.middleCols(starts[h], count).colwise() -= column;
  }
  Vector x(form.size()), terms(form.size());
  x << weights, at_vertex - slopes * weights;
  terms << weights, (at_vertex.array() == 0).select(0, vertex_terms) + slopes.cwiseAbs() * weights;
  terms *= rounding_margin;
  terms.tail(form.slacks()).array() += sampling::least_testable;
  return place_of(form, x, terms);
}

/// A draw that doubles cannot judge counts as half a hit, and adds as much to the doubt.
inline Terms count_block(const StandardForm& form, const Indices& starts, const Membership& set,
                         Engine& rng) {
  LaneEngine engine(rng());
  LaneVector x(form.weights());
  double inside = 0, undecided = 0;
  for (Index first = 0; first < block_length; first += lane_count) {
    for (Index h = 0; h < form.strata(); ++h) {
      Lanes *begin = x.data() + starts[h], *end = x.data() + starts[h + 1];
      fill_gammas(engine, &form.alpha[starts[h]], end - begin, true, begin);
      const Lanes scale = form.share[h] / std::accumulate(begin, end, Lanes{});
      for (; begin != end; ++begin) *begin *= scale;
    }
    const Verdict<Lanes> verdict = set.judge(x.data());
    for (int lane = 0; lane < lane_count; ++lane) {
      Place place = place_of(verdict.is_outside[lane], verdict.is_doubtful[lane]);
      if (place == Place::undecided)
        place = place_from_vertex(form, starts,
                                  Vector::NullaryExpr(form.weights(), [&](Index i) { return x[i][lane]; }));
      inside += place == Place::inside;
      undecided += place == Place::undecided;
    }
  }
  return {(inside + undecided / 2) / block_length, 1, undecided / 2 / block_length};
}

/// The log of the integral without the inequalities and bounds.
inline double unconstrained_integral(const StandardForm& form) {
  const std::vector<Indices> members = form.members();
  double sum = 0;
  for (Index h = 0; h < form.strata(); ++h) sum += log_beta(form.alpha(members[h]), form.share[h]);
  return sum;
}

/// The stage for the integral over `unconstrained_integral`, if that is a probability and a pilot hits often.
inline std::optional<Stage> counting_stage(const std::shared_ptr<const StandardForm>& form, double se,
                                           Engine& pilot_rng, const Interrupt& interrupt) {
  constexpr double least_probability = 0.05, least_draws = 256, work_a_variate = 10;
  const bool has_factors = form->factors.count() > 0 || (form->alpha.tail(form->slacks()).array() != 1).any();
  if (has_factors || form->equalities() > 0) return {};
  const Membership set(form, rounding_margin);
  const auto begin = [form, set, starts = stratum_starts(*form)](Engine& rng, const Interrupt&) {
    return Stage::Source([&] { return count_block(*form, starts, set, rng); });
  };
  const Stage::Source next = begin(pilot_rng, interrupt);
  const double least_hits = std::min(least_hits_times_error / se, most_pilot_hits);
  for (double draws = 0, hits = 0; hits < least_hits || draws <= least_draws;) {
    poll(interrupt);
    const Terms terms = next();
    draws += block_length;
    hits += block_length * terms.numerator;
    if (terms.doubt > 0 || (draws >= least_draws && hits < least_probability * draws)) return {};
  }
  return Stage{begin, block_length * (work_a_variate * double(form->weights()) + set.work()), 1,
               unseen_in_a_count};
}

}  // namespace polyakit::detail::mass
