"""How often the survey layer's 95% intervals hold the truth, beside the textbook's.

    python tests/oracles/survey_coverage.py [--samples N] [--studies simple/five ...] [--schools apipop.csv]

The made-up population has 6,000 units in 400 clusters of unequal size, with a skewed outcome that five
covariates explain about two thirds of. `--schools` takes California's schools in its place, as R's survey
package has them in `apipop`. The domain is about a fifth of either. A range is three standard errors wide,
and lies at random about the truth. The textbook interval is Student's, about the raking estimator with its
linearised variance; it has no way to use ranges, and ignores them.
"""

from __future__ import annotations

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

import polyakit as pk

COVARIATES = ["x1", "x2", "x3", "is_b", "is_c"]
MARGINS = [f"m{j}" for j in range(8)]  # Of five categories each.
BOUNDS = (0.6, 1.7)


def made_up():
    rng = np.random.default_rng(0)
    n = 6000
    shares = rng.lognormal(0, 0.5, 400)
    cluster = np.sort(rng.choice(400, n, p=shares / shares.sum()))
    level = np.sort(rng.normal(size=400))[cluster]
    kind = rng.choice(3, n, p=[0.6, 0.25, 0.15])
    x1, x2, x3 = 0.6 * level + rng.normal(size=n), rng.lognormal(0, 0.5, n), rng.uniform(-2, 2, n)
    noise = 0.4 * rng.normal(size=400)[cluster] + (rng.gamma(6, size=n) - 6) * 0.4 * np.sqrt(x2)
    y = 10 + x1 + 0.1 * x1**2 + x2 + 0.5 * x3 + kind * 0.6 + 0.3 * level + noise
    columns = {"y": y, "x1": x1, "x2": x2, "x3": x3, "kind": kind, "cluster": cluster}
    return completed(pd.DataFrame(columns | {"domain": rng.random(n) < 0.2 + 0.05 * np.tanh(x1)}))


def schools(path):
    """The outcome is the score in 2000, and the clusters are districts, in order of their 1999 scores."""
    table = pd.read_csv(path).dropna(subset="enroll")
    table = table.assign(level=table.groupby("dnum").api99.transform("mean")).sort_values(["level", "dnum"])
    columns = {"y": table.api00, "x1": table.api99, "x2": table.enroll, "x3": table.meals}
    columns |= {"kind": table.stype.map({"E": 0, "M": 1, "H": 2}), "cluster": pd.factorize(table.dnum)[0]}
    return completed(pd.DataFrame(columns | {"domain": table["sch.wide"] == "No"}).reset_index(drop=True))


def completed(frame):
    """Adds margins, each the fifths of a blurred covariate, and a trait of the 0.5% with high outcomes."""
    rng = np.random.default_rng(2)

    def blurred(name):
        return frame[name] / frame[name].std() + rng.normal(size=len(frame))

    margins = {name: pd.qcut(blurred(f"x{1 + j % 3}"), 5, labels=False) for j, name in enumerate(MARGINS)}
    rare = blurred("y").rank(ascending=False) <= round(0.005 * len(frame))
    return frame.assign(is_b=frame.kind == 1, is_c=frame.kind == 2, rare=rare, **margins)


def within_strata(stratum, sizes, rng):
    counts = np.bincount(stratum)
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(stratum == h), m, replace=False) for h, m in enumerate(sizes)]
    )
    return rows, {"w": (counts / sizes)[stratum[rows]], "h": stratum[rows], "N": counts[stratum[rows]]}


def slices(population, count):
    return np.arange(len(population)) * count // len(population)


def simple(population, rng, size=200):
    return within_strata(slices(population, 1), [size], rng)


def stratified(population, rng, sizes=(40, 80, 80)):
    return within_strata(np.digitize(slices(population, 60), [42, 52]), np.array(sizes), rng)


def unequal(population, rng):
    """Systematic sampling from a shuffled list, with probability proportional to a covariate."""
    chance, order = 200 * population.x2.to_numpy() / population.x2.sum(), rng.permutation(len(population))
    rows = order[np.searchsorted(chance[order].cumsum(), rng.random() + np.arange(200))]
    return rows, {"w": 1 / chance[rows], "h": 0, "N": len(population)}


