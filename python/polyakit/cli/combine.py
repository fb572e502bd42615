"""Combines draws from the posteriors of shards of a data set into draws from the whole posterior.

Each file holds one shard's draws, or with --chains one chain's: CmdStan output, ArviZ's .nc, a table,
a .npy array or a saved run.
Each shard must have used the prior raised to 1 / (number of shards).
With --stan-model, the model is run on each shard's data to verify the result. From draws alone, a result
whose likely error is over one posterior standard deviation is refused.

  polyakit combine shard*.csv --stan-model ./model --out combined.csv
  polyakit combine shard*.csv --columns beta --log-density lp__ --plot marginals.png
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from .._combine.combiner import METHODS, combine
from .._storage.files import whole_file, write_csv
from ._input import add_table_options, table_file
from ._output import add_common_options, check_files, print_table, save_plot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="SHARD", help="a file of draws")
    parser.add_argument("--chains", type=int, metavar="N", help="how many files in a row are one shard's")
    parser.add_argument("--method", choices=METHODS, default="auto", help="default: auto")
    parser.add_argument(
        "--columns",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the columns to combine, by name or position from 0; beta stands for beta.1, beta.2, ...",
    )
    parser.add_argument("--stan-model", type=Path, metavar="PROGRAM", help="auto: the compiled CmdStan model")
    parser.add_argument(
        "--stan-data",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="each shard's data for --stan-model (default: the file that its draws name)",
    )
    parser.add_argument("--log-density", metavar="COLUMN", help="auto: the column with the log density")
    parser.add_argument("--shuffle", action="store_true", help="linear methods: pair the draws at random")
    parser.add_argument(
        "--bandwidth",
        nargs="+",
        type=float,
        metavar="SD",
        help="semiparametric: the kernel's width, for all columns or for each (default: Silverman's rule)",
    )
    parser.add_argument("--no-anneal", action="store_true", help="semiparametric: keep the width fixed")
    parser.add_argument("--force", action="store_true", help="give a result even if it cannot be trusted")
    add_table_options(parser)
    add_common_options(parser, out="save the combined draws: .csv or .npy")


def run(options: argparse.Namespace) -> None:
    model = [options.stan_model] if options.stan_model else []
    check_files(options, [*options.shards, *model, *(options.stan_data or [])], out=(".csv", ".npy"))
    result = combine(
        [table_file(path, options) for path in options.shards],
        options.method,
        chains=options.chains,
        columns=options.columns and [int(name) if name.isdecimal() else name for name in options.columns],
        log_density=options.log_density,
        stan_model=options.stan_model,
        stan_data=options.stan_data,
        shuffle=options.shuffle,
        bandwidth=options.bandwidth,
        anneal=not options.no_anneal,
        force=options.force,
        rng=options.seed,
        workers=options.workers,
    )
    if options.out and options.out.suffix.lower() == ".npy":
        with whole_file(options.out) as file:
            np.save(file, result.draws)
    elif options.out:
        write_csv(result.to_frame(), options.out)
    if options.plot:
        save_plot(result.plot(), options.plot)
    print_table(result.summary().drop(columns="r_hat").reset_index(names="column"), options)
    firsts = options.shards[:: options.chains]
    if not options.json and len(firsts) > 1:
        worst = firsts[result.worst_shard]
        print(f"\n{len(result.draws)} draws from {len(firsts)} shards.", end=" ")
        if result.verified:
            print("Verified by their own densities.")
        else:
            print(f"Not verified. Least overlap: {result.overlap:.2g}, with {worst}")
        if result.derived:
            print("Worked out from the other columns:", ", ".join(map(str, result.derived)))
