"""Large and awkward sets of constraints, as the arguments of `pk.Polytope`."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import problems
from scipy import sparse

Arguments = dict[str, Any]


def from_suite(make: Callable[[], problems.Problem]) -> Arguments:
    problem = make()
    given = {key: value for key, value in problem.constraints.items() if value is not None}
    return {"n": len(problem.alpha), **given}


def in_fractions(name: str) -> Arguments:
    arguments = from_suite(problems.SUITE[name])
    to_fraction = np.frompyfunc(lambda x: Fraction(str(x)), 1, 1)
    return {key: value if key == "n" else to_fraction(value) for key, value in arguments.items()}


def groups(labels: np.ndarray) -> Any:
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def survey(n: int, strata: int, means: int, shift: float = 0.0) -> Arguments:
    """Every stratum's share, and means that lie `shift` standard deviations from the sample's."""
    rng = np.random.default_rng(0)
    x = rng.gamma(2.0, 10.0, (means, n))
    known = x.mean(axis=1) + x.std(axis=1) * (shift + rng.normal(size=means) / np.sqrt(n))
    rows = sparse.vstack([groups(np.arange(n) % strata), x], format="csr")
    return {"n": n, "A_eq": rows, "b_eq": np.r_[rng.dirichlet(np.full(strata, 50)), known]}


def bounded(n: int, shift: float) -> Arguments:
    return survey(n, 4, 10, shift) | {"bounds": np.tile([0.3 / n, 2.5 / n], (n, 1))}


def shape(n: int, order: int) -> Arguments:
    """Decreasing (order 1) or convex (order 2), with a known mean."""
    stencil = [-1, 1] if order == 1 else [-1, 2, -1]
    rows = sparse.diags_array(stencil, offsets=range(order + 1), shape=(n - order, n), dtype=float)
    return {"n": n, "A_ub": rows, "b_ub": np.zeros(n - order), "A_eq": [np.arange(n)], "b_eq": [0.3 * n]}


def cycle(n: int) -> Arguments:
    """p[0] <= p[1] <= ... <= p[0]: every row is implied."""
    rows = groups(np.arange(n)) - groups(np.roll(np.arange(n), 1))
    return {"n": n, "A_ub": rows, "b_ub": np.zeros(n)}


def mode(n: int) -> Arguments:
    """No entry exceeds the first."""
    return {
        "n": n,
        "A_ub": sparse.hstack([-np.ones((n - 1, 1)), sparse.eye_array(n - 1)]),
        "b_ub": np.zeros(n - 1),
    }


def three_way(side: int) -> Arguments:
    i, j, k = np.indices((side,) * 3).reshape(3, -1)
    rows = sparse.vstack([groups(a * side + b) for a, b in ((i, j), (i, k), (j, k))])
    return {
        "n": side**3,
        "A_eq": rows,
        "b_eq": rows @ np.random.default_rng(0).dirichlet(np.full(side**3, 0.3)),
    }


def collinear(n: int, angle: float) -> Arguments:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, n))
    x[3:] = x[0] + x[1] + angle * x[3:]
    return {"n": n, "A_eq": x, "b_eq": x @ rng.dirichlet(np.ones(n))}


def tail(n: int, depth: float) -> Arguments:
    """Ten means that leave all but `depth` of the mass to the most extreme unit."""
    x = np.random.default_rng(0).lognormal(size=(10, n))
    corner = x[:, np.argmax(x.sum(axis=0))]
    return {"n": n, "A_eq": x, "b_eq": corner + depth * (x.mean(axis=1) - corner)}


def facets(n: int, count: int) -> Arguments:
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, n))
    return {"n": n, "A_ub": rows, "b_ub": rows @ rng.dirichlet(np.ones(n)) + 0.1 / np.sqrt(n)}


CASES: dict[str, Callable[[], Arguments]] = {
    **{name: partial(from_suite, make) for name, make in problems.SUITE.items()},
    "implied-1000, Fractions": partial(in_fractions, "implied-1000"),
    "median-1000, Fractions": partial(in_fractions, "median-1000"),
    "100,000 units, 50 strata, 10 means": partial(survey, 100_000, 50, 10),
    "100,000 units, 1,000 strata, 10 means": partial(survey, 100_000, 1000, 10),
    "1,000,000 units, 15 rows": partial(survey, 1_000_000, 4, 11),
    "10,000 units, 200 means": partial(survey, 10_000, 4, 200),
    "100,000 units, 10 means 1 sd off": partial(survey, 100_000, 50, 10, 1.0),
    "100,000 units, 10 means out of reach": partial(survey, 100_000, 50, 10, 4.0),
    "100,000 bounds": partial(bounded, 100_000, 0.0),
    "100,000 bounds, off-centre": partial(bounded, 100_000, 0.2),
    "100,000 bounds, out of reach": partial(bounded, 100_000, 0.5),
    "100,000 bounds, all tight": lambda: {"n": 100_000, "bounds": (0, "1/100000")},
    "ordering of 1,000": partial(shape, 1000, 1),
    "convex shape of 1,000": partial(shape, 1000, 2),
    "cycle of 1,000": partial(cycle, 1000),
    "mode among 10,000": partial(mode, 10_000),
    "three-way table, side 10": partial(three_way, 10),
    "three-way table, side 20": partial(three_way, 20),
    "10,000 units, collinear to 1e-8": partial(collinear, 10_000, 1e-8),
    "10,000 units, tail of 1e-6": partial(tail, 10_000, 1e-6),
    "5,000 facets in 50 variables": partial(facets, 50, 5000),
}
