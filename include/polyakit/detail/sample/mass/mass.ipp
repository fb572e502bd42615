// The bodies of sample/mass.hpp.
#pragma once

#include <polyakit/detail/parallel.hpp>
#include <polyakit/detail/sample/mass/ladder.hpp>
#include <polyakit/detail/sample/mass/volume.hpp>
#include <polyakit/sample/mass.hpp>

#include <Eigen/SparseLU>

namespace polyakit {
namespace detail::mass {

struct Plan {
  Sum sum;
  double rounding = 0, se = 0;
  std::uint64_t seed = 0;
};

/// By the cheapest route that applies: a closed form, counting, or bridges.
inline Sum integrate(StandardForm part, Engine& rng, const MassOptions& options) {
  const auto form = std::make_shared<const StandardForm>(std::move(part));
  if (const auto value = closed_form(*form, options.interrupt)) return {*value, {}};
  if (const auto stage = counting_stage(form, options.se, rng, options.interrupt))
    return {unconstrained_integral(*form), {*stage}};
  return climb(*form, rng, options.threads, options.interrupt);
}

/// What turns the integral of the form into a mass: the Dirichlets' constants, and the units of the rows.
inline double log_units(const sampling::Target& target) {
  const sampling::Measure& measure = target.measure;
  std::map<Index, Indices> groups;
  for (Index i = 0; i < target.alpha.size(); ++i)
    if (target.alpha[i] > 0) groups[measure.group.empty() ? 0 : measure.group[i]].push_back(i);
  double sum = measure.log_jacobian + target.form->log_scale;
  for (const auto& group : groups) sum -= log_beta(target.alpha(group.second));
  if (measure.point_rows.rows() == 0) return sum;
  Eigen::SparseLU<Eigen::SparseMatrix<double>> factors(measure.point_rows.transpose());
  require(factors.info() == Eigen::Success, "the rows are too nearly dependent to have a density in doubles");
  return sum - factors.logAbsDeterminant();
}

/// The rounding error of a log mass: that of its gamma functions and powers, and that of each slack, which is
/// large in a thin set.
inline double rounding_of(const sampling::Target& target) {
  const StandardForm& form = *target.form;
  double size = 0;
  for (const Vector* alpha : {&target.alpha, &form.alpha, &form.factors.powers})
    size += ((alpha->array() + 2) * (alpha->array() + 2).log()).sum();
  if (const Index count = form.slacks(); count > 0) {
    const Vector& x = target.centre->x;
    const Vector terms = form.A_ub.cwiseAbs() * x.head(form.weights()) + form.rhs.tail(count).cwiseAbs();
    size += form.alpha.tail(count).dot(terms.cwiseQuotient(x.tail(count)));
  }
  return relative_rounding * size;
}

}  // namespace detail::mass

POLYAKIT_INLINE MassEstimator MassEstimator::plan(const Distribution& posterior, const Distribution* prior,
                                                  std::uint64_t seed, const MassOptions& options) {
  using namespace detail::mass;
  detail::require(options.se > 0 && options.se < detail::infinity, "se must be positive and finite, not ",
                  options.se);
  detail::require(!prior || prior->size() == posterior.size(), "the prior and the posterior differ in size");
  Plan plan{{}, 0, options.se, seed};
  Engine rng(seed, UINT64_MAX);
  for (const auto& [model, sign] : {std::pair(&posterior, 1.0), std::pair(prior, -1.0)}) {
    if (!model) continue;
    const detail::sampling::Target& target = *model->target_;
    detail::require(target.measure.why_no_mass.empty(), target.measure.why_no_mass);
    StandardForm form = *target.form;
    if (const auto walls = std::exchange(form.walls, {}); walls.count() > 0)
      plan.sum.add({0, {wall_stage(form, walls, rng, options.threads, options.interrupt)}}, sign);
    Parts parts = split(form);
    plan.sum.constant +=
        sign * ((target.chart ? log_volume_scale(target) : log_units(target)) + parts.log_constant);
    plan.rounding += rounding_of(target);
    for (StandardForm& part : parts.forms) plan.sum.add(integrate(std::move(part), rng, options), sign);
  }
  plan.rounding += relative_rounding * std::abs(plan.sum.constant);
  return MassEstimator(std::make_shared<Plan>(std::move(plan)));
}

POLYAKIT_INLINE double MassEstimator::fingerprint() const {
  double sum = plan_->sum.constant + detail::lane_count;
  for (const detail::mass::Stage& stage : plan_->sum.stages) sum += std::log(stage.task_work());
  return sum;
}

POLYAKIT_INLINE RowMatrix MassEstimator::run(const std::vector<Task>& tasks, Index threads,
                                             const Interrupt& interrupt) const {
  using namespace detail::mass;
  const std::vector<Stage>& stages = plan_->sum.stages;
  RowMatrix results(tasks.size(), Terms::count * batches_a_task);
  detail::parallel_for(results.rows(), threads, interrupt, [&](Index t, const Interrupt& check) {
    const auto [stage, number] = tasks[t];
    detail::require(stage >= 0 && stage < Index(stages.size()), "there is no stage ", stage);
    results.row(t) = run_task(stages[stage], Engine(plan_->seed, number * stages.size() + stage), check);
  });
  return results;
}

POLYAKIT_INLINE LogMass MassEstimator::estimate(const Runner& runner) const {
  using namespace detail::mass;
  const std::vector<Stage>& stages = plan_->sum.stages;
  std::vector<std::vector<double>> results(stages.size());
  std::vector<Estimate> estimates(stages.size());
  for (Indices done(stages.size()), wanted(stages.size(), least_tasks); wanted != done;) {
    std::vector<Task> tasks;
    for (std::size_t s = 0; s < stages.size(); ++s)
      while (done[s] < wanted[s]) tasks.emplace_back(s, done[s]++);
    const RowMatrix rows = runner(tasks);
    detail::require(rows.rows() == Index(tasks.size()) && rows.cols() == Terms::count * batches_a_task,
                    "the runner must return what `run` does");
    for (Index t = 0; t < rows.rows(); ++t)
      std::copy_n(&rows(t, 0), rows.cols(), std::back_inserter(results[tasks[t].first]));
    for (std::size_t s = 0; s < stages.size(); ++s) {
      estimates[s] = estimate_of(stages[s], results[s]);
      if (!std::isfinite(estimates[s].value))
        throw MixingError("the draws did not overlap as the pilot runs did, so the mass has no honest error");
    }
    wanted = allocate(stages, estimates, done, plan_->se);
  }
  Estimate total{plan_->sum.constant, plan_->rounding * plan_->rounding};
  for (const Estimate& estimate : estimates)
    total = {total.value + estimate.value, total.variance + estimate.variance, total.doubt + estimate.doubt};
  return {total.value, std::sqrt(total.variance) + total.doubt};
}

POLYAKIT_INLINE LogMass MassEstimator::estimate(Index threads, const Interrupt& interrupt) const {
  return estimate([&](const std::vector<Task>& tasks) { return run(tasks, threads, interrupt); });
}

}  // namespace polyakit
