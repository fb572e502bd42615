"""The time and peak memory of a survey estimate from Python and from the command line, on every core.

The limit is the time that NumPy takes on one thread for as many unconstrained Dirichlet draws, with an
alpha just under 1 as the design gives.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import polyakit as pk

SIZES = {200: (3, 1), 1000: (5, 5), 10_000: (50, 10), 100_000: (50, 10)}  # Rows: strata and known means.


def make_sample(rows, strata, facts):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, facts))).add_prefix("x")
    y = frame.sum(axis=1) + rng.normal(size=rows)
    return frame.assign(y=y, w=rng.uniform(10, 50, rows), h=rng.integers(strata, size=rows))


def from_python(frame, known):
    start = time.perf_counter()
    pk.survey.posterior(frame, "w", "h", known_means=known, rng=1).mean("y").interval()
    return time.perf_counter() - start


def from_command(frame, known):
    """Seconds, and peak memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "sample.csv"), index=False)
        command = [sys.executable, "-m", "polyakit", "survey", path, "--weights=w", "--strata=h", "--mean=y"]
        start = time.perf_counter()
        child = subprocess.Popen(
            command + [f"--known-mean={name}=0" for name in known], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", choices=SIZES, default=[*SIZES])
    from_python(make_sample(20, 1, 1), {})  # Loads what the first call needs.
    print("| rows | strata | known means | Python, s | times the limit | command, s | peak, GB |")
    print("|--:" * 7 + "|")
    for rows in parser.parse_args(arguments).rows:
        strata, facts = SIZES[rows]
        frame, known = make_sample(rows, strata, facts), {f"x{j}": 0 for j in range(facts)}
        command, peak = from_command(frame, known)
        python, start = from_python(frame, known), time.perf_counter()
        np.random.default_rng(0).dirichlet(np.full(rows, 0.99), 100)
        limit = 20 * (time.perf_counter() - start)
        cells = f"{python:.3g} | {python / limit:.1f} | {command:.3g} | {peak:.2f}"
        print(f"| {rows:,} | {strata} | {facts} | {cells} |", flush=True)


if __name__ == "__main__":
    main(None)
