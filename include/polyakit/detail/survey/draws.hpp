// Draws of a sample's weights, which are never stored: each pass over them makes a batch at a time.
//
// In a draw, a row's weight is its own weight, times its unit's multiplier, times its cell's raking factor.
#pragma once

#include <polyakit/detail/survey/multipliers.hpp>
#include <polyakit/detail/survey/solver.hpp>

namespace polyakit::detail::survey {

/// Some of the sample's rows. It views its arguments.
struct Rows {
  IndexView unit, cell;
  VectorView weight;

  Index size() const { return weight.size(); }
};

/// A run of draws to work on, from the start of a batch, and the means to do it.
struct Job {
  Index first_batch, draws, threads;
  Interrupt interrupt;
};

/// A batch's multipliers, and a column for each cell. A thread keeps one from batch to batch.
struct Workspace {
  Batches units, cells;

  /// A row's weights before raking. Rows are taken in order, and their units are not, so it looks ahead.
  Batch unraked(const Rows& rows, Index i) const {
    constexpr Index rows_ahead = 16;
    const double* coming = units.col(rows.unit[std::min(i + rows_ahead, rows.size() - 1)]).data();
    __builtin_prefetch(coming);
    __builtin_prefetch(coming + batch_size / 2);
    __builtin_prefetch(coming + batch_size - 1);
    return rows.weight[i] * units.col(rows.unit[i]);
  }

  Batch weight(const Rows& rows, Index i) const { return unraked(rows, i) * cells.col(rows.cell[i]); }
};

/// Calls `use(batch, workspace, check)` with the multipliers filled in. `batch` counts from the job's first.
inline void for_each_batch(const Multipliers& multipliers, const Job& job,
                           const std::function<void(Index, Workspace&, const Interrupt&)>& use) {
  const Index batches = batch_count(job.draws), threads = std::min(job.threads, batches);
  std::atomic<Index> next{0};
  parallel_for(threads, threads, job.interrupt, [&](Index, const Interrupt& check) {
    Workspace work;
    for (Index batch = next++; batch < batches; batch = next++) {
      check();
      multipliers.fill(job.first_batch + batch, work.units);
      use(batch, work, check);
    }
  });
}

struct RakedDraws {
  RowMatrix coefficients, totals;  ///< A row for each draw, and a column for each feature.
};

/// Rakes each draw of the rows' weights, which sum to about 1, so that `basis' * totals` is its target.
///
/// `targets` has a row for each of the job's draws, or one for all. If `unit_sizes` is not empty, a draw's
/// target is multiplied by its total of them. `done` counts the draws, for a progress bar.
inline RakedDraws rake_draws(const Multipliers& multipliers, const Rows& rows, const Features& features,
                             const Matrix& basis, const RowMatrixView& targets, const VectorView& unit_sizes,
                             const Job& job, std::atomic<Index>& done) {
  const Equations equations{features, Link(0, infinity), basis, Vector::Zero(features.size())};
  const BatchModel model(features, equations.link);
  Vector usual_masses = Vector::Zero(features.cells());
  for (Index i = 0; i < rows.size(); ++i) usual_masses[rows.cell[i]] += rows.weight[i];
  const Vector usual_totals = features.totals(usual_masses);

  RakedDraws raked{RowMatrix(job.draws, features.size()), RowMatrix(job.draws, features.size())};
  for_each_batch(multipliers, job, [&](Index batch, Workspace& work, const Interrupt& check) {
    work.cells.setZero(batch_size, features.cells());
    for (Index i = 0; i < rows.size(); ++i) work.cells.col(rows.cell[i]) += work.unraked(rows, i);
    Batches wanted;
    read_batch(targets, batch, wanted);
    if (unit_sizes.size() > 0) wanted.colwise() *= Batch(work.units.matrix() * unit_sizes);
    const BatchSolution solution = solve_batch(equations, model, work.cells, wanted, usual_totals, check);
    write_batch(solution.coefficients, batch, raked.coefficients);
    write_batch(solution.totals, batch, raked.totals);
    done += batch_size;
  });
  return raked;
}

/// Raked draws. Each statistic has a row for each of the job's draws. It views its arguments.
struct Draws {
  const Multipliers& multipliers;
  BatchModel factors;
  RowMatrixView coefficients;

