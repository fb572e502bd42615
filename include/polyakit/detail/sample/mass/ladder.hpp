// An integral by bridges: from the density to a reference, through sharper densities if none is near enough.
#pragma once

#include <polyakit/detail/sample/mass/copula.hpp>
#include <polyakit/detail/sample/mass/tilted_gammas.hpp>

namespace polyakit::detail::mass {

/// A log integral: the constant, plus what the stages add.
struct Sum {
  double constant = 0;
  std::vector<Stage> stages;

  void add(Sum other, double sign = 1) {
    constant += sign * other.constant;
    for (Stage& stage : other.stages) stages.emplace_back(std::move(stage)).sign *= sign;
  }
};

/// One end of a bridge: the mean of its term over a block of a rung's draws.
using End = std::function<double(const Draws&, Engine&)>;

inline Stage rung_stage(const Sampler& sampler, double work_a_draw, End downward, End upward) {
  const auto begin = [sampler, downward, upward](Engine& rng, const Interrupt& interrupt) {
    return Stage::Source([&, walker = std::make_shared<Walker>(sampler, rng, interrupt)] {
      const Draws draws = walker->draw(block_length);
      return Terms{downward ? downward(draws, rng) : 1, upward ? upward(draws, rng) : 1};
    });
  };
  // A chain runs for four times its burn-in, which is the warm-up's bound on its memory.
  const Index sweeps = 4 * sampler.tuning().burn_in / batches_a_task;
  return {begin, block_length * work_a_draw, 1 + sweeps / (sampler.tuning().thin * block_length)};
}

/// The stage for the share of a form's mass that lies inside the walls which it was stripped of.
inline Stage wall_stage(const StandardForm& form, const sampling::Walls& walls, Engine& rng, Index threads,
                        const Interrupt& interrupt) {
  const Rung rung = Rung::warm_up(form, rng, threads, interrupt);
  const auto share_inside = [walls = std::make_shared<sampling::Walls>(walls)](const Draws& draws,
                                                                               double& work) {
    double inside = 0;
    for (auto draw : draws.values.colwise()) inside += walls->hold(draw, work);
    return inside / block_length;
  };
  Walker walker(rung.sampler, rng, interrupt);
  double work = 0;
  share_inside(walker.draw(block_length), work);
  const End above = [share_inside](const Draws& draws, Engine&) {
    double unused = 0;
    return share_inside(draws, unused);
  };
  Stage stage = rung_stage(rung.sampler, walker.work_a_draw() + work / block_length, above, {});
  stage.unseen_draws = unseen_in_a_count;
  return stage;
}

inline Stage reference_stage(const std::shared_ptr<const Reference>& reference, double offset) {
  const auto begin = [reference, offset](Engine& rng, const Interrupt&) {
    return Stage::Source([&] { return Terms{upper_term(reference->propose(rng), offset)}; });
  };
  return {begin, block_length * reference->work()};
}

struct Top {
  std::shared_ptr<const Reference> reference;
  Bridge bridge;
};

/// The reference with the greater overlap. The copula is not fitted if the tilted gammas do well.
inline Top choose_top(const Rung& rung, Walker& walker, const Draws& pilot, const TightRows& tight,
                      Engine& rng, const Interrupt& interrupt) {
  constexpr Index most_dimensions_for_copula_first = 30;
  constexpr double good_overlap = 0.4;
  const Index dimension = rung.form->dimension();
  Top best;
  const auto consider = [&](std::shared_ptr<const Reference> reference) {
    if (!reference) return;
    Vector own(pilot.values.cols()), theirs(own.size());
    for (Index first = 0; first < own.size(); first += block_length) {
      poll(interrupt);
      own.segment(first, block_length) = reference->propose(rng);
      theirs.segment(first, block_length) =
          reference->ratios_at({pilot.values.middleCols(first, block_length), {}}, rng);
    }
    if (const Bridge bridge = fit_bridge(theirs, own); bridge.overlap >= best.bridge.overlap)
      best = {std::move(reference), bridge};
  };
  const bool is_small = dimension <= most_dimensions_for_copula_first;
  if (is_small) consider(Copula::fit(rung.form, walker, interrupt));
  if (best.bridge.overlap < good_overlap) consider(TiltedGammas::fit(rung.form, tight, interrupt));
  if (best.bridge.overlap < good_overlap && !is_small && dimension <= Copula::most_dimensions)
    consider(Copula::fit(rung.form, walker, interrupt));
  if (!best.reference && dimension > Copula::most_dimensions)
    throw MixingError(message("in over ", Copula::most_dimensions, " dimensions, a mass needs few tight ",
                              "constraints and no factors; this set has ", dimension, " dimensions and ",
                              tight.slacks.size() + tight.bounds.size(), " tight inequalities and bounds"));
  return best;
}

/// The next rung: the alphas of the weights and of the tight slacks grow by one factor. That keeps the
/// centre, and brings the density nearer to a normal one.
struct Step {
  Widened next;
  Vector rise;  ///< Of the alphas.
  double growth;
  /// Both rungs leave out the points below this, if either rung's kernel lets values underflow.
  double least_log = -infinity;

