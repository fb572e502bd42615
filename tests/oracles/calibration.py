"""Tests the sampler on random problems, each against a truth that owes nothing to it.

A problem of the first kind is built around a draw p* from the Dirichlet: each constraint states the value of
some function at p*, or the cell of a fixed grid that it fell in. p* is then a draw from the posterior, and
its rank among the sampler's draws is uniform. A problem of the second kind is small enough for rejection.
"""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from problems import Array, Problem, make_problem
from scipy import stats
from structured_problems import STRUCTURED
from truths import by_rejection, log_dirichlet, worst_z

import polyakit as pk


def random_alpha(rng: Generator, n: int, least: float) -> Array:
    if rng.random() < 0.2:
        return np.ones(n)
    low, high = np.sort(rng.uniform(np.log(least), np.log(rng.choice([3, 1e4])), 2))
    return np.exp(rng.uniform(low, rng.choice([low, high]), n))


def random_row(rng: Generator, n: int) -> Array:
    return rng.choice([rng.normal(size=n), rng.gamma(2, size=n), rng.normal(size=n) * (rng.random(n) < 0.5)])


def inequalities_around(rng: Generator, alpha: Array, logs: Array) -> list[tuple[Array, float]]:
    """Ranges, one-sided bounds and an ordering, all true of the point whose logs are given."""
    n, point, rows = len(alpha), np.exp(logs), []
    mean = alpha / alpha.sum()
    for _ in range(rng.integers(4)):
        row = random_row(rng, n) if rng.random() < 0.7 else np.eye(n)[rng.integers(n)]
        spread = np.sqrt(mean @ (row - mean @ row) ** 2 / (alpha.sum() + 1))
        if spread < 1e-6:
            continue
        cut, width = mean @ row + spread * rng.normal(), spread * 10 ** rng.uniform(-2, 0.7)
        low = cut + width * np.floor((point @ row - cut) / width)
        sign = np.sign(cut - point @ row)
        rows += [(row, low + width), (-row, -low)] if rng.random() < 0.6 else [(sign * row, sign * cut)]
    if rng.random() < 0.35:
        chosen = rng.permutation(n)[: rng.integers(2, 9)]
        rows += [(row, 0.0) for row in -np.diff(np.eye(n)[chosen[np.argsort(logs[chosen])]], axis=0)]
    return rows


def disguised(rng: Generator, rows: list[tuple[Array, float]], n: int) -> tuple[Array, Array]:
    """The same rows, badly scaled, and with one that follows from two others."""
    if len(rows) > 1 and rng.random() < 0.3:
        rows = [*rows, (rows[0][0] + rows[-1][0], rows[0][1] + rows[-1][1])]
    scales = 10.0 ** (rng.integers(-9, 10, len(rows)) * (rng.random() < 0.4))
    return np.reshape([a for a, _ in rows], (-1, n)) * scales[:, None], np.array(
        [b for _, b in rows]
    ) * scales


def problem_around_a_draw(rng: Generator, least_alpha: float, most_size: int) -> tuple[Problem, Array]:
    n = round(np.exp(rng.uniform(np.log(2), np.log(most_size))))
    alpha = random_alpha(rng, n, least_alpha)
    logs = log_dirichlet(rng, alpha, 1)[0]
    # Each equality needs enough alpha behind it for its value to stay clear of rounding.
    room = int(min(np.minimum(alpha, 1).sum() / 2 - 0.5, n - 2, 6))
    rows = [random_row(rng, n) for _ in range(rng.integers(max(room, 0) + 1))]
    if rows and (half := rng.random(n) < 0.5) @ alpha > 1 and ~half @ alpha > 1:
        rows[0] = half * 1.0
    equalities = [(row, row @ np.exp(logs)) for row in rows]
    inequalities = inequalities_around(rng, alpha, logs)
    return make_problem(alpha, disguised(rng, inequalities, n), disguised(rng, equalities, n)), np.exp(logs)


