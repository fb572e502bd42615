"""The benchmark for combiners: draws from M subposteriors, and draws from their product.

Each shard has the prior raised to 1/M, so the full posterior is the product of the subposterior densities
in the coordinates given. Every family takes a seed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from scipy import ndimage, special, stats

Array = NDArray[np.float64]
LogDensity = Callable[[Array], Array]  # (n, d) -> (n,)
T, TRUTH = 4000, 40_000


@dataclass(frozen=True)
class Shards:
    """`spare` is T more draws from the full posterior: its error is the noise floor."""

    draws: Array  # (M, T, d)
    lp: Array  # (M, T), up to a constant per shard
    densities: list[LogDensity]  # -inf outside the support
    truth: Array  # (TRUTH, d)
    spare: Array  # (T, d)


def _shards(rng: Generator, draws: list[Array], densities: list[LogDensity], full: Array) -> Shards:
    lp = np.array([density(x) for density, x in zip(densities, draws, strict=True)])
    return Shards(np.array(draws), lp + rng.normal(0, 100, (len(lp), 1)), densities, full[T:], full[:T])


def positive(logp: LogDensity, columns: slice = slice(None)) -> LogDensity:
    """The same density where `columns` are positive, and -inf elsewhere."""

    def bounded(x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.where((x[:, columns] > 0).all(axis=1), logp(x), -np.inf)

    return bounded


def _conjugate(rng: Generator, parts: list, full: object) -> Shards:
    """From frozen SciPy distributions; independent coordinates have their log densities summed."""
    draws = [part.rvs((T, np.size(part.mean())), rng) for part in parts]
    densities = [lambda x, part=part: part.logpdf(x).sum(axis=1) for part in parts]
    return _shards(rng, draws, densities, full.rvs((T + TRUTH, draws[0].shape[1]), rng))


def _grid(rng: Generator, logp: LogDensity, box: Array, n: int) -> Array:
    """Two dimensions: find the mass on a coarse grid, then draw from a fine one."""
    for side in (60, 250):
        step = (box[1] - box[0]) / side
        cells = box[0] + step * (np.indices((side, side)).reshape(2, -1).T + 0.5)
        level = logp(cells)
        live = cells[level > level.max() - 20]
        box = np.clip([live.min(axis=0) - step, live.max(axis=0) + step], *box)
    return rng.choice(cells, n, p=special.softmax(level)) + step * rng.uniform(-0.5, 0.5, (n, 2))


def _resample(rng: Generator, logp: LogDensity, start: Array, n: int) -> Array:
    """Adaptive importance resampling from a t distribution, then Metropolis steps to part the copies."""
    mean, cov = start, np.eye(len(start))
    for size in [4000] * 14 + [3 * n]:
        proposal = stats.multivariate_t(mean, cov, df=5, seed=rng)
        x = proposal.rvs(size)
        ratio, power = logp(x) - proposal.logpdf(x), 1.0
        while np.sum(special.softmax(power * ratio) ** 2) > 1 / 300:
            power *= 0.7
        weight = special.softmax(power * ratio)
        mean, cov = weight @ x, np.cov(x.T, aweights=weight)
    pick = rng.choice(len(x), n, p=special.softmax(ratio))
    x, ratio = x[pick], ratio[pick]
    for _ in range(12):
        new = proposal.rvs(n)
        new_ratio = logp(new) - proposal.logpdf(new)
        move = -rng.exponential(size=n) < new_ratio - ratio
        x[move], ratio[move] = new[move], new_ratio[move]
    return x


def _numeric(rng: Generator, parts: list[LogDensity], sampler: Callable, where: list) -> Shards:
    draws = [sampler(rng, part, np.array(where, dtype=float), T) for part in parts]
    full = sampler(rng, lambda x: sum(part(x) for part in parts), np.array(where, dtype=float), T + TRUTH)
    return _shards(rng, draws, parts, full)


def gaussian(d: int, seed: int = 0, m: int = 10, rows: int = 4) -> Shards:
    """Linear regression with rows * d rows a shard: correlated, unequal covariances, units 0.01 to 100."""
    rng = default_rng(seed)
    root = np.linalg.cholesky(0.7 ** np.abs(np.subtract.outer(range(d), range(d))))
    x, y = rng.normal(size=(m, rows * d, d)) @ root.T * np.logspace(-2, 2, d), rng.normal(size=(m, rows * d))

    def posterior(x: Array, y: Array, n: int) -> tuple[Array, LogDensity]:
        q, r = np.linalg.qr(x)
        z = rng.normal(size=(n, d))
        return np.linalg.solve(r, (q.T @ y + z).T).T, lambda b: -0.5 * ((b @ r.T - q.T @ y) ** 2).sum(axis=1)

    draws, densities = zip(*(posterior(*shard, T) for shard in zip(x, y, strict=True)), strict=False)
    return _shards(rng, draws, list(densities), posterior(np.vstack(x), y.ravel(), T + TRUTH)[0])


def rare_bernoulli(seed: int = 0, m: int = 100) -> Shards:
    """After Scott et al.: one success in 1000 trials, a flat prior."""
    hits = np.arange(m) == 0
    return _conjugate(
        default_rng(seed), [stats.beta(1 + k, 1 + 1000 / m - k) for k in hits], stats.beta(2, 1000)
    )


def poisson_gamma(seed: int = 0, m: int = 10) -> Shards:
    """Three rates, with 1, 3 and 10 events expected in a shard and Gamma(2, 1) priors."""
    rng = default_rng(seed)
    exposure = rng.uniform(0.5, 1.5, m)
    counts = rng.poisson(np.outer(exposure, [1, 3, 10]))
    parts = [stats.gamma(1 + 1 / m + k, scale=1 / (1 / m + e)) for k, e in zip(counts, exposure, strict=True)]
    return _conjugate(rng, parts, stats.gamma(2 + counts.sum(axis=0), scale=1 / (1 + exposure.sum())))


def dirichlet(seed: int = 0, m: int = 10) -> Shards:
    """Five classes, 40 counts a shard, a flat prior. The covariance is singular."""
    rng = default_rng(seed)
    counts = rng.multinomial(40, [0.5, 0.25, 0.15, 0.07, 0.03], m)
    draws = [rng.dirichlet(1 + k, T) for k in counts]
    densities = [positive(lambda x, k=k: np.log(x) @ k) for k in counts]
    return _shards(rng, draws, densities, rng.dirichlet(1 + counts.sum(axis=0), T + TRUTH))


def _logit(x: Array, n: Array, y: Array, m: int) -> LogDensity:
    return lambda b: b @ (y @ x) - np.logaddexp(0, b @ x.T) @ n - (b**2).sum(axis=1) / (2 * 5**2 * m)


def logistic(seed: int = 0, m: int = 10, drift: float = 0.0) -> Shards:
    """Binary covariates, one of them rare. With drift, shards differ in size, covariates and coefficients."""
    rng = default_rng(seed)
    x = np.column_stack([np.ones(16), np.indices((2,) * 4).reshape(4, -1).T])
    parts = []
    for _ in range(m):
        size = int(1000 * 3 ** rng.uniform(-1, 1)) if drift else 1000
        rate = rng.uniform(0.1, 0.9, 4) if drift else np.array([0.2, 0.3, 0.5, 0.01])
        n = rng.multinomial(size, np.where(x[:, 1:], rate, 1 - rate).prod(axis=1))
        beta = np.array([-3, 1.2, -0.5, 0.8, 3]) + drift * rng.normal(size=5)
        parts.append(_logit(x, n, rng.binomial(n, special.expit(x @ beta)), m))
    return _numeric(rng, parts, _resample, [0] * 5)


def banana(seed: int = 0, m: int = 10) -> Shards:
    """Each shard measures a + b^2 well and b badly."""
    rng = default_rng(seed)

    def part(u: float, v: float) -> LogDensity:
        return lambda x: -0.5 * ((x[:, 0] + x[:, 1] ** 2 - u) / 0.5) ** 2 - 0.5 * (x[:, 1] - v) ** 2

    return _numeric(rng, [part(*rng.normal(0, [0.5, 1])) for _ in range(m)], _grid, [[-50, -7], [6, 7]])


def bimodal(seed: int = 0, m: int = 10) -> Shards:
    """The two means of a 49:51 normal mixture, 30 points a shard: the labels nearly switch."""
    rng = default_rng(seed)

    def part(y: Array) -> LogDensity:
        def kernel(mean: Array) -> Array:
            return -0.5 * (y - mean[:, None]) ** 2

        return lambda x: (
            np.logaddexp(np.log(0.49) + kernel(x[:, 0]), np.log(0.51) + kernel(x[:, 1])).sum(1)
            - (x**2).sum(1) / (8 * m)
        )

    data = rng.choice([-1.0, 1.0], (m, 30)) + rng.normal(size=(m, 30))
    return _numeric(rng, [part(y) for y in data], _grid, [[-6, -6], [6, 6]])


def sticky(shards: Shards, seed: int = 0, stay: float = 0.8) -> Shards:
    """The same target from chains that reject most proposals: T / 9 effective draws at 0.8."""
    moved = default_rng(seed).random(shards.lp.shape) > stay
    index = np.arange(len(moved))[:, None], np.maximum.accumulate(moved * np.arange(T), axis=1)
    return replace(shards, draws=shards.draws[index], lp=shards.lp[index])


def l2_error(draws: Array, truth: Array) -> float:
    """The mean over marginals of |p - q| / |p| in L2. Both estimates share a bandwidth set by the truth."""
    errors = []
    for x, exact in zip(draws.T, np.sort(truth, axis=0).T, strict=True):
        quarter = len(exact) // 4  # the shortest quarter gives the width of one mode, however many there are
        step = np.min(exact[quarter:] - exact[:-quarter]) / 0.637 * T**-0.2 / 4
        cells = [np.clip((v - exact[0]) // step, -1e5, 1e5).astype(int) for v in (exact, x)]
        low, high = min(map(np.min, cells)) - 20, max(map(np.max, cells)) + 20
        p, q = (
            ndimage.gaussian_filter1d(np.bincount(c - low, minlength=high - low) / len(c), 4) for c in cells
        )
        errors.append(np.linalg.norm(p - q) / np.linalg.norm(p))
    return float(np.mean(errors))


def mean_error(draws: Array, truth: Array) -> float:
    """The Mahalanobis distance between the means, over the root of the dimension."""
    scale = truth.std(axis=0)
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov((truth / scale).T)))
    gap = (draws.mean(axis=0) - truth.mean(axis=0)) / scale @ vectors
    return float(np.sqrt(np.mean(gap[values > 1e-10] ** 2 / values[values > 1e-10])))


def log_gamma(d: int, seed: int = 0, m: int = 10) -> Shards:
    """The logs of d Poisson rates with four events a shard: skewed in every direction, so slow to fit."""
    rng = default_rng(seed)
    shapes = 1 + rng.poisson(4, (m, d))
    full = stats.loggamma(shapes.sum(axis=0), -np.log(m))
    return _conjugate(rng, [stats.loggamma(shape) for shape in shapes], full)


def weibull(seed: int = 0, m: int = 10) -> Shards:
    """The shape and scale of 25 lifetimes a shard, of which about half are censored. Exponential priors."""
    rng = default_rng(seed)

    def part(lifetimes: Array) -> LogDensity:
        seen, times = lifetimes < 1.6, np.minimum(lifetimes, 1.6)

        def logp(x: Array) -> Array:
            shape, scale = x.T[:, :, None]
            scaled = times / scale
            terms = seen * (np.log(shape / scale) + (shape - 1) * np.log(scaled)) - scaled**shape
            return terms.sum(axis=1) - x.sum(axis=1) / m

        return positive(logp)

    return _numeric(rng, [part(2 * rng.weibull(1.5, 25)) for _ in range(m)], _grid, [[0, 0], [8, 15]])


def michaelis_menten(seed: int = 0, m: int = 10) -> Shards:
    """The top rate and half-saturation of an enzyme, from 8 noisy rates a shard: a long curved ridge."""
    rng = default_rng(seed)

    def part(dose: Array) -> LogDensity:
        rate = dose / (1 + dose) + rng.normal(0, 0.1, len(dose))
        return positive(
            lambda x: -50 * ((rate - x[:, :1] * dose / (x[:, 1:] + dose)) ** 2).sum(1) - x.sum(1) / m
        )

    return _numeric(rng, [part(rng.uniform(0.1, 5, 8)) for _ in range(m)], _grid, [[0, 0], [6, 20]])


def unknown_variance(seed: int = 0, m: int = 10) -> Shards:
    """Three coefficients and the noise variance, from 15 rows a shard and a flat prior: a funnel."""
    rng = default_rng(seed)
    x = np.concatenate([np.ones((m, 15, 1)), rng.normal(size=(m, 15, 2))], axis=2)
    y = x @ [1, 0.5, -1] + rng.normal(size=(m, 15))

    def posterior(x: Array, y: Array, n: int) -> tuple[Array, LogDensity]:
        best, (scatter,), *_ = np.linalg.lstsq(x, y, rcond=None)
        variance = scatter / rng.chisquare(len(y) - 5, n)
        beta = best + np.sqrt(variance)[:, None] * rng.multivariate_normal([0] * 3, np.linalg.inv(x.T @ x), n)

        def logp(p: Array) -> Array:
            return -(len(y) * np.log(p[:, 3]) + ((y - p[:, :3] @ x.T) ** 2).sum(axis=1) / p[:, 3]) / 2

        return np.column_stack([beta, variance]), positive(logp, slice(3, 4))

    draws, densities = zip(*(posterior(*shard, T) for shard in zip(x, y, strict=True)), strict=True)
    return _shards(rng, draws, list(densities), posterior(np.vstack(x), y.ravel(), T + TRUTH)[0])


SUITE: dict[str, Callable[[int], Shards]] = {
    "gaussian-5": lambda seed: gaussian(5, seed),
    "gaussian-50": lambda seed: gaussian(50, seed),
    "rare-bernoulli": rare_bernoulli,
    "poisson-gamma": poisson_gamma,
    "dirichlet": dirichlet,
    "logistic-rare": logistic,
    "banana": banana,
    "bimodal": bimodal,
    "heterogeneous": lambda seed: logistic(seed, drift=0.15),
    "sticky-gaussian": lambda seed: sticky(gaussian(5, seed), seed),
    "disjoint": lambda seed: logistic(seed, drift=0.5),
    "weibull": weibull,
    "michaelis-menten": michaelis_menten,
    "unknown-variance": unknown_variance,
}
