"""Draws from a Dirichlet distribution under linear constraints, and prints a summary of the draws.

The problem is a JSON or TOML file. Only alpha is needed; p >= 0 and sum(p) = 1 always hold.

  {"alpha": [2, 3, 1],
   "A_ub": [[1, -1, 0]], "b_ub": [0],        A_ub p <= b_ub
   "A_eq": [[0, 0, 1]], "b_eq": ["1/3"],     A_eq p = b_eq; a string is an exact number
   "bounds": [0.1, null],                    for every p[j], or a pair for each
   "outmat": [[1, 2, 3]], "names": ["mean"]} record outmat p in place of p; name the outputs

  polyakit sample problem.json --draws 1000 --seed 1 --out run.npz
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import get_args

import numpy as np

from .._arguments import whole_number
from .._dirichlet import ConstrainedDirichlet, Method
from .._draws import summarize
from .._files import whole_file, write_csv
from ._output import add_common_options, check_files, print_table, save_plot
from ._problem import read_problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("problem", type=Path, metavar="PROBLEM", help="a .json or .toml file")
    parser.add_argument("--draws", type=int, default=1000, metavar="N", help="in each chain (default: 1000)")
    parser.add_argument("--chains", type=int, default=4, metavar="N", help="default: 4")
    parser.add_argument("--method", choices=get_args(Method), default="auto", help="default: auto")
    parser.add_argument("--thin", type=int, metavar="N", help="sweeps a draw (default: the warm-up's choice)")
    parser.add_argument("--batch-length", type=int, default=1, metavar="N", help="record means of N draws")
    add_common_options(parser, out="save the draws: .npz, .npy or .csv")


def run(options: argparse.Namespace) -> None:
    import pandas as pd

    check_files(options, [options.problem], out=(".npz", ".csv", ".npy"))
    problem = read_problem(options.problem)
    outmat, names = problem.pop("outmat", None), problem.pop("names", None)
    warmed_up = ConstrainedDirichlet(**problem).sample(
        0,
        chains=options.chains,
        outmat=outmat,
        batch_length=options.batch_length,
        method=options.method,
        thin=options.thin,
        rng=options.seed,
        workers=options.workers,
    )
    width = warmed_up.draws.shape[-1]
    names = list(warmed_up.names) if names is None else names
    if not (isinstance(names, list) and len(names) == width and all(isinstance(name, str) for name in names)):
        raise ValueError(f"names must be a list of {width} strings, one for each output")
    result = warmed_up.resume(whole_number(options.draws, "draws", least=1), workers=options.workers)

    ending = options.out and options.out.suffix.lower()
    if ending == ".npz":
        with whole_file(options.out) as file:
            np.savez(file, draws=result.draws)
    elif ending == ".npy":
        with whole_file(options.out) as file:
            np.save(file, result.draws)
    elif ending == ".csv":
        table = pd.DataFrame(result.draws.reshape(-1, width), columns=names, copy=False)
        table.insert(0, "chain", np.repeat(np.arange(options.chains), options.draws), allow_duplicates=True)
        write_csv(table, options.out)
    if options.plot:
        from .._plots import plot_draws

        save_plot(plot_draws(result.draws, names, simplex=outmat is None), options.plot)
    print_table(summarize(result.draws, names).reset_index(names="name"), options)
