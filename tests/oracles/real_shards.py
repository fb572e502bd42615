"""Combiner benchmarks on real data: M random shards, each with the prior raised to 1/M.

The posterior is the product of the shards' densities in the columns given. The seed sets the split and the
draws. The four tables are no part of the project. They are cut from posteriordb's diamonds (Wickham, 2016),
radon_all, election88 and wells_data (Gelman and Hill, 2006), and are read from TABLES.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from scipy import special, stats

Array = NDArray[Any]
LogDensity = Callable[[Array], Array]  # (k, d) -> (k,), -inf outside the support
Part = tuple[Array, LogDensity]
M, T = 10, 2000
TABLES = Path(__file__).resolve().parents[3] / "shared" / "real_shards"


@dataclass(frozen=True)
class Case:
    draws: Array  # (M, T, d)
    names: list[str]
    lp: Array  # (M, T), up to a constant per shard
    densities: list[LogDensity]  # picklable; densities[m](draws[m]) is lp[m]
    mean: Array  # of the full posterior
    sd: Array


@cache
def _table(name: str) -> Array:
    return np.loadtxt(TABLES / f"{name}.csv", delimiter=",", skiprows=1).T


def _split(rng: Generator, rows: int, shards: int) -> list[Array]:
    return np.array_split(rng.permutation(rows), shards)


def _case(parts: Sequence[Part], columns: str, mean: Array, sd: Array) -> Case:
    stem, *last = columns.split()  # The first name is numbered if it stands for several columns.
    names = [f"{stem}.{j + 1}" for j in range(count)] if (count := len(mean) - len(last)) > 1 else [stem]
    draws, lp = np.array([x for x, _ in parts]), np.array([f(x) for x, f in parts])
    return Case(draws, names + last, lp, [f for _, f in parts], mean, sd)


def _grid(rng: Generator, logp: LogDensity, box: Array, n: int, side: int = 80) -> tuple[Array, Array, Array]:
    """Two columns: n draws, and quadrature nodes and weights. Cells are even in asinh(4x)."""
    box = np.arcsinh(4 * box)
    for count in (side // 2, side // 2, side):  # Close in on the mass.
        step = (box[1] - box[0]) / count
        cells = box[0] + step * (np.indices((count, count)).reshape(2, -1).T + 0.5)
        height = logp(np.sinh(cells) / 4) + np.log(np.cosh(cells)).sum(axis=1)
        live = cells[height > height.max() - 18]
        box = np.clip([live.min(axis=0) - step, live.max(axis=0) + step], box[0], box[1])
    weight, u, ratio = special.softmax(height), np.zeros((n, 2)), np.full(n, -np.inf)
    for _ in range(3):  # Metropolis steps remove the cells' flatness.
        new = cells[pick := rng.choice(len(cells), n, p=weight)] + step * rng.uniform(-0.5, 0.5, (n, 2))
        new_ratio = logp(np.sinh(new) / 4) + np.log(np.cosh(new)).sum(axis=1) - height[pick]
        move = new_ratio + rng.exponential(size=n) > ratio
        u[move], ratio[move] = new[move], new_ratio[move]
    return np.sinh(u) / 4, np.sinh(cells) / 4, weight


def _resample(rng: Generator, logp: LogDensity, mean: Array, cov: Array, n: int) -> Array:
    """Importance resampling from an adapted t distribution, then Metropolis steps to part the copies."""
    for _ in range(8):
        x = (proposal := stats.multivariate_t(mean, cov, df=8, seed=rng)).rvs(3000)
        ratio, power = logp(x) - proposal.logpdf(x), 1.0
        while 1 / np.sum((weight := special.softmax(power * ratio)) ** 2) < 300:
            power *= 0.7
        mean, cov = weight @ x, np.cov(x.T, aweights=weight)
        if 1 / (weight @ weight) > 900:
            break
    x = (proposal := stats.multivariate_t(mean, cov, df=8, seed=rng)).rvs((20, n))
    ratios = np.array([logp(block) - proposal.logpdf(block) for block in x])
    pick = rng.choice(8 * n, n, p=special.softmax(ratios[:8].ravel()))
    out, ratio = x.reshape(20 * n, -1)[pick], ratios.ravel()[pick]
    for new, new_ratio in zip(x[8:], ratios[8:], strict=True):
        move = new_ratio + rng.exponential(size=n) > ratio
        out[move], ratio[move] = new[move], new_ratio[move]
    return np.asarray(out)


@np.errstate(all="ignore")
def _linear(centre: Array, root: Array, squares: float, power: float, x: Array) -> Array:
    total = squares + (((x[:, :-1] - centre) @ root) ** 2).sum(axis=1)
    return np.where(x[:, -1] > 0, -power * np.log(x[:, -1]) - total / (2 * x[:, -1] ** 2), -np.inf)


def linear(seed: int = 0, shards: int = M, draws: int = T) -> Case:
    """Log diamond prices on 25 collinear or rare covariates. beta ~ N(0, 100 sigma^2), p(sigma) = 1/sigma."""
    rng, (price, carat, *rest) = default_rng(seed), _table("diamonds")
    size, y, d, parts = np.log(rest[:3]).T, np.log(price), 25, []
    x = np.column_stack(
        [carat, size, carat[:, None] * size, *(f[:, None] == np.unique(f)[1:] for f in rest[3:])]
    )
    x = np.column_stack([np.ones(len(y)), x - x.mean(axis=0)])

    def fit(x: Array, y: Array, share: float) -> tuple[Array, Array, float, float]:
        centre = np.linalg.solve(a := x.T @ x + share * np.eye(d) / 100, x.T @ y)
        return centre, np.linalg.cholesky(a), float(y @ y - centre @ a @ centre), len(y) + share * (d + 1)

    for centre, root, squares, power in [fit(x[i], y[i], 1 / shards) for i in _split(rng, len(y), shards)]:
        sigma = np.sqrt(squares / rng.chisquare(power - d - 1, (draws, 1)))
        beta = centre + sigma * rng.normal(size=(draws, d)) @ np.linalg.inv(root)
        parts.append((np.hstack([beta, sigma]), partial(_linear, centre, root, squares, power)))
    centre, root, squares, _ = fit(x, y, 1)
    first, second = np.sqrt(squares / 2) * special.poch(len(y) / 2, -0.5), squares / (len(y) - 2)
    variance = np.append(second * (np.linalg.inv(root) ** 2).sum(axis=0), second - first**2)
    return _case(parts, "beta sigma", np.append(centre, first), np.sqrt(variance))


@np.errstate(all="ignore")
def _effects(groups: Array, share: float, x: Array) -> Array:
    (n, mean, squares), (mu, tau, sigma) = groups, x.T
    v = tau[:, None] ** 2 + sigma[:, None] ** 2 / n
    level = -(np.log(v) + (mean - mu[:, None]) ** 2 / v).sum(axis=1) / 2 - (n - 1).sum() * np.log(sigma)
    level -= squares.sum() / (2 * sigma**2) + share * (tau**2 + sigma**2) / 2
    return np.where((tau > 0) & (sigma > 0), level, -np.inf)


def effects(seed: int = 0, shards: int = M, draws: int = T, mixed: bool = False) -> Case:
    """Radon by county, effects integrated out; half-normal sds. Mixing the labels puts tau near zero."""
    rng, (county, _, y), parts = default_rng(seed), _table("radon"), []
    county = (default_rng(0).permutation(county) if mixed else county).astype(int)
    mean = np.bincount(county, y) / (n := np.bincount(county))
    groups, box = np.array([n, mean, np.bincount(county, y**2) - n * mean**2]), np.array([[0, 0.1], [30, 5]])

    def centre(g: Array, s: Array) -> tuple[Array, Array]:  # The mean and sd of mu, given the two sds.
        precision = 1 / (s[:, :1] ** 2 + s[:, 1:] ** 2 / g[0])
        return precision @ g[1] / precision.sum(axis=1), precision.sum(axis=1) ** -0.5

    def marginal(g: Array, share: float, s: Array) -> Array:
        return np.add(_effects(g, share, np.column_stack([(law := centre(g, s))[0], s])), np.log(law[1]))

    for g in (groups[:, i] for i in _split(rng, len(n), shards)):
        s = _grid(rng, partial(marginal, g, 1 / shards), box, draws)[0]
        parts.append((np.column_stack([rng.normal(*centre(g, s)), s]), partial(_effects, g, 1 / shards)))
    _, nodes, weight = _grid(rng, partial(marginal, groups, 1), box, 1)
    mu, spread = centre(groups, nodes)
    truth = weight @ (x := np.column_stack([mu, nodes]))
    return _case(
        parts, "mu tau sigma", truth, np.sqrt(weight @ (x - truth) ** 2 + [weight @ spread**2, 0, 0])
    )


def _logit(x: Array, n: Array, k: Array, share: float, b: Array) -> Array:
    eta = b @ x.T
    return np.asarray(
        eta @ k - (eta.clip(0) + np.log1p(np.exp(-abs(eta)))) @ n - share * (b**2).sum(axis=1) / 12.5
    )


def logistic(seed: int = 0, shards: int = M, draws: int = T) -> Case:
    """Votes in 1988 on race, sex, age, education and region: 12 coefficients with N(0, 2.5^2) priors."""
    rng, (y, black, female, age, edu, region, _) = default_rng(seed), _table("election")
    x = np.column_stack(
        [np.ones(len(y)), black, female, *(f[:, None] == [1, 2, 3] for f in (age, edu, region))]
    )

    def part(rng: Generator, i: Array, share: float, n: int) -> Part:
        rows, kind = np.unique(x[i], axis=0, return_inverse=True)
        logp = partial(_logit, rows, np.bincount(kind), np.bincount(kind, y[i]), share)
        cov = np.linalg.inv(x[i].T @ x[i] / 4 + share * np.eye(12) / 6.25)
        return _resample(rng, logp, cov @ x[i].T @ (y[i] - 0.5), 1.3 * cov, n), logp

    full = part(default_rng(0), np.arange(len(y)), 1, 20_000)[0]  # Good to 0.01 sd.
    parts = [part(rng, i, 1 / shards, draws) for i in _split(rng, len(y), shards)]
    return _case(parts, "beta", full.mean(axis=0), full.std(axis=0))


def log_odds(seed: int = 0, shards: int = M, draws: int = T) -> Case:
    """The log odds of a vote for Bush in 24 states, some with few voters. N(0, 2.5^2) priors; quadrature."""
    rng, (y, *_, state) = default_rng(seed), _table("election")
    edges, member = np.sinh(np.linspace(-7, 7, 4001)) / 2, state[:, None] == np.arange(24)
    nodes, parts = (edges[1:] + edges[:-1]) / 2, []
    for i, share in [(i, 1 / shards) for i in _split(rng, len(y), shards)] + [(np.arange(len(y)), 1)]:
        n, k = member[i].sum(axis=0), y[i] @ member[i]
        level = np.outer(k, nodes) - np.outer(n, np.logaddexp(0, nodes)) - share * nodes**2 / 12.5
        weight = special.softmax(level + np.log(np.diff(edges)), axis=1)
        x = np.column_stack([np.interp(rng.random(draws), np.append(0, w.cumsum()), edges) for w in weight])
        parts.append((x, partial(_logit, np.eye(24), n, k, share)))
    return _case(parts[:-1], "logit", weight @ nodes, np.sqrt(weight @ nodes**2 - (weight @ nodes) ** 2))


def _wishart(scatter: Array, power: float, x: Array) -> Array:
    full, (i, j) = np.empty((len(x), 5, 5)), np.triu_indices(5)
    full[:, i, j] = full[:, j, i] = x
    full[~(inside := np.linalg.eigvalsh(full)[:, 0] > 0)] = np.eye(5)
    level = power * np.linalg.slogdet(full)[1] + (np.linalg.inv(full) * scatter).sum(axis=(1, 2))
    return np.where(inside, -level / 2, -np.inf)


def covariance(seed: int = 0, shards: int = M, draws: int = T) -> Case:
    """The upper triangle of the covariance of five traits of diamonds, under Jeffreys's prior."""
    rng, y, (i, j) = default_rng(seed), _table("diamonds")[[0, 1, 5, 6, 7]].T, np.triu_indices(5)
    y = stats.zscore(np.column_stack([np.log(y[:, :2]), y[:, 2:]]))
    laws = [(y[k].T @ y[k], len(k) + 6 / shards) for k in _split(rng, len(y), shards)]
    parts = [(stats.invwishart(p - 6, s).rvs(draws, rng)[:, i, j], partial(_wishart, s, p)) for s, p in laws]
    full = stats.invwishart(len(y), y.T @ y)
    return _case(parts, "Sigma", full.mean()[i, j], np.sqrt(full.var()[i, j]))


