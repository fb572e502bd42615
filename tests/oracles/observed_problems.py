"""Problems as users have them: counts with empty cells, a weak prior, and facts that may fight the data.

Each family gives a problem with its true marginals, or raises Unresolved if it drew one that its method
cannot answer. No sampler has a say in that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from marginals import (
    Marginals,
    Unresolved,
    by_adaptive_quadrature,
    by_fourier,
    given_their_sum,
    increasing,
    side_by_side,
)
from numpy.random import Generator
from problems import Array, Problem, make_problem
from scipy import linalg, optimize

MOST_STANDARD_ERRORS = 8


class Case(NamedTuple):
    problem: Problem
    truth: Marginals
    outputs: Array | None = None  # The truth is of outputs @ p.


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_prior(rng: Generator, n: int) -> float:
    return rng.choice(
        [0.5, 1 / n, 1, 0.01, 1e-8, log_uniform(rng, 1e-8, 1)], p=[0.14, 0.14, 0.04, 0.08, 0.05, 0.55]
    )


def covariate(rng: Generator, n: int) -> Array:
    kinds = [rng.lognormal(0, rng.uniform(0.7, 2), n), rng.pareto(1.2, n), rng.standard_t(2, n)]
    return rng.choice(kinds)


def observe(rng: Generator, rarity: Array, empty: int) -> Array:
    """Counts in which the `empty` rarest cells have none, and others may by chance."""
    chances = rng.dirichlet(np.full(len(rarity), 2.0))
    chances[np.argsort(-rarity)[:empty]] = 0
    return rng.multinomial(round(log_uniform(rng, 25, 1000)), chances / chances.sum())


def outlying(rng: Generator, x: Array) -> Array:
    """Cells with extreme covariates tend to be the empty ones."""
    distances = np.abs(x - np.median(x, axis=1, keepdims=True))
    return (distances / np.median(distances, axis=1, keepdims=True)).max(axis=0) * rng.lognormal(
        size=x.shape[1]
    )


def facts_off_the_data(rng: Generator, x: Array, counts: Array) -> Array:
    """Means of the rows of x, up to the most standard errors away, and mostly towards the empty cells."""
    mean = x @ counts / counts.sum()
    covariance = np.atleast_2d(np.cov(x, fweights=counts)) / counts.sum()
    pull = (x - mean[:, None]) @ (rng.exponential(size=len(counts)) ** 2 * (counts == 0))
    if rng.random() < 0.3 or not pull.any():
        pull = covariance @ (rng.normal(size=len(x)) / np.sqrt(np.diag(covariance) + 1e-300))
    errors = np.sqrt(pull @ np.linalg.pinv(covariance) @ pull)
    if not errors > 0:
        raise Unresolved
    return mean + rng.uniform(0, MOST_STANDARD_ERRORS) * pull / errors


def means_of_groups(rng: Generator, groups: int, share_of_equalities: float) -> Case:
    """Each group of cells has a known mean, or a bound on it."""
    sizes = [round(log_uniform(rng, 4, 60 / groups)) for _ in range(groups)]
    prior, are_equal = random_prior(rng, sum(sizes)), rng.random(groups) < share_of_equalities
    alphas, rows, truths = [], [], []
    for n, is_equality in zip(sizes, are_equal, strict=True):
        x = covariate(rng, n)[None]
        counts = observe(rng, outlying(rng, x), rng.integers(1, n // 2 + 1))
        row = x[0] - facts_off_the_data(rng, x, counts)
        row *= np.sign(row @ counts) * rng.choice(
            [1, -1], p=[0.85, 0.15]
        )  # The data mostly break row @ p <= 0.
        if not row.min() < 0 < row.max():
            raise Unresolved
        alphas.append(counts + prior)
        rows.append(row)
        tailed = {row.argmin(), row.argmax(), rng.choice(np.flatnonzero(counts == 0)), rng.integers(n)}
        truths.append(by_fourier(alphas[-1], row, is_equality, sorted(tailed)))
    a = linalg.block_diag(*rows)
    ub, eq = ((a[chosen], np.zeros(chosen.sum())) for chosen in (~are_equal, are_equal))
    return Case(make_problem(np.concatenate(alphas), ub, eq), side_by_side(truths))


def by_quadrature(problem: Problem, rising: Sequence[int] = ()) -> Marginals:
    n, slacks = len(problem.alpha), len(problem.b_ub)
    rows = np.vstack([np.ones(n), problem.a_eq, problem.a_ub])
    # A slack that an empty cell can blow up would make a thin ridge with it. A large column makes it follow.
    is_wild = np.ptp(problem.a_ub, axis=1) > 10 * np.ptp(problem.a_ub[:, problem.alpha >= 1], axis=1)
    columns = np.eye(len(rows))[:, len(rows) - slacks :] * np.where(is_wild, 1000, 1)
    rows, rhs = np.c_[rows, columns], np.r_[1, problem.b_eq, problem.b_ub]
    if not optimize.linprog(np.zeros(n + slacks), A_eq=rows, b_eq=rhs, bounds=(1e-5, None)).success:
        raise Unresolved
    truth = by_adaptive_quadrature(np.r_[problem.alpha, np.ones(slacks)], rows, rhs, rising)
    return Marginals(truth.mean[:n], truth.square[:n], [tail for tail in truth.tails if tail[0] < n])


def several_means(rng: Generator, share_of_equalities: float) -> Case:
    """Two or three covariates on the same cells. Cells with equal covariates merge for the quadrature."""
    facts, empty = rng.integers(2, 4), rng.integers(2, 6)
    are_equal = rng.random(facts) < share_of_equalities
    classes = empty + facts + 1 + (empty < 4)
    x = np.array([covariate(rng, classes) for _ in range(facts)])
    counts = observe(rng, outlying(rng, x), empty)
    known = facts_off_the_data(rng, x, counts)
    signs = np.sign(x @ counts / counts.sum() - known)[:, None]
    members = np.repeat(np.eye(classes), np.where(counts > 0, rng.integers(1, 5, classes), 1), axis=1)
    cells = sum(rng.multinomial(count, row / row.sum()) for count, row in zip(counts, members, strict=True))
    alpha = cells + random_prior(rng, len(cells))
    ub, eq = (((signs * x)[chosen], (signs[:, 0] * known)[chosen]) for chosen in (~are_equal, are_equal))
    merged = make_problem(members @ alpha, ub, eq)
    problem = replace(merged, alpha=alpha, a_ub=merged.a_ub @ members, a_eq=merged.a_eq @ members)
    return Case(problem, by_quadrature(merged), members)


def ordering(rng: Generator) -> Case:
    """Rising counts, in which some cells may be empty out of turn, or lie far above the next."""
    n = round(log_uniform(rng, 3, 24))
    chances = np.exp(rng.uniform(0, 8) * np.arange(n) / n) * (np.arange(n) >= rng.integers(n // 2 + 1))
    counts = rng.multinomial(round(log_uniform(rng, 15, 500)), chances / chances.sum()).astype(float)
    j = rng.integers(n - 1)
    counts[j] += round(rng.uniform(0, MOST_STANDARD_ERRORS) * np.sqrt(counts[j] + counts[j + 1]))
    counts[rng.integers(n - 1)] = 0
    alpha = counts + random_prior(rng, n)
    return Case(make_problem(alpha, ub=(-np.diff(np.eye(n), axis=0), np.zeros(n - 1))), increasing(alpha))


def ordered_tail(rng: Generator) -> Case:
    """A known mean, and chances that fall through the last observed cell and the empty ones beyond it."""
    empty = rng.integers(2, 4)
    n = empty + 3  # With more observed cells, the quadrature can miss a rare mode.
    x = np.sort(rng.lognormal(0, rng.uniform(0.7, 2), n))[None]
    counts = observe(rng, x[0], empty)
    problem = make_problem(counts + random_prior(rng, n), eq=(x, facts_off_the_data(rng, x, counts)))
    rising = n - 1 - np.arange(empty + 1)
    ordered = replace(problem, a_ub=-np.diff(np.eye(n)[rising], axis=0), b_ub=np.zeros(empty))
    return Case(ordered, by_quadrature(problem, rising))


def caps(rng: Generator) -> Case:
    """One cap on every cell, below the largest share that was seen. It may force empty cells to fill."""
    n = round(log_uniform(rng, 4, 16))
    counts = observe(rng, rng.random(n), rng.integers(1, n // 2 + 1))
    most = counts.max() / counts.sum()
    cap = round(most - rng.uniform(0, MOST_STANDARD_ERRORS) * np.sqrt(most * (1 - most) / counts.sum()), 3)
    if cap * n < 1.02 or abs(1 / cap - round(1 / cap)) < 0.02:
        raise Unresolved
    alpha = counts + random_prior(rng, n)
    truth = given_their_sum(alpha, np.ones(n), np.full(n, cap), 1)
    return Case(replace(make_problem(alpha), bounds=(0, cap)), truth)


def table(rng: Generator, height: int, width: int) -> Case:
    """Both margins known, to three places."""
    n = height * width
    counts = observe(rng, rng.random(n), rng.integers(1, min(n // 2, 4 if height > 2 else n) + 1))
    rows = np.vstack([np.repeat(np.eye(height), width, axis=1)[1:], np.tile(np.eye(width), height)[1:]])
    known = np.round(facts_off_the_data(rng, rows, counts), 3)
    sides, columns = (np.r_[1 - part.sum(), part] for part in np.split(known, [height - 1]))
    # A sum of columns that equals a side can give the density infinite mass.
    column_sums = np.array(list(product((0, 1), repeat=width))) @ columns
    if min(*sides, *columns) < 0.01 or np.abs(column_sums[:, None] - sides).min() < 5e-4:
        raise Unresolved
    problem = make_problem(counts + random_prior(rng, n), eq=(rows, known))
    if height > 2:
        return Case(problem, by_quadrature(problem))
    truth = given_their_sum(problem.alpha[:width], problem.alpha[width:], columns, sides[0])
    return Case(problem, truth, np.eye(n)[:width])


FAMILIES: dict[str, Callable[[Generator], Case]] = {
    "one known mean": lambda rng: means_of_groups(rng, 1, 1),
    "one bound on a mean": lambda rng: means_of_groups(rng, 1, 0),
    "means of two or three groups": lambda rng: means_of_groups(rng, rng.integers(2, 4), 0.7),
    "two or three known means": lambda rng: several_means(rng, 1),
    "two or three means, some bounded": lambda rng: several_means(rng, 0.4),
    "ordering, or one with a known mean": lambda rng: (
        ordering(rng) if rng.random() < 0.5 else ordered_tail(rng)
    ),
    "caps": caps,
    "table": lambda rng: table(rng, 3, 3) if rng.random() < 0.4 else table(rng, 2, rng.integers(2, 9)),
}


def observed_case(seed: int) -> tuple[str, Case]:
    """The families take turns."""
    rng, name = np.random.default_rng(seed), list(FAMILIES)[seed % len(FAMILIES)]
    while True:
        try:
            return name, FAMILIES[name](rng)
        except Unresolved:
            continue
