"""Masses by quadrature, Fourier inversion and counting, which owe nothing to the library. All are logs."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import comb, log

import numpy as np
from problems import Array
from scipy import optimize, special


def grid(centre: float, width: float, nodes: int, reach: float = 2000) -> Array:
    """Dense within `width` of the centre, and reaching far enough for the tail of an alpha of 0.05."""
    end = np.arcsinh(reach / width)
    return centre + width * np.sinh(np.linspace(-end, end, nodes))


def pieces(t: Array, logs: Array) -> Array:
    """The integral of exp(logs) between each two nodes, exact where it is an exponential."""
    with np.errstate(invalid="ignore", divide="ignore"):
        fall = np.nan_to_num(np.abs(np.diff(logs)), nan=0, posinf=np.inf)
        return np.maximum(logs[1:], logs[:-1]) + np.log(np.diff(t) * special.exprel(-fall))


def integral(t: Array, logs: Array) -> float:
    return float(special.logsumexp(pieces(t, logs)))


def cumulative(t: Array, logs: Array) -> Array:
    return np.r_[-np.inf, np.logaddexp.accumulate(pieces(t, logs))]


def rising(t: Array, densities: Sequence[Array]) -> float:
    """The chance that independent variables, with these log densities on the grid, rise in order."""
    below = np.zeros_like(t)
    for density in densities:
        below = cumulative(t, density + below)
    return float(below[-1])


def log_gamma_density(t: Array, alpha: float) -> Array:
    """Of the log of a gamma variate."""
    return alpha * t - np.exp(np.minimum(t, 50)) - special.gammaln(alpha)


def logit_beta_density(t: Array, a: float, b: float) -> Array:
    return a * special.log_expit(t) + b * special.log_expit(-t) - special.betaln(a, b)


def ordering(alpha: Array, nodes: int, tied: Sequence[int] = ()) -> float:
    """p[0] <= p[1] <= ..., but with the density of p[i] - p[i + 1] at 0 for each i in `tied`.

    The constraints hold for the gamma variates too, and each density brings a power of their sum.
    """
    t, densities = grid(log(alpha.mean()), 0.3, nodes), []
    for i, a in enumerate(alpha):
        density = log_gamma_density(t, a)
        densities.append(density + densities.pop() - t if i - 1 in tied else density)
    total = alpha.sum()
    return rising(t, densities) + special.gammaln(total) - special.gammaln(total - len(tied))


def binomial_ordering(alpha: Array, nodes: int) -> float:
    """Beta variables rise. `alpha` has a row for each."""
    t = grid(log(alpha[:, 0].sum() / alpha[:, 1].sum()), 0.3, nodes)
    return rising(t, [logit_beta_density(t, a, b) for a, b in alpha])


def last_is_largest(alpha: Array, nodes: int) -> float:
    """Of Beta variables."""
    t = grid(log(alpha[:, 0].sum() / alpha[:, 1].sum()), 0.3, nodes)
    *others, last = (logit_beta_density(t, a, b) for a, b in alpha)
    return integral(t, last + sum(cumulative(t, density) for density in others))


def contrast(alpha: Array, h: Array, nodes: int, *, is_density: bool) -> float:
    """The chance that h @ p >= 0, or its density at 0, by inversion through the saddle point."""

    def logs(s: Array) -> Array:
        rates = 1 - np.multiply.outer(s, h)
        extra = (alpha / rates).sum(axis=-1) if is_density else 1 / s
        return np.log(extra) - np.log(rates) @ alpha

    ends = (1 / h.min() if is_density else 0), 1 / h.max()
    fit = optimize.minimize_scalar(logs, bounds=ends, method="bounded", options={"xatol": 1e-12})
    scale = min(ends[1] - fit.x, fit.x - ends[0]) / np.sqrt(1 + alpha.sum())
    u, step = np.linspace(0, 20 + 30 / alpha.sum(), nodes, retstep=True)
    terms = np.exp(logs(fit.x + 1j * scale * np.sinh(u)) - fit.fun).real * np.cosh(u)
    return float(fit.fun + np.log((terms.sum() - terms[0] / 2) * step * scale / np.pi))


def segment(alpha: Array, groups: Array, a_eq: Array, inside: Array, nodes: int) -> float:
    """The density of `a_eq @ p` at its value at `inside`, where that leaves one dimension."""
    sums = np.equal.outer(np.unique(groups), groups)
    _, singular_values, basis = np.linalg.svd(np.vstack([sums, a_eq]))
    along = basis[-1]
    steps = -inside / along
    ends = steps[steps < 0].max(), steps[steps > 0].min()
    first, last = (np.where(steps == end, 0, inside + end * along) for end in ends)
    t = grid(log(-ends[0] / ends[1]), 0.3, nodes)
    up, down = special.log_expit(t), special.log_expit(-t)
    with np.errstate(divide="ignore"):
        logs = np.logaddexp(np.log(first) + down[:, None], np.log(last) + up[:, None])
    constant = special.gammaln(sums @ alpha).sum() - special.gammaln(alpha).sum()
    constant += log(ends[1] - ends[0]) - np.log(singular_values).sum()
    return integral(t, logs @ (alpha - 1) + up + down) + float(constant)


def flat_box(n: int, low: Fraction, high: Fraction) -> float:
    """Every entry of a flat Dirichlet is between the bounds, by inclusion and exclusion."""
    rests = (max(1 - n * low - k * (high - low), 0) for k in range(n + 1))
    chance = Fraction(sum((-1) ** k * comb(n, k) * rest ** (n - 1) for k, rest in enumerate(rests)))
    return log(chance.numerator) - log(chance.denominator)