def _dirichlet(counts: Array, x: Array) -> Array:
    inside = (x > 0).all(axis=1) & (abs(x.sum(axis=1) - 1) < 1e-6)
    return np.where(inside, np.log(x.clip(1e-300)) @ counts, -np.inf)


def simplex(seed: int = 0, shards: int = M, draws: int = T) -> Case:
    """The shares of 49 states among those polled, under a flat prior."""
    rng, state = default_rng(seed), _table("election")[-1].astype(int)
    counts = [np.bincount(state[i], minlength=49) for i in _split(rng, len(state), shards)]
    parts = [(rng.dirichlet(1 + k, draws), partial(_dirichlet, k)) for k in counts]
    full = stats.dirichlet(1 + np.bincount(state))
    return _case(parts, "share", full.mean(), np.sqrt(full.var()))


@np.errstate(all="ignore")
def _saturation(y: Array, dose: Array, share: float, x: Array) -> Array:
    doses, kind = np.unique(dose, return_inverse=True)
    p = x[:, :1] * doses / (x[:, 1:] + doses)
    level = np.log(p) @ np.bincount(kind, y) + np.log1p(-p) @ np.bincount(kind, 1 - y) - share * x[:, 1]
    return np.where((x > 0).all(axis=1) & (x[:, 0] < 1), level, -np.inf)


