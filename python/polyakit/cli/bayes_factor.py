"""Prints the Bayes factor of linear constraints on a multinomial, against no constraints.

The problem is a JSON or TOML file, with constraints as for `polyakit sample`.

  {"counts": [15, 11, 4],
   "prior": 1,                               for every cell, or one for each (default: 1)
   "A_ub": [[-1, 1, 0], [0, -1, 1]], "b_ub": [0, 0]}

With alpha in place of counts and prior, it prints the mass of the constraints under that Dirichlet.

  polyakit bayes-factor problem.json --se 0.01 --seed 1
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from .._bayes_factor import log_bayes_factor
from .._dirichlet import ConstrainedDirichlet
from .._run.workers import Workers
from ._output import add_running_options, print_table
from ._problem import read_problem
from ._workers import add_mpi_option, run_on_workers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("problem", type=Path, metavar="PROBLEM", help="a .json or .toml file")
    parser.add_argument(
        "--se", type=float, default=0.01, metavar="X", help="the standard error of the log (default: 0.01)"
    )
    add_mpi_option(parser)
    add_running_options(parser)


def run(options: argparse.Namespace) -> None:
    run_on_workers(_estimate, options)


def _estimate(options: argparse.Namespace, workers: Workers) -> None:
    import pandas as pd

    problem = read_problem(options.problem, needed=("counts", "alpha"), extra=("prior",))
    for key in ("outmat", "names"):  # They let `polyakit sample` share the file.
        problem.pop(key, None)
    running = {"se": options.se, "rng": options.seed, "workers": workers}
    if "alpha" not in problem:
        name, result = "bayes_factor", log_bayes_factor(**problem, **running)
    elif "counts" in problem or "prior" in problem:
        raise ValueError(f"{options.problem} must have either alpha, or counts and their prior")
    else:
        name, result = "mass", ConstrainedDirichlet(**problem).log_mass(**running)
    with np.errstate(over="ignore"):
        value = np.exp(result.value) or np.nan  # Beyond the doubles, only the log is shown.
    print_table(pd.DataFrame([{name: value, f"log_{name}": result.value, "se": result.se}]), options)