  /// Calls `statistic(workspace, batch, check, out)`, which fills `width` columns that start at 0.
  template <class Statistic>
  RowMatrix compute(Index width, const Job& job, Statistic statistic) const {
    RowMatrix result(job.draws, width);
    for_each_batch(multipliers, job, [&](Index batch, Workspace& work, const Interrupt& check) {
      Batches raking, out = Batches::Zero(batch_size, width);
      read_batch(coefficients, job.first_batch + batch, raking);
      factors.means(raking, work.cells);
      statistic(work, job.first_batch + batch, check, out);
      write_batch(out, batch, result);
    });
    return result;
  }

  /// The weighted totals of each column of `values` in each group: row i adds to `group[i]`.
  RowMatrix totals(const Rows& rows, const IndexView& group, Index groups, const RowMatrixView& values,
                   const Job& job) const {
    const Index width = values.cols();
    return compute(groups * width, job, [&](const Workspace& work, Index, const Interrupt&, Batches& out) {
      for (Index i = 0; i < rows.size(); ++i) {
        const Batch weight = work.weight(rows, i);
        for (Index j = 0; j < width; ++j) out.col(group[i] * width + j) += values(i, j) * weight;
      }
    });
  }

  /// For each run of rows up to one of `ends`, and each level: how many rows come before the distribution
  /// function reaches the level, or -1 if they have no weight. Each draw's function is first moved from that
  /// of the rows' own weights by its factor in `stretch`.
  RowMatrix quantile_places(const Rows& rows, const Indices& ends, const Vector& levels,
                            const RowMatrixView& stretch, const Job& job) const {
    const Index width = static_cast<Index>(ends.size()) * levels.size();
    return compute(width, job, [&](const Workspace& work, Index batch, const Interrupt&, Batches& out) {
      Batches factor;
      read_batch(stretch, batch, factor);
      Index first = 0, column = 0;
      for (const Index end : ends) {
        Batch total = Batch::Zero(), share = Batch::Zero();
        for (Index i = first; i < end; ++i) total += work.weight(rows, i);
        const Batch of_draw = factor.col(0) / total;
        const Batch of_own = (1 - factor.col(0)) / rows.weight.segment(first, end - first).sum();
        for (Index i = first; i + 1 < end; ++i) {
          share += of_draw * work.weight(rows, i) + of_own * rows.weight[i];
          for (Index j = 0; j < levels.size(); ++j)
            for (int lane = 0; lane < batch_size; ++lane) out(lane, column + j) += share[lane] < levels[j];
        }
        for (Index j = 0; j < levels.size(); ++j, ++column)
          out.col(column) = (total > 0).select(out.col(column), -1.0);
        first = end;
      }
    });
  }

  /// The coefficients of a generalised linear model, whose cells are the rows.
  RowMatrix regress(const Rows& rows, const Equations& equations, const VectorView& response,
                    const Job& job) const {
    const RowMatrix scores = response.asDiagonal() * (equations.features.numbers * equations.basis);
    const BatchModel model(equations.features, equations.link);
    const auto fit = [&](const Workspace& work, Index, const Interrupt& check, Batches& out) {
      Batches masses(batch_size, rows.size());
      for (Index i = 0; i < rows.size(); ++i) masses.col(i) = work.weight(rows, i);
      out = solve_batch(equations, model, masses, masses.matrix() * scores, Vector(), check).coefficients;
    };
    return compute(equations.features.size(), job, fit);
  }
};

}  // namespace polyakit::detail::survey
