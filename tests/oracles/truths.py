"""Answers that owe nothing to the sampler, and the comparison with them."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from numpy.random import Generator
from problems import Array, Problem
from scipy import special


def log_dirichlet(rng: Generator, alpha: Array, count: int) -> Array:
    """The logs of Dirichlet draws, which do not underflow."""
    shape = (count, len(alpha))
    logs = np.log(rng.standard_gamma(alpha + 1, shape)) - rng.standard_exponential(shape) / alpha
    return logs - special.logsumexp(logs, axis=1, keepdims=True)


def satisfies(logs: Array, a_ub: Array, b_ub: Array) -> Array:
    """Tests a_ub p <= b_ub in logs, so that two tiny entries still compare."""
    inside = np.ones(len(logs), dtype=bool)
    for row, bound in zip(a_ub, b_ub, strict=True):
        used = np.flatnonzero(row)
        terms = logs[:, used]
        top = terms.max(axis=1, keepdims=True) if bound == 0 else 0
        inside &= np.exp(terms - top) @ row[used] <= bound
    return inside


def by_rejection(rng: Generator, problem: Problem, proposals: int) -> Array:
    """For a problem that has inequalities alone."""
    assert len(problem.b_eq) == 0
    logs = log_dirichlet(rng, problem.alpha, proposals)
    return np.exp(logs[satisfies(logs, problem.a_ub, problem.b_ub)])


def at_vertices(rng: Generator, problem: Problem, count: int) -> Array:
    """The limit of tiny alphas, under equalities in general position: a vertex, with a known weight."""
    rows = np.vstack([np.ones(len(problem.alpha)), problem.a_eq])
    points, weights = [], []
    for basis in map(list, combinations(range(rows.shape[1]), len(rows))):
        values = np.linalg.solve(rows[:, basis], [1, *problem.b_eq])
        if values.min() > 0:
            points.append(np.bincount(basis, values, rows.shape[1]))
            weights.append(np.prod(problem.alpha[basis] / values) / abs(np.linalg.det(rows[:, basis])))
    return rng.choice(points, count, p=np.divide(weights, sum(weights)))


def worst_z(draws: Array, truth: Array) -> float:
    """The largest gap, in standard errors, between chains (chains, draws, n) and independent true draws.

    It compares each coordinate's chance of passing five thresholds, which suits any alpha.
    The chains are credited with one effective draw for every two.
    """
    draws, pilot, truth = draws.reshape(-1, draws.shape[-1]), truth[:200], truth[200:]
    worst = 0.0
    for threshold in np.quantile(pilot, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0):
        threshold = threshold * (1 - 1e-9) + 1e-250  # Off the values at which tiny alphas pile up.
        threshold -= 1e-6 * (np.abs(pilot - threshold) < 1e-8 * threshold).any(axis=0) * threshold
        ours, true = (draws > threshold).mean(axis=0), (truth > threshold).mean(axis=0)
        scale = 2 / len(draws) + 1 / len(truth)
        pooled = (ours * len(draws) / 2 + true * len(truth)) / (len(draws) / 2 + len(truth))
        worst = max(worst, np.max(np.abs(ours - true) / np.sqrt(scale * (pooled * (1 - pooled) + 4 * scale))))
    return float(worst)


def leaning_on_chords(problem: Problem, draws: Array, directions: Array) -> float:
    """In standard errors: how far a concave sum exceeds its mean on the chord through each draw.

    The means are by quadrature. Alphas that are too large give a positive gap, and too small a negative.
    """
    points, n = draws.reshape(-1, draws.shape[-1]), len(problem.alpha)
    lower, upper = np.broadcast_to((0, np.inf) if problem.bounds is None else problem.bounds, (n, 2)).T
    nodes, masses = np.polynomial.legendre.leggauss(24)
    angles = (nodes + 1) * np.pi / 4  # The square of a sine cancels poles at the ends.
    places, masses = np.sin(angles) ** 2, masses * np.sin(2 * angles)
    slacks, gaps = problem.b_ub - points @ problem.a_ub.T, np.zeros(len(points))
    scale = problem.alpha**0.5 / points.mean(axis=0) ** 0.5
    for direction in directions:
        moved = np.flatnonzero(direction)
        x, slope = points[:, moved], direction[moved]
        speeds = np.c_[-slope / (x - lower[moved]), slope / (upper[moved] - x)]
        speeds = np.c_[speeds, problem.a_ub @ direction / slacks]
        low, high = 1 / speeds.min(axis=1, keepdims=True), 1 / speeds.max(axis=1, keepdims=True)
        chords = x[:, None] + (low + (high - low) * places)[..., None] * slope
        weights = masses * special.softmax(np.log(chords) @ (problem.alpha[moved] - 1), axis=1)
        gaps += np.sqrt(x) @ scale[moved] - np.average(np.sqrt(chords) @ scale[moved], 1, weights)
    batches = gaps.reshape(40, -1).mean(axis=1)
    return float(batches.mean() / batches.std(ddof=1) * np.sqrt(len(batches)))
