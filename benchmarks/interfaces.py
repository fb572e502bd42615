"""The same jobs from a C++ program, from Python and from the command line, at three sizes.

`./dev run ninja -C build time_interfaces` builds the program, from interfaces.cpp.
"""

from __future__ import annotations

import json
import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from problems import SUITE, Problem, calibration, intervals
from reduction_problems import ball
from timing import best_time, print_header, print_row

import polyakit as pk

Arguments: TypeAlias = dict[str, Any]
BUDGET = 0.5  # Seconds for the runs of one job, of which the quickest counts.


def dirichlet(problem: Problem) -> Arguments:
    return {"alpha": problem.alpha} | {
        name: value for name, value in problem.constraints.items() if value is not None and len(value)
    }


def facets(n: int, count: int) -> Arguments:
    return ball(n, count) | {"bounds": np.tile([-1000.0, 1000], (n, 1))}


def ordered_binomials(count: int) -> Arguments:
    successes = np.random.default_rng(0).binomial(20, np.linspace(0.2, 0.8, count))
    return {
        "alpha": np.c_[successes, 20 - successes].ravel() + 1.0,
        "groups": np.arange(2 * count) // 2,
        "A_ub": np.kron(-np.diff(np.eye(count), axis=0), [1, 0]),
        "b_ub": np.zeros(count - 1),
    }


def mixture(count: int) -> Arguments:
    """The weights of five normal components."""
    rng, means = np.random.default_rng(0), 1.5 * np.arange(5)
    densities = np.exp(-((rng.normal(rng.choice(means, count))[:, None] - means) ** 2) / 2)
    return {"alpha": np.ones(5), "factors": (densities, np.ones(count))}


CASES: dict[str, tuple[str, Callable[[], Arguments]]] = {
    "manual-10": ("sample", lambda: dirichlet(SUITE["manual-10"]())),
    **{f"calibration-{n}": ("sample", lambda n=n: dirichlet(calibration(n, 3))) for n in (1000, 10_000)},
    **{
        f"Uniform, {count:,} facets in {n} variables": ("sample", partial(facets, n, count))
        for n, count in ((3, 20), (20, 300), (20, 3000))
    },
    **{f"groups, {n} ordered binomials": ("sample", partial(ordered_binomials, n)) for n in (3, 20, 200)},
    **{f"factors, {n:,} observations": ("sample", partial(mixture, n)) for n in (20, 1000, 10_000)},
    **{
        f"log_mass, 3 intervals on {n:,} units": ("mass", lambda n=n: dirichlet(intervals(n, 3)))
        for n in (10, 200, 2000)
    },
}


def in_python(job: str, arguments: Arguments) -> float:
    """Returns the last number of the result."""
    model = (pk.ConstrainedDirichlet if "alpha" in arguments else pk.Uniform)(**arguments)
    if job == "mass":
        return model.log_mass(rng=0, workers=1).value
    return model.sample(rng=0, workers=1).draws[-1, -1, -1]


def time_program(job: str, arguments: Arguments) -> tuple[float, float] | None:
    """Its seconds, and the last number of its result. Reading the problem is left out."""
    if not (program := shutil.which("time_interfaces")):
        return None
    arrays = {name: value for name, value in arguments.items() if name != "factors"}
    words: list[object] = []
    for name, value in (
        arrays | dict(zip(("M", "powers"), arguments.get("factors", ()), strict=False))
    ).items():
        matrix = np.reshape(value, (len(value), -1))
        words += [name, *matrix.shape, *matrix.ravel().tolist()]
    printed = subprocess.check_output([program, job, str(BUDGET)], input=" ".join(map(str, words)), text=True)
    seconds, result = map(float, printed.split())
    return seconds, result


def time_command(job: str, arguments: Arguments) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path, name = Path(folder, "problem.json"), "bayes-factor" if job == "mass" else job
        path.write_text(json.dumps(arguments, default=np.ndarray.tolist))
        command = [sys.executable, "-m", "polyakit", name, path, "--seed", "0", "--workers", "1"]
        return best_time(lambda: subprocess.check_output(command), 1, BUDGET)


def interfaces(names: list[str]) -> None:
    titles = "C++, ms", "Python, ms", "command with its summary, ms"
    print_header("4,000 draws or a mass to 1%, set-up included", *titles)
    for name, (job, make) in CASES.items():
        if not any(part in name for part in names or [""]):
            continue
        arguments, compiled = make(), "not built"
        result = in_python(job, arguments)
        if timing := time_program(job, arguments):
            # Another instruction set may round its way to other draws, or another kernel.
            note = "" if math.isclose(timing[1], result, rel_tol=1e-6) else " (other draws)"
            compiled = f"{1e3 * timing[0]:,.1f}{note}"
        others = best_time(partial(in_python, job, arguments), 1, BUDGET), time_command(job, arguments)
        print_row(name, compiled, *(f"{1e3 * seconds:,.1f}" for seconds in others))
    timer = "import time, numpy; t = time.perf_counter(); import polyakit; print(time.perf_counter() - t)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", timer])) for _ in range(5))
    print(f"\n`import polyakit` adds {1e3 * seconds:.0f} ms to importing NumPy.")
