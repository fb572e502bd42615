"""Everyday kinds of constraint: shapes, strata, margins, many means and bounded weights.

`FAMILIES` has a large problem of each, and `random_problem` draws the kind, the size and alpha.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from problems import Array, Problem, calibration, intervals, make_problem, mixed, monotone
from scipy import sparse


def indicators(codes: NDArray[np.int64], levels: int) -> NDArray[np.bool_]:
    return codes == np.arange(levels)[:, None]


def on_grid(point: Array) -> Array:
    """So that sums of its entries have no rounding, and margins that overlap agree."""
    point = np.ceil(point * 2**40) / 2**40
    point[point.argmax()] += 1 - point.sum()
    return point


def shape(n: int, per_cell: float = 5, prior: float = 1, order: int = 1, seed: int = 0) -> Problem:
    """Counts from a decreasing distribution, which must decrease (order 1) or be convex (order 2)."""
    truth = np.exp(-3 * np.arange(n) / n)
    counts = np.random.default_rng(seed).multinomial(int(per_cell * n), truth / truth.sum())
    rows = (-1) ** (order + 1) * np.diff(np.eye(n), order, axis=0)
    return make_problem(counts + prior, ub=(rows, np.zeros(n - order)))


def stochastic_order(groups: int, levels: int, per_cell: float = 3, seed: int = 0) -> Problem:
    """An ordinal outcome in groups of equal share, each stochastically above the last."""
    truth = np.exp(np.outer(np.linspace(-0.5, 0.5, groups), np.linspace(-1, 1, levels)))
    truth /= truth.sum(axis=1, keepdims=True)
    counts = np.random.default_rng(seed).multinomial(int(per_cell * levels), truth).ravel()
    rows = np.kron(np.diff(np.eye(groups), axis=0), np.tri(levels)[:-1])
    shares = np.repeat(np.eye(groups), levels, axis=1)[1:]
    return make_problem(counts + 1.0, (rows, np.zeros(len(rows))), (shares, np.full(groups - 1, 1 / groups)))


def known_means(n: int, means: int, seed: int = 0) -> Problem:
    """Correlated, skewed covariates, whose means are those of one Bayesian bootstrap draw."""
    rng = np.random.default_rng(seed)
    x = np.round(np.exp(0.4 * (rng.normal(size=(means, n)) + 0.6 * rng.normal(size=n))), 3)
    return make_problem(np.ones(n), eq=(x, x @ rng.dirichlet(np.ones(n))))


def raking(n: int, levels: tuple[int, ...], seed: int = 0) -> Problem:
    """The margins of several categorical variables, with uneven categories."""
    rng = np.random.default_rng(seed)
    codes = [rng.choice(k, n, p=rng.dirichlet(np.full(k, 5.0))) for k in levels]
    rows = np.vstack([indicators(code, k)[1:] for code, k in zip(codes, levels, strict=True)])
    return make_problem(np.ones(n), eq=(rows, rows @ on_grid(rng.dirichlet(np.ones(n)))))


def strata_with_means(strata: int, each: int, means: int, seed: int = 0) -> Problem:
    """Small strata with known shares, and overall means. Alpha is that of a survey of 3 or more a stratum."""
    rng, n = np.random.default_rng(seed), strata * each
    x = np.round(rng.gamma(2.0, 10.0, (means, n)), 2)
    truth = rng.dirichlet(np.ones(each), strata).ravel() / strata
    shares = sparse.csr_array((np.ones(n), (np.arange(n) // each, np.arange(n))))
    return replace(
        make_problem(np.full(n, 1 - 2 / each)),
        a_eq=sparse.vstack([shares, x]).tocsr(),
        b_eq=np.r_[np.full(strata, 1 / strata), x @ truth],
    )


def means_by_stratum(strata: int, each: int, seed: int = 0) -> Problem:
    """Each stratum has its own share and its own known mean, so the strata are independent."""
    rng, n = np.random.default_rng(seed), strata * each
    inside = indicators(np.arange(n) // each, strata)
    rows = np.vstack([inside[1:], inside * np.round(rng.gamma(2.0, 10.0, n), 2)])
    return make_problem(np.ones(n), eq=(rows, rows @ rng.dirichlet(np.ones(each), strata).ravel() / strata))


def margins(side: int, ways: int, per_cell: float = 1, seed: int = 0) -> Problem:
    """A table with Jeffreys' prior, whose sums along each axis are known."""
    rng, cells = np.random.default_rng(seed), np.indices((side,) * ways).reshape(ways, -1)
    truth = rng.dirichlet(np.full(side**ways, 2.0))
    codes = [side ** np.arange(ways - 1) @ np.delete(cells, axis, axis=0) for axis in range(ways)]
    rows = np.vstack([indicators(code, side ** (ways - 1)) for code in codes])
    counts = rng.multinomial(int(per_cell * len(truth)), truth)
    return make_problem(counts + 0.5, eq=(rows, rows @ on_grid(truth)))


