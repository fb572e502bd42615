"""Draws from a Dirichlet distribution under linear constraints, and prints a summary of the draws.

The problem is a JSON or TOML file. With alpha, p >= 0 and sum(p) = 1 need no rows. Without it the draws are
uniform on the constraints' set, with no simplex implied; the bounds are then [0, null] unless given.

  {"alpha": [2, 3, 1],
   "A_ub": [[1, -1, 0]], "b_ub": [0],        A_ub p <= b_ub
   "A_eq": [[0, 0, 1]], "b_eq": ["1/3"],     A_eq p = b_eq; a string is an exact number
   "bounds": [0.1, null],                    for every p[j], or a pair for each
   "groups": ["a", "a", "b"],                each group sums to 1, in place of all p
   "factors": [[[1, 1, 0]], [4]],            [M, powers]: the density times prod (M p)^powers
   "sd_eq": [0.05],                          each b_eq was measured with this Gaussian error
   "outmat": [[1, 2, 3]], "names": ["mean"]} record outmat p in place of p; name the outputs

  polyakit sample problem.json --draws 1000 --seed 1 --out run.npz
  mpiexec -n 65 polyakit sample problem.json --chains 64 --mpi --checkpoint job.npz --out run.npz
"""

from __future__ import annotations

import argparse
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._arguments import whole_number
from .._dirichlet import ConstrainedDirichlet
from .._distribution import METHODS, Distribution
from .._run.outputs import Outputs
from .._run.workers import Workers
from .._storage.files import check_outputs, whole_file, write_csv
from .._uniform import Uniform
from ._output import add_common_options, check_files, print_table, save_plot
from ._problem import read_problem
from ._workers import add_mpi_option, run_on_workers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("problem", type=Path, metavar="PROBLEM", help="a .json or .toml file")
    parser.add_argument("--draws", type=int, default=1000, metavar="N", help="in each chain (default: 1000)")
    parser.add_argument("--chains", type=int, default=4, metavar="N", help="default: 4")
    parser.add_argument("--method", choices=METHODS, default="auto", help="default: auto")
    parser.add_argument("--thin", type=int, metavar="N", help="sweeps a draw (default: the warm-up's choice)")
    parser.add_argument("--batch-length", type=int, default=1, metavar="N", help="record means of N draws")
    parser.add_argument(
        "--checkpoint", type=Path, metavar="FILE", help="keep the run here as it goes, and go on from it"
    )
    add_mpi_option(parser)
    add_common_options(parser, out="save the run (.npz, for polyakit.load) or its draws (.npy, .csv)")


def run(options: argparse.Namespace) -> None:
    run_on_workers(_sample, options)


def _distribution(problem: dict[str, Any], path: Path) -> Distribution:
    if "alpha" in problem:
        return ConstrainedDirichlet(**problem)
    if extra := sorted(problem.keys() & {"groups", "factors", "sd_eq"}):
        raise ValueError(f"{path} has no alpha, which {extra[0]} needs")
    return Uniform(**problem)


def _sample(options: argparse.Namespace, workers: Workers) -> None:
    import pandas as pd

    check_files(options, [options.problem], out=(".npz", ".csv", ".npy"))
    check_outputs([options.out, options.plot, options.checkpoint], [options.problem])
    problem = read_problem(options.problem, needed=("alpha", "A_ub", "A_eq", "bounds"))
    outmat, names = problem.pop("outmat", None), problem.pop("names", None)
    posterior = _distribution(problem, options.problem)
    width = Outputs.read(outmat, 1, posterior.polytope.n).width
    are_strings = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if names is not None and not (are_strings and len(names) == width):
        raise ValueError(f"names must be a list of {width} strings, one for each output")
    names = names and [unicodedata.normalize("NFC", name.strip()) for name in names]
    result = posterior.sample(
        whole_number(options.draws, "draws", least=1),
        chains=options.chains,
        outmat=outmat,
        batch_length=options.batch_length,
        method=options.method,
        thin=options.thin,
        rng=options.seed,
        workers=workers,
        checkpoint=options.checkpoint,
    )
    result._outputs = replace(result._outputs, labels=names)
    names = list(result.names)

    ending = options.out and options.out.suffix.lower()
    if ending == ".npz":
        result.save(options.out)
    elif ending == ".npy":
        with whole_file(options.out) as file:
            np.save(file, result.draws)
    elif ending == ".csv":
        table = pd.DataFrame(result.draws.reshape(-1, width), columns=names, copy=False)
        table.insert(0, "chain", np.repeat(np.arange(options.chains), options.draws), allow_duplicates=True)
        write_csv(table, options.out)
    if options.plot:
        from .._report.plots import plot_draws

        save_plot(plot_draws(result.draws, names, simplex=result._variable == "p"), options.plot)
    print_table(result.summary().reset_index(names="name"), options)
