"""Problems at the edges of what users bring. Every family takes a size and a seed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from problems import Problem, calibration, dense_facets, make_problem, monotone, small_alpha
from scipy import sparse


def wide_alphas(n: int, seed: int = 0) -> Problem:
    """Alphas from 1e-3 to 1e5 under three known means."""
    rng = np.random.default_rng(seed)
    alpha, x = rng.permutation(np.geomspace(1e-3, 1e5, n)), rng.normal(size=(3, n))
    return make_problem(alpha, eq=(x, x @ rng.dirichlet(alpha)))


def many_strata(strata: int, each: int, seed: int = 0) -> Problem:
    """Small strata with known shares, and three known means."""
    rng, n = np.random.default_rng(seed), strata * each
    x = rng.gamma(2.0, 10.0, (3, n))
    rows = sparse.vstack([sparse.csr_array((np.ones(n), (np.arange(n) % strata, np.arange(n)))), x])
    known = [*np.full(strata, 1 / strata), *(x.mean(axis=1) + x.std(axis=1) / np.sqrt(n))]
    return replace(make_problem(np.full(n, 1 - 1 / each)), a_eq=rows.tocsr(), b_eq=np.array(known))


def bounded_weights(n: int, alpha: float = 1, seed: int = 0) -> Problem:
    """A survey whose weights must each stay within 0.3 and 3 times the average."""
    return replace(calibration(n, 10, seed), alpha=np.full(n, alpha), bounds=(0.3 / n, 3 / n))


def convex(n: int, seed: int = 0) -> Problem:
    """Counts from a decreasing distribution, with second differences that are not negative."""
    return replace(monotone(n, seed), a_ub=-np.diff(np.eye(n), 2, axis=0), b_ub=np.zeros(n - 2))


def unimodal(n: int, seed: int = 0) -> Problem:
    """Counts from a bell, which must rise to its known mode and then fall."""
    truth = np.exp(-8 * np.linspace(-0.6, 1, n) ** 2)
    rows = np.diff(np.eye(n), axis=0) * np.where(np.arange(n - 1) < truth.argmax(), -1, 1)[:, None]
    counts = np.random.default_rng(seed).multinomial(5 * n, truth / truth.sum())
    return make_problem(counts + 1.0, ub=(rows, np.zeros(n - 1)))


def known_quantiles(n: int, seed: int = 0) -> Problem:
    """The deciles of two correlated variables."""
    rng = np.random.default_rng(seed)
    x = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], n).T
    levels, cuts = np.arange(1, 10) / 10, [-1.28, -0.84, -0.52, -0.25, 0, 0.25, 0.52, 0.84, 1.28]
    return make_problem(np.ones(n), eq=([column <= cut for column in x for cut in cuts], [*levels, *levels]))


def collinear(n: int, seed: int = 0) -> Problem:
    """Five known means of covariates that agree to seven digits."""
    rng = np.random.default_rng(seed)
    x = rng.gamma(2.0, 10.0, n) + 1e-6 * rng.normal(size=(5, n))
    return make_problem(np.ones(n), eq=(x, x @ rng.dirichlet(np.ones(n))))


def far_tail(n: int, seed: int = 0) -> Problem:
    """Three known means, each 25 standard errors from the sample's."""
    x = np.random.default_rng(seed).gamma(2.0, 10.0, (3, n))
    return make_problem(
        np.ones(n), eq=(x, x.mean(axis=1) + np.array([25, -25, 25]) * x.std(axis=1) / np.sqrt(n))
    )


def with_alpha(problem: Problem, alpha: float) -> Problem:
    return replace(problem, alpha=np.full(len(problem.alpha), alpha))


HARD: dict[str, Callable[[int], Problem]] = {
    "wide-alphas-200": lambda seed: wide_alphas(200, seed),
    "strata-1000x20": lambda seed: many_strata(1000, 20, seed),
    "bounded-100000": lambda seed: bounded_weights(100_000, 1, seed),
    "convex-50": lambda seed: convex(50, seed),
    "unimodal-60": lambda seed: unimodal(60, seed),
    "dense-facets-alpha-0.5": lambda seed: with_alpha(dense_facets(50, 200, seed), 0.5),
    "dense-facets-alpha-1.3": lambda seed: with_alpha(dense_facets(50, 200, seed), 1.3),
    "quantiles-1000": lambda seed: known_quantiles(1000, seed),
    "collinear-1000": lambda seed: collinear(1000, seed),
    "far-tail-1000": lambda seed: far_tail(1000, seed),
    "alpha-0.01-200": lambda seed: with_alpha(small_alpha(200, seed), 0.01),
    "alpha-0.01-1000": lambda seed: with_alpha(small_alpha(1000, seed), 0.01),
}
