"""How often the survey layer's 95% intervals hold the truth, beside the textbook's.

    python benchmarks/survey_coverage.py [--samples 1000] [--designs simple half ...] [--facts five ...]

The population is made up: 6,000 units in 400 clusters of unequal size, with a skewed outcome that five
covariates explain about two thirds of. The domain is a fifth of it. A range is three standard errors wide,
and lies at random about the truth. The textbook interval is Student's, about the regression estimator with
its linearised variance; it has no way to use ranges, and ignores them.
"""

from __future__ import annotations

import argparse

import numpy as np
import pandas as pd
from scipy.special import stdtrit

import polyakit as pk

COVARIATES = ["x1", "x2", "x3", "is_b", "is_c"]


def make_population():
    rng = np.random.default_rng(0)
    n = 6000
    shares = rng.lognormal(0, 0.5, 400)
    cluster = np.sort(rng.choice(400, n, p=shares / shares.sum()))
    level = np.sort(rng.normal(size=400))[cluster]
    kind = rng.choice(3, n, p=[0.6, 0.25, 0.15])
    x1, x2, x3 = 0.6 * level + rng.normal(size=n), rng.lognormal(0, 0.5, n), rng.uniform(-2, 2, n)
    noise = 0.4 * rng.normal(size=400)[cluster] + (rng.gamma(6, size=n) - 6) * 0.4 * np.sqrt(x2)
    y = 10 + x1 + 0.1 * x1**2 + x2 + 0.5 * x3 + kind * 0.6 + 0.3 * level + noise
    columns = {"y": y, "x1": x1, "x2": x2, "x3": x3, "is_b": kind == 1, "is_c": kind == 2}
    return pd.DataFrame(columns | {"cluster": cluster, "domain": rng.random(n) < 0.2 + 0.05 * np.tanh(x1)})


def within_strata(stratum, sizes, rng):
    counts = np.bincount(stratum)
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(stratum == h), m, replace=False) for h, m in enumerate(sizes)]
    )
    return rows, {"w": (counts / sizes)[stratum[rows]], "h": stratum[rows], "N": counts[stratum[rows]]}


def simple(population, rng):
    return within_strata(np.zeros(len(population), int), [200], rng)


def stratified(population, rng):
    return within_strata(np.digitize(np.arange(6000), [4200, 5200]), [40, 80, 80], rng)


def unequal(population, rng):
    """Systematic sampling from a shuffled list, with probability proportional to a covariate."""
    chance, order = 200 * population.x2.to_numpy() / population.x2.sum(), rng.permutation(6000)
    rows = order[np.searchsorted(chance[order].cumsum(), rng.random() + np.arange(200))]
    return rows, {"w": 1 / chance[rows], "h": 0, "N": 6000}


def pairs(population, rng):
    return within_strata(np.arange(6000) // 200, [2] * 30, rng)


def two_stage(population, rng):
    """Forty clusters with replacement and with probability proportional to size, and five units of each."""
    cluster = population.cluster.to_numpy()
    chosen = cluster[rng.integers(6000, size=40)]
    members = [np.flatnonzero(cluster == c) for c in chosen]
    rows = np.concatenate([rng.choice(units, 5, replace=units.size < 5) for units in members])
    return rows, {"w": 30.0, "h": 0, "N": np.inf, "psu": np.repeat(np.arange(40), 5)}


DESIGNS = {
    "simple": simple,
    "stratified": stratified,
    "unequal": unequal,
    "half": simple,
    "pairs": pairs,
    "two-stage": two_stage,
}


def textbook(sample, values, inside, known=None):
    """The estimate of a domain's mean, its standard error, and the degrees of freedom."""
    weights, x = sample.w.to_numpy(), np.zeros((len(sample), 0))
    if known is not None:
        x = np.column_stack([np.ones(len(sample)), sample[COVARIATES].to_numpy(float) - known])
    solver = np.linalg.solve(x.T * weights @ x, x.T * weights)
    final = weights + (weights.sum() * np.eye(1, x.shape[1])[0] - weights @ x) @ solver
    mean = (final * inside) @ values / (final @ inside)
    scores = inside * (values - mean) / (final @ inside)
    psu = sample.psu.to_numpy()
    totals = np.bincount(psu, final * (scores - x @ (solver @ scores)))
    first = np.unique(psu, return_index=True)[1]
    h = sample.h.to_numpy()[first]
    m = np.bincount(h)[h]
    squares = (totals - np.bincount(h, totals)[h] / m) ** 2
    return mean, np.sqrt(squares @ ((1 - m / sample.N.to_numpy()[first]) * m / (m - 1))), h.size - h.max() - 1


def study(design, facts, samples):
    population = make_population()
    if design == "half":
        population = population.iloc[::15].reset_index(drop=True)
    rng = np.random.default_rng(1)
    known = population[COVARIATES].mean().to_numpy()
    truths = population.y.mean(), population.y[population.domain].mean()

    def draw():
        rows, columns = DESIGNS[design](population, rng)
        return population.iloc[rows].assign(**{"psu": np.arange(rows.size)} | columns)

    pilots = [draw() for _ in range(100)]
    widths = 3 * np.std([np.average(each[COVARIATES].to_numpy(float), 0, each.w) for each in pilots], axis=0)
    records, refused = [], 0
    for _ in range(samples):
        sample = draw()
        lows = known - widths * rng.random(5)
        values = {"none": [], "five": known, "ranges": np.column_stack([lows, lows + widths])}[facts]
        try:
            post = pk.survey.posterior(
                sample,
                "w",
                "h",
                "psu",
                None if design == "two-stage" else "N",
                known_means=dict(zip(COVARIATES, values, strict=False)),
                draws=399,
                rng=rng,
                workers=1,
            )
        except pk.InfeasibleError:
            refused += 1
            continue
        estimates = post.mean("y"), post.mean("y", by="domain")[True]
        record = []
        for estimate, truth, inside in zip(
            estimates, truths, (np.ones(len(sample)), sample.domain), strict=True
        ):
            low, high = estimate.interval()
            mean, se, df = textbook(
                sample, sample.y.to_numpy(), np.array(inside), known if facts == "five" else None
            )
            reach = stdtrit(df, 0.975) * se
            record += [
                100 * (low <= truth <= high),
                100 * (abs(mean - truth) <= reach),
                (high - low) / 2 / reach,
            ]
        records.append(record)
    cells = [
        f"{cell:.2f}" if j % 3 == 2 else f"{cell:.1f}" for j, cell in enumerate(np.mean(records, axis=0))
    ]
    return [design, facts, *cells, str(refused)]


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=[*DESIGNS])
    parser.add_argument(
        "--facts", nargs="+", choices=["none", "five", "ranges"], default=["none", "five", "ranges"]
    )
    options = parser.parse_args(arguments)
    print(
        "| design | facts | overall | textbook | width ratio | domain | textbook | width ratio | infeasible |"
    )
    print("|---|---|" + "--:|" * 7)
    for design in options.designs:
        for facts in options.facts:
            print("|", " | ".join(study(design, facts, options.samples)), "|", flush=True)


if __name__ == "__main__":
    main(None)
