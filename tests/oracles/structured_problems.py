"""Problems with bounds on every weight, small strata, the margins of a table, or independent groups.

Each is built around a draw from its Dirichlet, which is therefore a draw from its posterior too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from problems import Array, Problem, make_problem
from scipy import linalg


def exact_draw(rng: Generator, alpha: Array) -> Array:
    """On a grid, so that sums of its entries have no rounding."""
    point = np.ceil(rng.dirichlet(alpha) * 2**44) / 2**44
    point[point.argmax()] += 1 - point.sum()
    return point


def mixed_alpha(rng: Generator, n: int) -> Array:
    if rng.random() < 0.4:
        return np.full(n, rng.choice([0.5, 1, 2, 5]))
    return np.exp(rng.uniform(np.log(0.5), np.log(rng.choice([2, 20])), n))


def with_means(rng: Generator, alpha: Array, point: Array, strata: int) -> Problem:
    """The shares of equal strata, known means, and the cell of a fixed grid that one more mean fell in."""
    n = len(alpha)
    shares = np.repeat(np.eye(strata), n // strata, axis=1)[1:]
    ranged, *known = rng.gamma(2, size=(rng.integers(2, 5), n))
    width = rng.uniform(0.3, 5) / np.sqrt(alpha.sum())
    low = width * np.floor(ranged @ point / width)
    rows = np.vstack([shares, known])
    return make_problem(alpha, ([ranged, -ranged], [low + width, -low]), (rows, rows @ point))


def bounded_weights(rng: Generator, n: int = 120) -> tuple[Problem, Array]:
    """Each weight is known to lie in one cell of its own fixed grid."""
    alpha = mixed_alpha(rng, n)
    point = exact_draw(rng, alpha)
    cuts = np.outer(alpha / alpha.sum() * rng.lognormal(0, 0.3, n), [0, rng.uniform(0.1, 0.6), 2, np.inf])
    cell = (cuts < point[:, None]).sum(axis=1)
    bounds = np.take_along_axis(cuts, np.c_[cell - 1, cell], axis=1)
    return replace(with_means(rng, alpha, point, rng.integers(1, 4)), bounds=bounds), point


def small_strata(rng: Generator, strata: int = 40) -> tuple[Problem, Array]:
    alpha = mixed_alpha(rng, strata * rng.integers(2, 6))
    point = exact_draw(rng, alpha)
    return with_means(rng, alpha, point, strata), point


def three_way_table(rng: Generator, side: int = 6) -> tuple[Problem, Array]:
    alpha = 0.5 + mixed_alpha(rng, side**3) * (rng.random(side**3) < 0.7)
    point = exact_draw(rng, alpha)
    i, j, k = np.indices((side,) * 3).reshape(3, -1)
    rows = np.vstack([np.eye(side**2)[:, a * side + b] for a, b in ((i, j), (i, k), (j, k))])
    return make_problem(alpha, eq=(rows, rows @ point)), point


def separate_groups(rng: Generator, groups: int = 3, size: int = 24) -> tuple[Problem, Array]:
    """Groups with known shares. They take turns to have known means, to be ordered, and to be free."""
    alpha = mixed_alpha(rng, groups * size)
    point = exact_draw(rng, alpha)
    none = np.empty((0, size))
    means = [rng.gamma(2, size=(2, size)) if g % 3 == 0 else none for g in range(groups)]
    orders = [
        -np.diff(np.eye(size)[np.argsort(part)], axis=0) if g % 3 == 1 else none
        for g, part in enumerate(np.split(point, groups))
    ]
    rows = np.vstack([np.repeat(np.eye(groups), size, axis=1)[1:], linalg.block_diag(*means)])
    steps = linalg.block_diag(*orders)
    return make_problem(alpha, (steps, np.zeros(len(steps))), (rows, rows @ point)), point


STRUCTURED: list[Callable[[Generator], tuple[Problem, Array]]] = [
    bounded_weights,
    small_strata,
    three_way_table,
    separate_groups,
]