def problem_for_rejection(rng: Generator, least_alpha: float) -> tuple[Problem, Array]:
    while True:
        alpha = random_alpha(rng, n := rng.integers(2, 13), least_alpha)
        rows = inequalities_around(rng, alpha, log_dirichlet(rng, alpha, 1)[0])
        problem = make_problem(alpha, disguised(rng, rows, n))
        if rows and (kept := len(by_rejection(rng, problem, 300))) > 10:
            return problem, by_rejection(rng, problem, 1_000_000 // kept)


def margins_problem(rng: Generator, are_known: bool) -> tuple[Problem, Array]:
    """Sparse rows, often with equal columns: the margins of a few categories, or a range for each."""
    while True:
        n = rng.integers(40, 300) if are_known else rng.integers(12, 40)
        alpha = random_alpha(rng, n, 0.3)
        levels = rng.integers(2, 14 if are_known else 9, rng.integers(2, 4) if are_known else 1)
        rows = np.vstack([rng.permutation(n) % count == np.arange(1, count)[:, None] for count in levels])
        point = rng.dirichlet(alpha)
        if are_known:
            return make_problem(alpha, eq=(rows, rows @ point)), point
        mean = rows @ alpha / alpha.sum()
        width = rng.uniform(1, 4, len(rows)) * np.sqrt(mean * (1 - mean) / (alpha.sum() + 1))
        low = rows @ point - width * rng.random(len(rows))
        problem = make_problem(alpha, (np.vstack([rows, -1.0 * rows]), np.r_[low + width, -low]))
        if (kept := len(by_rejection(rng, problem, 300))) > 10:
            return problem, by_rejection(rng, problem, 1_000_000 // kept)


def ranks(rng: Generator, alpha: Array, draws: Array, truth: Array) -> list[float]:
    """Of a coordinate, a linear function, the sum of logs, and the distance from the mean. Ties are split."""
    points = np.vstack([truth, draws])
    mean = alpha / alpha.sum()
    logs = np.log(np.maximum(points, 1e-12))
    statistics = [
        logs[:, rng.integers(len(alpha))],
        points @ rng.normal(size=len(alpha)),
        logs @ alpha,
        np.abs(points - mean) @ mean**-0.5,
    ]
    gaps = [(values[1:] - values[0]) / (1e-9 * (1 + np.ptp(values))) for values in statistics]
    return [((g < -1).sum() + rng.random() * (1 + (np.abs(g) <= 1).sum())) / len(points) for g in gaps]


def log_density_gap(alpha: Array, draws: Array, truth: Array) -> float:
    """In standard errors. A density that is too flat or too peaked moves it the same way on every problem."""
    ours, true = (np.log(np.maximum(points, 1e-250)) @ alpha for points in (draws, truth))
    return (ours.mean() - true.mean()) / np.sqrt(
        1.5 * ours.var() / ours.size + true.var() / true.size + 1e-30
    )


@dataclass
class Campaign:
    method: str = "auto"
    bias: float = 1  # The sampler gets every alpha times this.
    least_alpha: float = 1e-3
    most_size: int = 300
    is_structured: bool = False
    of_margins: bool = False
    kernels: Counter[str] = field(default_factory=Counter)
    ranks: dict[str, list[list[float]]] = field(default_factory=lambda: defaultdict(list))
    gaps: dict[int, float] = field(default_factory=dict)
    leanings: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[int, str] = field(default_factory=dict)

    def test(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        by_ranks = self.is_structured or seed % 3 > 0
        if self.is_structured:
            problem, truth = STRUCTURED[seed % len(STRUCTURED)](rng)
        elif self.of_margins:
            problem, truth = margins_problem(rng, by_ranks)
        elif by_ranks:
            problem, truth = problem_around_a_draw(rng, self.least_alpha, self.most_size)
        else:
            problem, truth = problem_for_rejection(rng, self.least_alpha)
        try:
            posterior = pk.ConstrainedDirichlet(problem.alpha * self.bias, **problem.constraints)
            run = posterior.sample(50 if by_ranks else 1500, method=self.method, rng=seed, workers=1)
        except ValueError as error:
            self.faults[seed] = repr(error)
            return
        self.kernels[run.kernel] += 1
        if not posterior.polytope.contains(run.draws).all():
            self.faults[seed] = "a draw breaks its constraints"
        if by_ranks:
            self.ranks[run.kernel].append(ranks(rng, problem.alpha, np.vstack(run.draws), truth))
        else:
            self.gaps[seed] = worst_z(run.draws, truth)
            self.leanings[run.kernel].append(log_density_gap(problem.alpha, run.draws, truth))

    def run(self, seeds: range) -> Campaign:
        for seed in seeds:
            self.test(seed)
        return self

    def leaning(self, kernel: str) -> float:
        """The pooled gap in log density from rejection sampling, in standard errors."""
        return sum(self.leanings[kernel]) / np.sqrt(len(self.leanings[kernel]) or 1)

    def least_p_value(self, kernel: str | None = None) -> float:
        """Over the four statistics, of the test that their ranks are uniform."""
        values = self.ranks[kernel] if kernel else np.vstack(list(self.ranks.values()))
        return float(stats.kstest(values, "uniform").pvalue.min())


def report(campaign: Campaign) -> None:
    print("| kernel | problems | least p-value of ranks | leaning |\n|---|--:|--:|--:|")
    for kernel in campaign.ranks:
        cells = f"{campaign.least_p_value(kernel):.3f} | {campaign.leaning(kernel):.1f}"
        print(f"| {kernel} | {campaign.kernels[kernel]:,} | {cells} |")
    print(f"| all | {campaign.kernels.total():,} | {campaign.least_p_value():.3f} | |")
    worst = sorted(campaign.gaps.items(), key=lambda item: -item[1])[:5]
    print(f"\nLargest gaps from rejection, in standard errors, of {len(campaign.gaps)} problems:")
    print(", ".join(f"{gap:.1f} (seed {seed})" for seed, gap in worst))
    for seed, fault in campaign.faults.items():
        print(f"seed {seed}: {fault}")


def report_planted_bias(problems: int) -> None:
    print("| method | kernel | problems | leaning with every alpha 2% too large |\n|---|---|--:|--:|")
    for method, least_alpha in {"tilt": 0.7, "hit_and_run": 0.02, "billiard": 0.7, "isotropic": 0.7}.items():
        count = problems * (4 if method == "hit_and_run" else 1)  # It has three kernels.
        campaign = Campaign(method, 1.02, least_alpha).run(range(0, 3 * count, 3))
        for kernel, gaps in campaign.leanings.items():
            print(f"| {method} | {kernel} | {len(gaps)} | {campaign.leaning(kernel):.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--planted", type=int, metavar="PROBLEMS", help="show that a 2%% bias is caught")
    parser.add_argument("--structured", action="store_true", help="test bounds, strata, tables and groups")
    parser.add_argument("--margins", action="store_true", help="test the margins of categories instead")
    options = parser.parse_args()
    if options.planted:
        report_planted_bias(options.planted)
    else:
        seeds = range(options.first_seed, options.first_seed + options.problems)
        report(Campaign(is_structured=options.structured, of_margins=options.margins).run(seeds))


if __name__ == "__main__":
    main()
