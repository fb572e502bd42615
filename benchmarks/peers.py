"""Effective draws a second beside polyapost, hopsy and NumPyro, where they are installed, and beside NumPy.

The peers' set-up time is left out of their rates; polyakit's is not. PEER_PYTHON names a Python that has the
peers, if this one does not.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from family_problems import shape
from problems import SUITE, Array, Problem, table
from sampler import least_ess, time_polyakit
from timing import best_time, print_header, print_row

UNIFORM: dict[str, Callable[[], Problem]] = {
    "ordering-100-flat": lambda: shape(100, 0),
    "birkhoff-20": lambda: replace(table(20), alpha=np.ones(400)),
} | {
    name: SUITE[name]
    for name in (
        "dense-facets-50x200",
        "calibration-100",
        "implied-100",
        "near-edge-200",
        "capped-500",
        "calibration-1000",
    )
}
DIRICHLET = {name: SUITE[name] for name in ("manual-10", "poststrata-6", "monotone-100", "small-alpha-200")}
ORDERINGS: dict[str, Callable[[], Problem]] = {
    "ordering-100-flat": lambda: shape(100, 0),
    "ordering-1000-flat": lambda: shape(1000, 0),
    "ordering-100-jeffreys": lambda: shape(100, 1, 0.5),
    "ordering-1000": lambda: shape(1000),
}

# volesti's accelerated billiard walk on the rounded polytope, by one thread and without its set-up.
# These rates are quoted from a separate run, so a ratio to them is only as good as the machines are alike.
VOLESTI = {
    "ordering-100-flat": 2409,
    "birkhoff-20": 461,
    "dense-facets-50x200": 8774,
    "calibration-100": 4596,
    "near-edge-200": 1118,
    "capped-500": 271,
    "calibration-1000": 40,
}

HITRUN_PATIENCE, PYTHON_PATIENCE = 12, 90  # Seconds, set-up included.
HITRUN = """library(polyapost); set.seed(1)
rows <- function(name) if (file.size(name) > 0) as.matrix(read.table(name, colClasses = "character"))
out <- hitrun(scan("alpha"), a1 = rows("a_ub"), b1 = c(rows("b_ub")), a2 = rows("a_eq"), b2 = c(rows("b_eq")))
for (nbatch in 100 * 2^(0:20)) {
    seconds <- system.time(out <- hitrun(out, nbatch = nbatch, nspac = ncol(out$batch)))[[1]]
    if (seconds > 1) break
}
writeBin(c(seconds, t(out$batch)), "draws")"""


class PeerRun(NamedTuple):
    draws: Array
    seconds: float


class NoFigure(Exception):
    """Its message says why."""


def execute(command: list[object], folder: str, seconds: float, failure: str = "fails") -> None:
    try:
        subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, timeout=seconds, check=True)
    except subprocess.TimeoutExpired:
        raise NoFigure(f"over {seconds:g} s") from None
    except (subprocess.CalledProcessError, FileNotFoundError):
        raise NoFigure(failure) from None


def hitrun_runs(problem: Problem) -> list[PeerRun]:
    with tempfile.TemporaryDirectory() as folder:
        execute(["Rscript", "-e", "library(polyapost)"], folder, HITRUN_PATIENCE, "not installed")
        np.savetxt(Path(folder, "alpha"), problem.alpha)
        for name in ("a_ub", "b_ub", "a_eq", "b_eq"):  # As rationals, which its manual asks for.
            np.savetxt(Path(folder, name), np.round(getattr(problem, name) * 1e6), fmt="%d/1000000")
        Path(folder, "script.R").write_text(HITRUN)
        execute(["Rscript", "script.R"], folder, HITRUN_PATIENCE)
        numbers = np.fromfile(Path(folder, "draws"))
    return [PeerRun(numbers[1:].reshape(-1, len(problem.alpha)), numbers[0])]


def python_runs(package: str, **arrays: Array) -> list[PeerRun]:
    """One for each of the methods that the package's script tries."""
    python = os.environ.get("PEER_PYTHON", sys.executable)
    script = Path(__file__).resolve().with_name(f"{package}_peer.py")
    with tempfile.TemporaryDirectory() as folder:
        finder = f"import importlib.util as u; assert u.find_spec('{package}')"
        execute([python, "-c", finder], folder, PYTHON_PATIENCE, "not installed")
        np.savez(Path(folder, "problem.npz"), **arrays)
        execute([python, script, "problem.npz", "out.npz"], folder, PYTHON_PATIENCE)
        out = dict(np.load(Path(folder, "out.npz")))
    return [PeerRun(out[key], float(out[key.replace("draws", "seconds")])) for key in out if "draws" in key]


