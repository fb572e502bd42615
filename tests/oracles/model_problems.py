"""Random problems with groups, factors and measurement errors, and their answers by quadrature.

The rule is Sobol's points, taken through each Dirichlet's stick-breaking quantiles, which removes its poles.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from marginals import LEVELS, Marginals
from numpy.random import Generator
from observed_problems import Case
from problems import Array
from scipy import stats

FAMILIES = ["groups", "a few factors", "many factors", "errors", "all of them"]
LEAST_EFFECTIVE_POINTS = 10_000  # Their error is far below that of as many random points.


class Model(NamedTuple):
    alpha: Array
    constraints: dict[str, Any]


def quadrature(model: Model) -> tuple[Array, Array]:
    """Points, and weights whose mean is the mass. At most one equality is exact, and holds p[0]."""
    given, n, steps = model.constraints, len(model.alpha), 2**13
    groups, sd = given.get("groups", np.zeros(n)), given.get("sd_eq", np.zeros(len(given.get("b_eq", []))))
    members = [np.flatnonzero(groups == group) for group in dict.fromkeys(groups)]
    laws = {
        j: stats.beta(model.alpha[j], model.alpha[js[k + 1 :]].sum())
        for js in members
        for k, j in enumerate(js[:-1])
    }
    places = (stats.qmc.Sobol(len(laws), seed=0).random_base2(17) * steps).astype(int)
    sticks = {
        j: law.ppf((np.arange(steps) + 0.5) / steps)[k]
        for (j, law), k in zip(laws.items(), places.T, strict=True)
    }

    def points(first: Array | float) -> Array:
        p = np.empty((len(places), n))
        for js in members:
            rest = 1.0
            for j in js:
                p[:, j] = rest * (first if j == 0 else sticks.get(j, 1))
                rest = rest - p[:, j]
        return p

    first, weights = sticks[0], np.ones(len(places))
    for k in np.flatnonzero(sd == 0):  # The row is linear in the first stick, so it fixes that.
        low, high = (points(end) @ given["A_eq"][k] for end in (0.0, 1.0))
        first = (given["b_eq"][k] - low) / (high - low)
        weights = laws[0].pdf(first) / np.abs(high - low)
    p = points(first)
    for k in np.flatnonzero(sd):
        weights *= stats.norm.pdf(p @ given["A_eq"][k], given["b_eq"][k], sd[k])
    if "A_ub" in given:
        weights *= (p @ given["A_ub"].T <= given["b_ub"]).all(axis=1)
    if "factors" in given:
        values = p @ given["factors"][0].T
        weights *= (values > 0).all(axis=1) * np.exp(np.log(np.abs(values) + 1e-300) @ given["factors"][1])
    return p, weights


def random_factors(rng: Generator, truth: Array, are_many: bool) -> tuple[Array, Array]:
    """Many are a mixture's likelihoods. A few may be sparse, repeated, negative in places, or poles."""
    count, n = rng.integers(35, 90) if are_many else rng.integers(1, 6), len(truth)
    matrix = rng.gamma(rng.choice([0.5, 3]), size=(count, n)) * (
        rng.random((count, n)) < rng.choice([0.6, 1])
    )
    matrix[np.arange(count), rng.integers(n, size=count)] += 0.2
    if rng.random() < 0.4:
        matrix[:3] -= rng.uniform(0, 0.9) * (matrix[:3] @ truth)[:, None] / truth.sum()
    powers = rng.choice([0.2, 0.5, 1], count) if are_many else rng.choice([-0.3, 0, 0.5, 1, 4, 15], count)
    if rng.random() < 0.3:
        matrix[-1], powers[-1] = 2 * matrix[0], abs(powers[-1])
    return matrix * 10.0 ** rng.uniform(-0.3, 0.3, (count, 1)), powers


def random_model(rng: Generator, family: str) -> Model:
    def has(*families: str) -> bool:
        return family in (*families, "all of them")

    sizes = rng.integers(2, 4, rng.integers(2, 5)) if has("groups") else rng.integers(3, 7, 1)
    groups, n = np.repeat(np.arange(len(sizes)), sizes), sizes.sum()
    groups[1:] = rng.permutation(groups[1:])
    alpha = rng.choice([0.1, 0.5, 1, 1]) + rng.poisson(rng.choice([0.5, 3]), n)
    alpha[0] += 1
    gammas = rng.gamma(alpha + 0.5)
    truth = gammas / np.bincount(groups, gammas)[groups]
    given: dict[str, Any] = {"groups": groups} if len(sizes) > 1 else {}
    if family == "groups" or rng.random() < 0.5:
        chosen = rng.permutation(n)[: rng.integers(2, 5)]
        rows = -np.diff(np.eye(n)[chosen[np.argsort(truth[chosen])]], axis=0)
        row = rng.normal(size=(int(rng.random() < 0.4), n))
        given |= {"A_ub": np.vstack([rows, row]), "b_ub": np.r_[np.zeros(len(rows)), row @ truth + 0.02]}
    sd = np.r_[
        np.zeros(int(rng.random() < 0.3)), 10 ** rng.uniform(-1.6, 0, rng.integers(1, 3) * has("errors"))
    ]
    if len(sd):
        rows = rng.normal(size=(len(sd), n))
        rows[:, 0] += 3 * (sd == 0)
        given |= {"A_eq": rows, "b_eq": rows @ truth + sd * rng.normal(0, 2, len(sd)), "sd_eq": sd}
    if has("a few factors", "many factors"):
        are_many = family == "many factors" or (family == "all of them" and rng.random() < 0.4)
        given["factors"] = random_factors(rng, truth, are_many)
    return Model(alpha, given)


def weighted_marginals(p: Array, weights: Array) -> Marginals:
    truth = Marginals(weights @ p / weights.sum(), weights @ p**2 / weights.sum())
    for j in range(3):
        order = np.argsort(p[:, j])
        below = np.cumsum(weights[order]) / weights.sum()
        for threshold in p[order[np.searchsorted(below, LEVELS)], j]:
            # Beside a pole, mass piles up within rounding of a range's end, where no threshold is resolved.
            least, most = (
                weights[p[:, j] <= threshold + margin].sum() / weights.sum() for margin in (-1e-10, 1e-10)
            )
            if most - least < 1e-3:
                truth.tails.append((j, threshold, most))

    return truth


def model_case(seed: int) -> tuple[str, Case]:
    """A problem that the rule does not resolve is drawn again."""
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    while True:
        p, weights = quadrature(model := random_model(rng, family))
        if weights.sum() ** 2 > LEAST_EFFECTIVE_POINTS * (weights @ weights):
            return family, Case(model, weighted_marginals(p[weights > 0], weights[weights > 0]))
