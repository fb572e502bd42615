"""The time and peak memory of 2,000 survey draws and one mean, beside NumPy and, if it is there, R's survey.

    python benchmarks/survey_speed.py [--jobs poll million-shares ...] [--nhanes nhanes_2009.csv]

NumPy rakes the same draws by Newton's method on the same cells, many draws at a time. R gives a linearised
standard error, and one from a raked bootstrap. Both rivals' bootstraps are timed on fewer draws, and scaled.
"""

from __future__ import annotations

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_time

import polyakit as pk

DRAWS, RIVAL_DRAWS, LARGE = 2000, 50, 100_000

R_PROGRAM = """
suppressMessages(library(survey))
arguments <- commandArgs(TRUE); rows <- read.csv(arguments[1]); known <- scan(arguments[2], quiet = TRUE)
bounds <- as.numeric(arguments[3:4]); model <- reformulate(grep("^x", names(rows), value = TRUE))
raked <- function(design) svymean(~y, calibrate(design, model, known, bounds = bounds,
  calfun = if (is.finite(bounds[2])) "logit" else "raking"))
design <- function() svydesign(~c, strata = ~h, weights = ~w, data = rows, nest = TRUE)
replicated <- function() as.svrepdesign(design(), "subbootstrap", replicates = as.numeric(arguments[5]))
cat(min(replicate(3, system.time(raked(design()))[3])), system.time(raked(replicated()))[3])
"""


def poll(rows, sizes, **options):
    """Volunteers, and the shares of several variables with these numbers of categories."""
    rng, columns, known = np.random.default_rng(0), {}, {}
    for j, size in enumerate(sizes):
        shares = rng.dirichlet(np.full(size, 8))
        chances = shares * rng.lognormal(0, 0.2, size)
        columns[f"x{j}"], known[f"x{j}"] = (
            rng.choice(size, rows, p=chances / chances.sum()),
            dict(enumerate(shares)),
        )
    return pd.DataFrame(columns).assign(y=rng.normal(size=rows)), {"known_shares": known, **options}


def measured(rows, strata, facts):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, facts)), copy=False).add_prefix("x")
    options = {"weights": "w", "strata": "h", "known_means": dict.fromkeys(frame, 0)}
    return frame.assign(
        y=rng.normal(size=rows), w=rng.uniform(10, 50, rows), h=rng.integers(strata, size=rows)
    ), options


def nhanes(path):
    """The 2009-10 examination, raked to the 2011-12 survey's counts by age and sex, and by race."""
    names = {"WTMEC2YR": "w", "SDMVSTRA": "h", "SDMVPSU": "c", "agesex": "x0", "Race1": "x1", "diab": "y"}
    frame = pd.read_csv(path)[[*names]].rename(columns=names).fillna({"y": 0})
    shares = {"x0": AGES_AND_SEXES, "x1": RACES}
    known = {
        name: dict(zip(sorted(set(frame[name])), np.divide(each, sum(each)), strict=True))
        for name, each in shares.items()
    }
    return frame, {"weights": "w", "strata": "h", "clusters": "c", "known_shares": known}


AGES_AND_SEXES = [118, 123, 165, 173, 411, 401, 436, 414, 319, 260, 120, 126]  # In hundreds of thousands.
RACES = [381, 214, 298, 245, 1927]
JOBS = {
    "small": partial(measured, 200, 3, 1),
    "poll": partial(poll, 5000, [2, 4, 5, 5, 5, 6, 7, 8], weight_bounds=(0.3, 3)),
    "means": partial(measured, 10_000, 50, 10),
    "million-shares": partial(poll, 10**6, [5] * 10),
    "million-means": partial(measured, 10**6, 50, 50),
}


def from_python(frame, options, workers):
    pk.survey.posterior(frame, **options, rng=1, workers=workers).mean("y").interval()


def from_command(frame, options, folder):
    frame.to_csv(folder / "sample.csv", index=False)
    line = [f"--{name}={options[name]}" for name in ("weights", "strata", "clusters") if name in options]
    line += [f"--known-mean={name}={value}" for name, value in options.get("known_means", {}).items()]
    for name, shares in options.get("known_shares", {}).items():
        line += [f"--known-share={name}:{category}={share}" for category, share in shares.items()]
    line += ["--weight-bounds={}:{}".format(*options["weight_bounds"])] if "weight_bounds" in options else []
    command = [
        sys.executable,
        "-m",
        "polyakit",
        "survey",
        folder / "sample.csv",
        *line,
        "--mean=y",
        "--workers=1",
    ]
    return best_time(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL), 3)