def saturation(seed: int = 0, shards: int = M, draws: int = T) -> Case:
    """P(switching wells) = top * arsenic / (half + arsenic): a ridge that ends at top = 1. half ~ Exp(1)."""
    rng, (y, dose), box = default_rng(seed), _table("wells"), np.array([[0, 0], [1, 100]])
    logps = [partial(_saturation, y[i], dose[i], 1 / shards) for i in _split(rng, len(y), shards)]
    _, x, w = _grid(rng, partial(_saturation, y, dose, 1), box, 1)
    return _case(
        [(_grid(rng, f, box, draws)[0], f) for f in logps], "top half", w @ x, (w @ (x - w @ x) ** 2) ** 0.5
    )


def _arrow(centre: Array, tilt: Array, precision: Array, x: Array) -> Array:
    return np.asarray(-((x - centre + np.outer(x[:, -1] - centre[-1], tilt)) ** 2) @ precision / 2)


def counties(seed: int = 0, shards: int = M, draws: int = T) -> Case:
    """Radon in 386 counties and a floor effect, with unit noise and N(0, 1) priors: exactly Gaussian."""
    rng, (county, up, y), parts = default_rng(seed), _table("radon"), []
    for i, share in [(i, 1 / shards) for i in _split(rng, len(y), shards)] + [(np.arange(len(y)), 1)]:
        n, ups, total = (np.bincount(county[i].astype(int), v[i], 386) for v in (np.ones(len(y)), up, y))
        tilt, precision = (
            np.append(ups / (n + share), 0),
            np.append(n, ups.sum() - ups**2 @ (1 / (n + share))) + share,
        )
        slope = (up[i] @ y[i] - tilt[:-1] @ total) / precision[-1]
        centre = np.append(total / (n + share), slope) - tilt * slope
        z = rng.normal(size=(draws, 387)) / np.sqrt(precision)
        parts.append((centre + z - z[:, -1:] * tilt, partial(_arrow, centre, tilt, precision)))
    sd = np.sqrt(1 / precision + tilt**2 / precision[-1])
    return _case(parts[:-1], "county floor", centre, sd)


FAMILIES: dict[str, Callable[..., Case]] = {
    f.__name__: f for f in (linear, effects, logistic, log_odds, covariance, simplex, saturation, counties)
} | {"effects_near_zero": partial(effects, mixed=True)}
