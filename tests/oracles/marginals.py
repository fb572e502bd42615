"""Marginal laws of a constrained Dirichlet, by Fourier inversion and quadrature. No Markov chain is involved.

Under constraints that scaling keeps, p is g / sum(g) for independent gammas g, and sum(g) is a gamma variate
that is independent of p. The first two methods work with g.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from problems import Array
from scipy import linalg, optimize, special, stats

LEVELS = (0.01, 0.5, 0.99)


class Unresolved(ArithmeticError):
    """The method's own check of its accuracy failed."""


@dataclass
class Marginals:
    mean: Array
    square: Array
    tails: list[tuple[int, float, float]] = field(default_factory=list)  # Variable, threshold, chance below.
    total_shape: float | None = None  # If set, all this is of g, and sum(g) has this shape.

    def add_tails(self, j: int, upper_edges: Array, masses: Array) -> None:
        """At the edges nearest to the levels."""
        below = np.cumsum(masses)[:-1] / masses.sum()
        for k in {np.abs(below - level).argmin() for level in LEVELS}:
            if upper_edges[k] > 1e-200:  # Well clear of underflow.
                self.tails.append((j, upper_edges[k], np.clip(below[k], 0, 1)))

    def moments(self) -> tuple[Array, Array]:
        """The means and standard deviations of p."""
        shape = self.total_shape
        mean, square = self.mean / (shape or 1), self.square / (shape * (shape + 1) if shape else 1)
        return mean, np.sqrt(
            np.abs(square - mean**2) + 1e-14 * square
        )  # With the rounding of that difference.


def log_power_integrals(alpha: float, low: Array, high: Array) -> Array:
    """Of t ** (alpha - 1), from each `low` to its `high`."""
    with np.errstate(divide="ignore"):
        return alpha * np.log(high) + np.log(-np.expm1(alpha * np.log(low / high)) / alpha)