  Vector ratios_below(const Draws& draws) const { return ratios(draws.logs()(next.source, all)); }
  Vector ratios_above(const Draws& draws) const { return ratios(draws.logs().topRows(rise.size())); }
  Vector ratios(const Matrix& logs) const {
    return (logs.colwise().minCoeff().array() < least_log)
        .transpose()
        .select(not_a_number, -logs.transpose() * rise);
  }
};

inline Step sharpen(const StandardForm& form, const TightRows& tight, const Draws& pilot) {
  constexpr double ratio_spread = 2, most_growth = 4;
  constexpr double normal_alpha = 1e6;  // A greater one would gain nothing, and lose digits.
  Step step{widen(form, tight), {}, 1};
  Vector& alpha = step.next.form.alpha;
  step.rise = Vector::Zero(alpha.size());
  step.rise.head(form.weights()) = alpha.head(form.weights());
  for (Index slack : step.next.tight) step.rise[form.weights() + slack] = alpha[form.weights() + slack];
  step.rise = (alpha.array() < normal_alpha).select(step.rise, 0);
  const Eigen::ArrayXd ratios = step.ratios_below(pilot);
  step.growth = std::min(most_growth, 1 + ratio_spread / std::sqrt((ratios - ratios.mean()).square().mean()));
  step.rise *= step.growth - 1;
  alpha += step.rise;
  return step;
}

inline Index pilot_length(const StandardForm& form) {
  constexpr Index least_blocks = 4, most_blocks = 16, most_entries = 4'000'000;
  return block_length * std::clamp(most_entries / (block_length * form.size()), least_blocks, most_blocks);
}

inline Sum climb(StandardForm form, Engine& rng, Index threads, const Interrupt& interrupt) {
  constexpr double enough_overlap = 0.1, growth_between_tries = 2, most_proposals_a_draw = 16;
  Sum sum;
  std::shared_ptr<Step> step;  // From the rung below, whose stage waits for this rung's pilot.
  Draws below;
  std::function<void(End)> add_rung_below;
  double growth = growth_between_tries;
  for (int height = 0; height < most_rungs; ++height) {
    const Rung rung = Rung::warm_up(form, rng, threads, interrupt);
    Walker walker(rung.sampler, rng, interrupt);
    const Draws pilot = walker.draw(pilot_length(form));
    const double work = walker.work_a_draw() + 4 * double(form.size());
    End downward;
    if (step) {
      if (!below.has_logs() || !pilot.has_logs()) step->least_log = std::log(sampling::least_testable);
      const Bridge bridge = fit_bridge(step->ratios_below(below), step->ratios_above(pilot));
      if (bridge.overlap < least_rung_overlap) break;
      sum.constant += bridge.offset;
      add_rung_below(
          [=](const Draws& draws, Engine&) { return lower_term(step->ratios_below(draws), bridge.offset); });
      downward = [=](const Draws& draws, Engine&) {
        return upper_term(step->ratios_above(draws), bridge.offset);
      };
    }
    const TightRows tight = find_tight_rows(form, pilot);
    if (growth >= growth_between_tries) {
      growth = 1;
      const Top top = choose_top(rung, walker, pilot, tight, rng, interrupt);
      if (top.bridge.overlap >= enough_overlap) {
        // Proposals cost less than draws, so there will be more of them, which moves the best offset.
        const double offset =
            top.bridge.offset + std::log(std::min(1 + work / top.reference->work(), most_proposals_a_draw));
        const End upward = [=](const Draws& draws, Engine& own_rng) {
          return lower_term(top.reference->ratios_at(draws, own_rng), offset);
        };
        sum.add({offset,
                 {rung_stage(rung.sampler, work + top.reference->work(), downward, upward),
                  reference_stage(top.reference, offset)}});
        return sum;
      }
    }
    step = std::make_shared<Step>(sharpen(form, tight, pilot));
    below = pilot;
    add_rung_below = [&sum, sampler = rung.sampler, work, downward](End upward) {
      sum.stages.push_back(rung_stage(sampler, work, downward, std::move(upward)));
    };
    growth *= step->growth;
    form = step->next.form;
  }
  throw MixingError("no chain of bridges overlaps this density enough to give its mass with an honest error");
}

}  // namespace polyakit::detail::mass