def plain_table(frame, options):
    """The design in the columns w, h and c, with the facts' variables as numbers; and their known means."""
    known = dict(options.get("known_means", {}))
    columns = {name: frame[name] for name in known}
    for name, shares in options.get("known_shares", {}).items():
        for j, category in enumerate([*shares][1:]):
            columns[f"{name}_{j}"], known[f"{name}_{j}"] = (frame[name] == category) * 1.0, shares[category]
    design = {
        "y": frame.y,
        "w": frame.get("w", 1.0),
        "h": frame.get("h", 0),
        "c": frame.get("c", frame.index),
    }
    return pd.DataFrame(columns | design), pd.Series(known)


def from_numpy(table, known):
    cells = (
        table.assign(wy=table.w * table.y).groupby(["h", "c", *known.index])[["w", "wy"]].sum().reset_index()
    )
    x, unit = (cells[known.index] - known).to_numpy(), cells.groupby(["h", "c"]).ngroup().to_numpy()
    x, pattern = np.unique(x, axis=0, return_inverse=True)
    pairs, rng = (x[:, :, None] * x[:, None]).reshape(len(x), -1), np.random.default_rng(0)
    start = time.perf_counter()
    multipliers = rng.gamma(0.99, size=(4 * RIVAL_DRAWS, unit.max() + 1))[:, unit]
    masses, totals = (
        np.array([np.bincount(pattern, each) for each in multipliers * cells[name].to_numpy()])
        for name in ("w", "wy")
    )
    coefficients, factors = np.zeros((len(masses), len(known))), np.ones_like(masses)
    while np.abs(errors := (weights := masses * factors) @ x).max() > 1e-9 * weights[0].sum():
        coefficients -= np.linalg.solve((weights @ pairs).reshape(*errors.shape, -1), errors[..., None])[
            ..., 0
        ]
        factors = np.exp(coefficients @ x.T)
    ((totals * factors).sum(axis=1) / weights.sum(axis=1)).std()
    return (time.perf_counter() - start) * DRAWS / len(masses)


def from_r(table, known, bounds, folder):
    """The seconds of the linearisation and of the bootstrap."""
    if not shutil.which("Rscript"):
        return np.nan, np.nan
    table.to_csv(folder / "plain.csv", index=False)
    np.savetxt(folder / "known", table.w.sum() * np.append(1, known))
    (folder / "peer.R").write_text(R_PROGRAM)
    arguments = [folder / "peer.R", folder / "plain.csv", folder / "known", *bounds, RIVAL_DRAWS]
    output = subprocess.run(["Rscript", *map(str, arguments)], stdout=subprocess.PIPE).stdout
    linearised, bootstrap = map(float, output.split() or ["nan", "nan"])  # R has said what it lacks.
    return linearised, bootstrap * DRAWS / RIVAL_DRAWS


def measure(name, frame, options):
    """A large job runs once, on two threads and without rivals."""
    if len(frame) > LARGE:
        seconds = [best_time(partial(from_python, frame, options, 2), 1), *[np.nan] * 4]
    else:
        table, known = plain_table(frame, options)
        seconds = [best_time(partial(from_python, frame, options, 1))]
        with tempfile.TemporaryDirectory() as folder:
            seconds += [
                from_command(frame, options, Path(folder)),
                min(from_numpy(table, known) for _ in range(3)),
            ]
            seconds += from_r(table, known, options.get("weight_bounds", ("-Inf", "Inf")), Path(folder))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    cells = " | ".join(
        "" if np.isnan(each) else f"{each:.3g}" for each in [*seconds, peak if len(frame) > LARGE else np.nan]
    )
    print(f"| {name} | {len(frame):,} | {cells} |", flush=True)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=[*JOBS])
    parser.add_argument("--nhanes", metavar="FILE", help="columns of NHANESraw, from R's NHANES package")
    options = parser.parse_args(arguments)
    print("| job | rows | Python, s | command, s | NumPy, s | R linearised, s | R bootstrap, s | peak, GB |")
    print("|---|" + "--:|" * 7)
    if options.nhanes:
        measure("NHANES", *nhanes(options.nhanes))
    for name in options.jobs:
        measure(name, *JOBS[name]())


if __name__ == "__main__":
    main(None)