def hopsy_runs(problem: Problem, draws: Array) -> list[PeerRun]:
    n = len(problem.alpha)
    ub = {"a_ub": np.vstack([problem.a_ub, -np.eye(n)]), "b_ub": np.r_[problem.b_ub, np.zeros(n)]}
    eq = {"a_eq": np.vstack([problem.a_eq, np.ones(n)]), "b_eq": np.r_[problem.b_eq, 1]}
    return python_runs("hopsy", alpha=problem.alpha, draws=draws, **ub, **eq)


def best_rate(runs: Callable[..., list[PeerRun]], *arguments: object, **arrays: Array) -> float | str:
    """Or why there is none. A chain with under ten effective draws does not count."""
    try:
        sizes = [(least_ess(draws[None]), seconds) for draws, seconds in runs(*arguments, **arrays)]
    except NoFigure as reason:
        return str(reason)
    return max((ess / seconds for ess, seconds in sizes if ess > 10), default="does not mix")


def cell(rate: float | str) -> str:
    return rate if isinstance(rate, str) else f"{rate:,.0f}"


def ratio(ours: float, *theirs: float | str) -> str:
    rates = [rate for rate in theirs if not isinstance(rate, str)]
    return f"{ours / max(rates):,.1f}" if rates else ""


def general(problems: dict[str, Callable[[], Problem]]) -> None:
    titles = "polyakit", "hitrun", "hopsy", "over the better", "volesti, quoted", "over volesti"
    print_header("problem", *titles)
    for name, make in problems.items():
        timing = time_polyakit(problem := make())
        draws = timing.run.resume(max(4000, 10 * len(problem.alpha)), workers=1).draws[0]
        theirs = best_rate(hitrun_runs, problem), best_rate(hopsy_runs, problem, draws)
        ours, quoted = timing.rate, VOLESTI.get(name, "")
        print_row(name, *map(cell, (ours, *theirs)), ratio(ours, *theirs), cell(quoted), ratio(ours, quoted))


def closed_form_rates(n: int) -> list[float]:
    """A flat ordering is a sorted flat Dirichlet, and also a sum of exponential gaps."""
    rng, count = np.random.default_rng(0), 400_000 // n

    def by_gaps() -> Array:
        heights = (rng.standard_exponential((count, n)) / np.arange(n, 0, -1)).cumsum(axis=1)
        return heights / heights.sum(axis=1, keepdims=True)

    return [
        count / best_time(job, 20) for job in (lambda: np.sort(rng.dirichlet(np.ones(n), count)), by_gaps)
    ]


def orderings(problems: dict[str, Callable[[], Problem]]) -> None:
    print_header("problem", "polyakit", "NumPy's sort", "NumPy's gaps", "NUTS on log gaps", "over the best")
    for name, make in problems.items():
        ours = time_polyakit(problem := make()).rate
        if (problem.alpha == 1).all():
            theirs = [*closed_form_rates(len(problem.alpha)), ""]
        else:
            theirs = ["", "", best_rate(python_runs, "numpyro", alpha=problem.alpha)]
        print_row(name, *map(cell, (ours, *theirs)), ratio(ours, *theirs))


def main() -> None:
    tables = {
        "uniform": (general, UNIFORM),
        "dirichlet": (general, DIRICHLET),
        "orderings": (orderings, ORDERINGS),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables)
    parser.add_argument("problems", nargs="*")
    options = parser.parse_args()
    for name in [options.table] if options.table else tables:
        show, problems = tables[name]
        show({key: problems[key] for key in options.problems or problems})


if __name__ == "__main__":
    main()