def bounded(n: int, alpha: float, low: float, high: float, means: int = 5, seed: int = 0) -> Problem:
    """Known means, and each weight from `low` to `high` times the average."""
    x = np.round(np.random.default_rng(seed).gamma(2.0, 10.0, (means, n)), 2)
    problem = make_problem(np.full(n, alpha), eq=(x, x.mean(axis=1) + x.std(axis=1) / np.sqrt(n)))
    return replace(problem, bounds=(low / n, high / n))


class Family(NamedTuple):
    make: Callable[[int, int], Problem]  # From a size and a seed.
    size: int
    target: float  # For the cost of an effective draw.


FAMILIES = {
    "ordering-1000-flat": Family(lambda n, seed: shape(n, 0, seed=seed), 1000, 1),
    "ordering-1000": Family(lambda n, seed: shape(n, seed=seed), 1000, 6),
    "ordering-100-jeffreys": Family(lambda n, seed: shape(n, 1, 0.5, seed=seed), 100, 6),
    "monotone-100": Family(monotone, 100, 6),
    "convex-200": Family(lambda n, seed: shape(n, order=2, seed=seed), 200, 15),
    "strata-500x4x5": Family(lambda strata, seed: strata_with_means(strata, 4, 5, seed), 500, 4),
    "raking-5000x60": Family(lambda n, seed: raking(n, (2, 4, 5, 6, 8, 10, 25), seed), 5000, 8),
    "raking-5000x150": Family(lambda n, seed: raking(n, (50, 40, 30, 20, 10), seed), 5000, 25),
    "means-2000x100": Family(lambda n, seed: known_means(n, 100, seed), 2000, 500),
    "means-5000x200": Family(lambda n, seed: known_means(n, 200, seed), 5000, 1200),
    "bounded-3000-alpha-0.5": Family(lambda n, seed: bounded(n, 0.5, 0.3, 3, seed=seed), 3000, 12),
    "bounded-3000-alpha-2": Family(lambda n, seed: bounded(n, 2, 0.3, 3, seed=seed), 3000, 12),
    "bounded-3000-alpha-5": Family(lambda n, seed: bounded(n, 5, 0.5, 2, seed=seed), 3000, 12),
    "capped-3000-alpha-0.5": Family(lambda n, seed: bounded(n, 0.5, 0, 5, seed=seed), 3000, 8),
    "three-way-8": Family(lambda side, seed: margins(side, 3, seed=seed), 8, 80),
    "calibration-100": Family(lambda n, seed: calibration(n, 3, seed), 100, 5),
    "intervals-1000x10": Family(lambda n, seed: intervals(n, 10, seed), 1000, 6),
    "mixed-1000": Family(mixed, 1000, 8),
}


def random_problem(seed: int) -> tuple[str, Problem]:
    """Kinds take turns. The size is about log-uniform from 20 to 2,000, and each alpha is at least 1/2."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> int:
        return round(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))

    n, per_cell = between(20, 2000), rng.choice([0, 1, 5])
    few, many, each = between(1, min(10, n / 20)), between(1, n / 20), between(3, min(40, n / 4))
    levels = tuple(between(2, min(50, n / 10)) for _ in range(between(2, 7)))
    low, high = [(0.3, 3), (0.5, 2), (0, 5)][rng.integers(3)]
    with_counts = {
        "ordering": lambda: shape(n, per_cell, seed=seed),
        "convex": lambda: shape(n, per_cell, order=2, seed=seed),
        "stochastic order": lambda: stochastic_order(n // each, each, per_cell, seed),
        "two-way table": lambda: margins(int(n ** (1 / 2)), 2, per_cell, seed),
        "three-way table": lambda: margins(int(n ** (1 / 3)), 3, per_cell, seed),
    }
    with_units = {
        "means": lambda: known_means(n, many, seed),
        "raking": lambda: raking(n, levels, seed),
        "strata": lambda: strata_with_means(n // each, each, few, seed),
        "means by stratum": lambda: means_by_stratum(n // each, each, seed),
        "bounded": lambda: bounded(n, 1, low, high, few, seed),
        "calibration": lambda: calibration(n, few, seed),
        "intervals": lambda: intervals(n, few, seed),
    }
    kinds = list((with_counts | with_units).items())
    name, make = kinds[seed % len(kinds)]
    problem = make()
    if name in with_counts:
        prior = rng.choice([0.5, 1])
        counts = np.ceil(problem.alpha) - 1
        return f"{name}, {per_cell} a cell + {prior:g}", replace(problem, alpha=counts + prior)
    least, most = [(0.5, 0.5), (1, 1), (2, 2), (5, 5), (0.5, 5)][rng.integers(5)]
    alpha = least * (most / least) ** rng.random(len(problem.alpha))
    return f"{name}, alpha {least}{f' to {most}' * (least < most)}", replace(problem, alpha=alpha)
