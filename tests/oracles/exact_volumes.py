"""Bodies of known volume under a flat Dirichlet, whose density in d of its d + 1 cells is d!."""

from __future__ import annotations

from fractions import Fraction
from itertools import product
from math import lgamma, log
from typing import Any, NamedTuple

import numpy as np

# The Birkhoff polytopes' volumes in the entries of a minor, times ((n - 1)^2)!, after Beck and Pixton.
BIRKHOFF_VOLUMES = {
    2: 1,
    3: 3,
    4: 352,
    5: 4718075,
    6: 14666561365176,
    7: 17832560768358341943028,
    8: 12816077964079346687829905128694016,
    9: 7658969897501574748537755050756794492337074203099,
    10: 5091038988117504946842559205930853037841762820367901333706255223000,
}


class Body(NamedTuple):
    cells: int
    constraints: dict[str, Any]
    log_mass: float


def cube(d: int) -> Body:
    side = Fraction(1, d + 1)
    return Body(d + 1, {"bounds": [(0, side)] * d + [(0, 1)]}, lgamma(d + 1) + d * log(side))


def image(rows: Any, ends: Any, log_volume: float, seed: int) -> Body:
    """{y: rows @ y <= ends}, within the unit ball, turned, stretched and moved into the simplex."""
    d, rng = rows.shape[1], np.random.default_rng(seed)
    turn, radii = np.linalg.qr(rng.normal(size=(d, d))).Q, 10 ** rng.uniform(-2, 0, d) / (d + 1) ** 1.5
    rows = rows / radii @ turn
    constraints = {"A_ub": np.c_[rows, np.zeros(len(rows))], "b_ub": ends + rows.sum(axis=1) / (d + 1)}
    return Body(d + 1, constraints, lgamma(d + 1) + log_volume + np.log(radii).sum())


def turned_cube(d: int, seed: int = 0) -> Body:
    return image(np.r_[np.eye(d), -np.eye(d)], d**-0.5, d * log(2 * d**-0.5), seed)


def turned_simplex(d: int, seed: int = 0) -> Body:
    return image(np.r_[-np.eye(d), np.ones((1, d))], np.r_[np.zeros(d), 1], -lgamma(d + 1), seed)


def cross_polytope(d: int, seed: int = 0) -> Body:
    return image(np.array(list(product([-1, 1], repeat=d))), 1, d * log(2) - lgamma(d + 1), seed)


def birkhoff(n: int) -> Body:
    """Each row of the matrix is a group."""
    constraints = {"groups": np.arange(n * n) // n, "A_eq": np.tile(np.eye(n), n), "b_eq": np.ones(n)}
    return Body(n * n, constraints, n * lgamma(n) + log(BIRKHOFF_VOLUMES[n]) - lgamma((n - 1) ** 2 + 1))