def pairs(population, rng):
    return within_strata(slices(population, 30), [2] * 30, rng)


def two_stage(population, rng, strata=1, clusters=40, rows=5):
    """Clusters with replacement and with probability proportional to size, and as many rows from each."""
    stratum = slices(population, strata)
    key = stratum * len(population) + population.cluster.to_numpy()
    chosen = key[np.concatenate([rng.choice(np.flatnonzero(stratum == h), clusters) for h in range(strata)])]
    members = [np.flatnonzero(key == each) for each in chosen]
    taken = np.concatenate([rng.choice(units, rows, replace=units.size < rows) for units in members])
    weights = (np.bincount(stratum) / clusters / rows)[stratum[taken]]
    return taken, {"w": weights, "h": stratum[taken], "N": np.inf, "psu": np.arange(taken.size) // rows}


def areas(population, rng):
    """Two of the four areas of each of 15 strata, with replacement, and 100 rows from each."""
    return two_stage(population.assign(cluster=slices(population, 60)), rng, strata=15, clusters=2, rows=100)


def non_response(population, rng):
    """A stratified sample of 500, of which 40%, 60% or 80% of each kind respond."""
    rows, columns = stratified(population, rng, (150, 175, 175))
    responds = rng.random(rows.size) < np.array([0.4, 0.6, 0.8])[population.kind.to_numpy()[rows]]
    return rows[responds], {name: values[responds] for name, values in columns.items()}


def opt_in(population, rng, pull=0.12):
    """500 volunteers, whose chances rise or fall with each margin."""
    chance = np.exp(population[MARGINS].to_numpy() @ (pull * np.array([1, 1, -1, 1, -1, 1, 1, -1])))
    return rng.choice(len(population), 500, p=chance / chance.sum()), {"w": 1.0, "h": 0, "N": np.inf}


CLASSIC = {
    "simple": simple,
    "stratified": stratified,
    "unequal": unequal,
    "half": simple,
    "pairs": pairs,
    "two-stage": two_stage,
}
DESIGNS = CLASSIC | {
    "non-response": non_response,
    "opt-in": opt_in,
    "mild-opt-in": partial(opt_in, pull=0.06),
    "15x2": partial(two_stage, strata=15, clusters=2, rows=20),
    "simple-1000": partial(simple, size=1000),
    "15x2-areas": areas,
    "15x2x100": partial(two_stage, strata=15, clusters=2, rows=100),
}
SHARES = {
    "kinds": ["kind"],
    "40": MARGINS,
    "14": ["kind", *MARGINS[:3]],
    "bounded": MARGINS[:4],
    "rare": ["kind"],
}
STUDIES = [
    *(f"{design}/{facts}" for design in CLASSIC for facts in ("none", "five", "ranges")),
    *(
        "non-response/kinds",
        "opt-in/40",
        "15x2/14",
        "mild-opt-in/bounded",
        "simple-1000/rare",
        "15x2/rare",
        "15x2-areas/rare",
        "15x2x100/rare",
    ),
]


def raked(weights, x, bounds=None):
    """Weights under which each column of x but the first, of ones, has mean 0; or None."""
    low, high = bounds or (0, np.inf)
    coefficients = np.zeros(x.shape[1])
    for _ in range(200):
        if bounds:
            shares = expit(x @ coefficients)
            final, slopes = (
                weights * (low + (high - low) * shares),
                weights * (high - low) * shares * (1 - shares),
            )
        else:
            final = slopes = weights * np.exp(x @ coefficients)
        error = final @ x / weights.sum() - np.eye(1, x.shape[1])[0]
        if np.abs(error).max() < 1e-10:
            return final
        step = np.linalg.lstsq(x.T * slopes @ x / weights.sum(), error)[0]
        coefficients -= step / max(1, np.abs(x @ step).max() / 2)
    return None


def textbook(sample, final, x, values, inside):
    """The estimate of a domain's mean, and half the width of its interval."""
    mean = (final * inside) @ values / (final @ inside)
    scores, weighted = inside * (values - mean) / (final @ inside), x.T * sample.w.to_numpy()
    psu = sample.psu.to_numpy()
    totals = np.bincount(psu, final * (scores - x @ np.linalg.solve(weighted @ x, weighted @ scores)))
    first = np.unique(psu, return_index=True)[1]
    h = sample.h.to_numpy()[first]
    m = np.bincount(h)[h]
    squares = (totals - np.bincount(h, totals)[h] / m) ** 2
    variance = squares @ ((1 - m / sample.N.to_numpy()[first]) * m / (m - 1))
    return mean, np.sqrt(variance) * stdtrit(h.size - h.max() - 1, 0.975)


def study(name, population, samples):
    """For the mean and a domain's: our coverage, the textbook's, and the ratio of the widths. Then the
    numbers of samples that no raking fits, and that only we refused."""
    design, facts = name.split("/")
    if design == "half":
        population = population.iloc[::15].reset_index(drop=True)
    rng, outcome = np.random.default_rng(1), "rare" if facts == "rare" else "y"
    truths = population[outcome].mean(), population[outcome][population.domain].mean()
    means, bounds = population[COVARIATES].mean(), BOUNDS if facts == "bounded" else None
    shares = {column: population[column].value_counts(normalize=True) for column in SHARES.get(facts, [])}
    known = population[COVARIATES if facts == "five" else [*shares]]
    known = pd.get_dummies(known, columns=[*shares], drop_first=True) if shares else known
    known = np.column_stack([np.ones(len(known)), ((known - known.mean()) / known.std()).to_numpy(float)])

    def draw():
        rows, columns = DESIGNS[design](population, rng)
        return population.iloc[rows].assign(**{"psu": np.arange(rows.size)} | columns), known[rows]

    pilots = [draw()[0] for _ in range(100 if facts == "ranges" else 1)]
    widths = 3 * np.std([np.average(each[COVARIATES].to_numpy(float), 0, each.w) for each in pilots], axis=0)
    records, unfit, refused = [], 0, 0
    for _ in range(samples):
        sample, x = draw()
        lows = means - widths * rng.random(5)
        values = {"five": means, "ranges": np.column_stack([lows, lows + widths])}.get(facts, [])
        if (final := raked(sample.w.to_numpy(), x, bounds)) is None:
            unfit += 1
            continue
        try:
            post = pk.survey.posterior(
                sample,
                "w",
                "h",
                "psu",
                "N" if np.isfinite(sample.N).all() else None,
                known_means=dict(zip(COVARIATES, values, strict=False)),
                known_shares=shares,
                weight_bounds=bounds,
                draws=399,
                rng=rng,
                workers=1,
            )
        except pk.InfeasibleError:
            refused += 1
            continue
        estimates, record = (post.mean(outcome), post.mean(outcome, by="domain")[True]), []
        for estimate, truth, inside in zip(
            estimates, truths, (np.ones(len(sample)), sample.domain), strict=True
        ):
            low, high = estimate.interval()
            mean, reach = textbook(sample, final, x, sample[outcome].to_numpy(float), np.array(inside))
            record.append(
                [100 * (low <= truth <= high), 100 * (abs(mean - truth) <= reach), (high - low) / 2, reach]
            )
        records.append(record)
    cells = [
        cell
        for ours, theirs, width, reach in np.mean(records, axis=0)
        for cell in (ours, theirs, width / (reach or np.nan))
    ]
    return [*cells, unfit, refused]


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=STUDIES, metavar="DESIGN/FACTS")
    parser.add_argument("--schools", metavar="FILE")
    options = parser.parse_args(arguments)
    population = schools(options.schools) if options.schools else made_up()
    print("| design | facts | overall | textbook | width | domain | textbook | width | unfit | refused |")
    print("|---|---|" + "--:|" * 8)
    row = "| {} | {} | {:.1f} | {:.1f} | {:.2f} | {:.1f} | {:.1f} | {:.2f} | {} | {} |"
    for name in options.studies:
        print(row.format(*name.split("/"), *study(name, population, options.samples)), flush=True)


if __name__ == "__main__":
    main(None)