def edges_up_to(top: float, count: int) -> Array:
    """Even cells, and geometric ones towards the pole at zero."""
    return top * np.r_[0, np.geomspace(1e-5, 4 / count, count // 6)[:-1], np.arange(4, count + 1) / count]


def by_fourier(alpha: Array, row: Array, is_equality: bool, tailed: Array) -> Marginals:
    """Given row @ g == 0, or <= 0. The contour passes through the saddle point. `tailed` get tails."""
    n, c, base = len(alpha), row / np.abs(row).max(), np.ones(len(alpha))
    if not is_equality:  # A slack is a gamma variate of rate 0.
        alpha, c, base = np.r_[alpha, 1], np.r_[c, 1], np.r_[base, 0]
    low, high = (base / c)[c < 0].max(), (base / c)[c > 0].min()
    margin = 1e-14 * (high - low)
    saddle = optimize.brentq(lambda s: alpha @ (c / (base - s * c)), low + margin, high - margin, xtol=1e-300)
    rate = base - saddle * c
    finest = 1 / max(np.abs(c / rate).max(), np.sqrt(alpha @ (c / rate) ** 2))
    widest = max(1, 1 / np.median(np.abs(c[c != 0])))  # An outlier shrinks c.
    t = (np.arange(3000) + 0.5) / 3000 * np.arcsinh(3e3 * widest / finest)
    z = rate - 1j * finest * np.sinh(t)[:, None] * c
    weights = np.exp(-np.log(z / rate) @ alpha) * np.cosh(t)
    kept = np.abs(weights) > 1e-13 * abs(weights.sum().real)
    z, weights = z[kept], weights[kept] / weights.sum().real
    mean, square = alpha * (weights @ (1 / z)).real, alpha * (alpha + 1) * (weights @ z**-2).real
    result = Marginals(mean[:n], square[:n], total_shape=alpha[:n].sum() - is_equality)

    reach = 20 * np.sqrt(c**2 @ (square - mean**2)) + np.abs(c) @ (mean * (alpha < 1))
    for j in tailed:
        a = alpha[j]
        edges = edges_up_to(mean[j] + min((12 * np.sqrt(a) + 25) / rate[j], reach / abs(c[j])), 300)
        log_masses = log_power_integrals(a, edges[:-1], edges[1:])
        centroids = np.exp(log_power_integrals(a + 1, edges[:-1], edges[1:]) - log_masses)
        logs = log_masses[:, None] - special.gammaln(a) + a * np.log(z[:, j]) - centroids[:, None] * z[:, j]
        masses = (np.exp(logs) @ weights).real
        if abs(masses.sum() - 1) < 1e-3 and masses.min() > -1e-6:
            result.add_tails(j, edges[1:], masses)
    return result


def side_by_side(blocks: list[Marginals]) -> Marginals:
    """Of independent blocks of g."""
    firsts = np.cumsum([0, *(len(block.mean) for block in blocks)])
    return Marginals(
        np.concatenate([block.mean for block in blocks]),
        np.concatenate([block.square for block in blocks]),
        [
            (first + j, *rest)
            for first, block in zip(firsts, blocks, strict=False)
            for j, *rest in block.tails
        ],
        sum(block.total_shape for block in blocks),
    )


def from_masses(points: list[Array], upper_edges: list[Array], masses: list[Array]) -> Marginals:
    moments = [np.average([x, x**2], axis=1, weights=w) for x, w in zip(points, masses, strict=True)]
    result = Marginals(*np.transpose(moments))
    for j, (edges, w) in enumerate(zip(upper_edges, masses, strict=True)):
        result.add_tails(j, edges, w)
    return result


def increasing(alpha: Array) -> Marginals:
    """Given g[0] <= g[1] <= ..., by one pass up and one down a grid in log g."""
    deep = -np.geomspace(40 / min(alpha.min(), 1), 12, 3000)[:-1]
    edges = np.r_[deep, np.linspace(-12, np.log(3 * alpha.max() + 60), 12000)]
    t = (edges[1:] + edges[:-1]) / 2
    cells = alpha[:, None] * t - np.exp(t) + np.log(np.diff(edges))

    def below(logs: Array) -> Array:  # Half of a cell lies below a point in it.
        return np.logaddexp(np.r_[-np.inf, np.logaddexp.accumulate(logs)[:-1]], logs - np.log(2))

    up, down = np.zeros((2, *cells.shape))
    for i in range(1, len(alpha)):
        up[i] = below(cells[i - 1] + up[i - 1])
        down[-1 - i] = below((cells[-i] + down[-i])[::-1])[::-1]
    masses = special.softmax(cells + up + down, axis=1)
    result = from_masses([np.exp(t)] * len(alpha), [np.exp(edges[1:])] * len(alpha), list(masses))
    result.total_shape = alpha.sum()
    return result


def given_their_sum(alpha: Array, beta: Array, tops: Array, total: float) -> Marginals:
    """Variables with densities x ** (alpha - 1) * (top - x) ** (beta - 1), by convolution on a lattice.

    The tops and the total are whole thousandths.
    """

    def on_lattice(steps: int) -> Marginals:
        last, laws, points, uppers = round(total * steps), [], [], []
        for a, b, top in zip(alpha, beta, tops, strict=True):
            nodes = np.arange(round(top * steps) + 1)
            low, high = np.clip([nodes - 0.5, nodes + 0.5], 0, nodes[-1])
            logs = log_power_integrals(a, low, high) + log_power_integrals(b, low, high)[::-1]
            laws.append((logs - np.log(high - low))[: last + 1])
            points.append(nodes[: last + 1] / steps)
            uppers.append(high[: last + 1] / steps)

        def tilted(slope: float) -> list[Array]:  # Any tilt is exact, and the right one avoids underflow.
            return [special.softmax(law + slope * x) for law, x in zip(laws, points, strict=True)]

        masses = tilted(
            optimize.brentq(lambda s: sum(map(np.dot, tilted(s), points)) - total, -1e6, 1e6, xtol=1)
        )
        before, after = [np.ones(1)], [np.ones(1)]
        for sums, order in ((before, masses), (after, masses[::-1])):
            for law in order[:-1]:
                sums.append(np.convolve(sums[-1], np.where(law > 1e-100, law, 0))[: last + 1])
                sums[-1][sums[-1] < 1e-200] = 0
        rests = [
            np.r_[np.convolve(a, b), np.zeros(last)][last::-1]
            for a, b in zip(before, after[::-1], strict=True)
        ]
        return from_masses(
            points, uppers, [law * rest[: len(law)] for law, rest in zip(masses, rests, strict=True)]
        )

    coarse, fine = on_lattice(4000), on_lattice(8000)
    mean, sd = fine.moments()
    if (np.abs(coarse.mean - mean) > 0.01 * sd + 1e-12).any():
        raise Unresolved
    return fine


def by_adaptive_quadrature(alpha: Array, rows: Array, rhs: Array, rising: Sequence[int] = ()) -> Marginals:
    """Given rows @ x == rhs, in a few dimensions: Sobol points, under a density fitted to each axis.

    Variables with alphas of 1 or more must span the rows. Those follow, and the others are the axes.
    The variables listed in `rising` must be in that order.
    """
    order = linalg.qr(rows * np.sqrt(alpha) * (alpha >= 1), pivoting=True)[2]
    basic, free = order[: len(rows)], order[len(rows) :]
    if alpha[basic].min() < 1 or np.linalg.cond(rows[:, basic]) > 1e8:
        raise Unresolved
    follow = np.linalg.solve(rows[:, basic], np.c_[rhs, -rows[:, free]])
    tops = [-optimize.linprog(-np.eye(len(alpha))[j], A_eq=rows, b_eq=rhs).fun for j in free]
    edges, powers = [edges_up_to(top, 90) for top in tops], np.minimum(alpha[free], 1)
    first = np.ones((len(free), len(edges[0]) - 1))
    first[powers < 0.3, 0] = 60
    first /= first.sum(axis=1, keepdims=True)

    def integrate(chances: Array, log_count: int) -> tuple[Array, Array, Array]:
        u = stats.qmc.Sobol(len(free), seed=log_count).random_base2(log_count).T
        x, cells, logs = np.empty((len(alpha), u.shape[1])), np.empty(u.shape, int), np.zeros(u.shape[1])
        log_x = np.empty_like(x)
        for k, (j, a, edge, chance) in enumerate(zip(free, powers, edges, chances, strict=True)):
            ends = np.cumsum(chance)
            cell = cells[k] = np.searchsorted(ends[:-1], u[k])
            with np.errstate(divide="ignore"):  # Within a cell, the density is t ** (a - 1).
                fall = np.expm1(a * np.log(edge[:-1] / edge[1:]))
            depth = ((ends[cell] - u[k]) / chance[cell]).clip(0, 1 - 1e-16)
            log_t = np.log(edge[1:])[cell] + np.log1p(depth * fall[cell]) / a
            x[j], log_x[j] = np.exp(np.maximum(log_t, -600)), log_t
            logs += (log_power_integrals(a, edge[:-1], edge[1:]) - np.log(chance))[cell] + (
                alpha[j] - a
            ) * log_t
        x[basic] = follow[:, :1] + follow[:, 1:] @ x[free]
        log_x[basic] = np.log(x[basic].clip(1e-300))
        inside = (x[basic] > 0).all(axis=0) & (np.diff(log_x[list(rising)], axis=0) > 0).all(axis=0)
        if not inside.any():
            raise Unresolved
        x = x[:, inside]
        return (
            x,
            cells[:, inside],
            special.softmax(logs[inside] + (alpha[basic] - 1) @ log_x[basic][:, inside]),
        )

    chances = first
    for log_count, flattening in ((15, 0.2), (14, 0.5), (15, 0.8), (16, 1)):
        _, cells, weights = integrate(chances, log_count)
        found = np.array([np.bincount(cell, weights**flattening, first.shape[1]) for cell in cells]) ** 0.8
        chances = 0.85 * found / found.sum(axis=1, keepdims=True) + 0.15 * first
    x, _, weights = integrate(chances, 19)
    if 1 / (weights @ weights) < 20_000:  # As many independent draws would do no better.
        raise Unresolved
    edges = [edges_up_to(1.001 * values.max(), 600) for values in x]
    result = Marginals(x @ weights, x**2 @ weights)
    for j, edge in enumerate(edges):
        result.add_tails(j, edge[1:], np.histogram(x[j], edge, weights=weights)[0])
    return result
