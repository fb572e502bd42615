"""Large and awkward sets of constraints, as the arguments of `pk.Polytope` and `pk.Polytope.in_space`."""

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


def network(size: int, loose: float = 1000, seed: int = 0) -> tuple[Arguments, int, list[int]]:
    """A made-up metabolism, with its dimension and its blocked reactions.

    One food feeds a tree of `size` metabolites. Each shortcut across the tree adds a dimension, as does
    growth, which needs traces so small that their fluxes have widths of 1e-7. Blind alleys are blocked: some
    by the equalities, and some only by the bounds. Two rows for a cofactor, and sums of rows, are dependent.
    """
    rng = np.random.default_rng(seed)
    columns: list[dict[Any, float]] = []
    bounds: list[tuple[float, float]] = []

    def react(source: Any, product: Any, reversible: bool) -> int:
        energy = int(rng.choice([0, 0, 0, 1, 2]))
        columns.append({source: -1, product: 1, "atp": -energy, "adp": energy})
        bounds.append((-loose * reversible, loose))
        return len(columns) - 1

    growth: dict[Any, float] = {"atp": -54.124831, "adp": 54.124831, 0: -20}
    for k in range(1, size):
        parent = int(rng.integers(k))
        react(parent, k, True)
        growth[k] = -round(10 ** rng.uniform(-4, -2), 6)
        if parent > 0:  # Only the leaves are needed.
            growth.pop(parent, None)
    shortcuts, blocked = size // 2, []
    for _ in range(shortcuts):
        source, product = rng.choice(size, 2, replace=False).tolist()
        react(source, product, False)
    for k in range(size // 10):
        steps = [int(rng.integers(size)), *((k, step) for step in range(3))]
        for step in range(3):
            react(steps[step], steps[step + 1], step != 1)
        growth[steps[-1]] = -(2e-6 if k == 0 else round(10 ** rng.uniform(-5.5, -1), 6))
        blocked.append(react(int(rng.integers(size)), (k, "alley"), True))
        blocked += [react(int(rng.integers(size)), (k, "trap"), False) for _ in range(2)]
    columns += [growth, {0: 1}, {"atp": 1, "adp": -1}]
    bounds += [(0, loose), (0, 1), (-loose, loose)]

    rows: dict[Any, int] = {}
    cells = [
        (value, rows.setdefault(name, len(rows)), j)
        for j, column in enumerate(columns)
        for name, value in column.items()
    ]
    values, *positions = zip(*cells, strict=True)
    S = sparse.csr_array((values, positions))
    sums = sparse.eye_array(size // 2, len(rows)) + 2 * sparse.eye_array(size // 2, len(rows), k=7)
    S = sparse.csr_array(sparse.vstack([S, sums @ S]))
    S.data = S.data.round(6)
    S.eliminate_zeros()
    return (
        {"A_eq": S, "b_eq": np.zeros(S.shape[0]), "bounds": np.array(bounds, dtype=float)},
        shortcuts + 1,
        blocked,
    )


def ball(n: int, count: int) -> Arguments:
    """Planes that touch a ball far from the origin."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, n))
    sides = np.linalg.norm(rows, axis=1) + rows @ rng.normal(0, 50, n)
    return {"A_ub": rows, "b_ub": sides, "bounds": (None, None)}


def birkhoff(side: int) -> Arguments:
    eye, ones = sparse.eye_array(side), np.ones((1, side))
    return {
        "A_eq": sparse.vstack([sparse.kron(eye, ones), sparse.kron(ones, eye)]),
        "b_eq": np.ones(2 * side),
    }


def whole_rows(n: int, count: int) -> Arguments:
    rows = np.random.default_rng(0).integers(-9, 10, (count, n))
    return {"A_eq": rows, "b_eq": rows.sum(axis=1), "bounds": (-1, 3)}


IN_SPACE: dict[str, Callable[[], Arguments]] = {
    "in space: a network of 2,100 reactions": lambda: network(1000)[0],
    "in space: 100,000 facets in 20 variables": partial(ball, 20, 100_000),
    "in space: 2,000 facets in 200 variables": partial(ball, 200, 2000),
    "in space: 100 dense equalities in 1,000 variables": partial(whole_rows, 1000, 100),
    "in space: Birkhoff's polytope, side 100": partial(birkhoff, 100),
}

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
    "100,000 facets in 20 variables": partial(facets, 20, 100_000),
}
