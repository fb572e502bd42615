"""Runs a subcommand on threads, or on MPI ranks."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

from .._run.workers import Workers


def add_mpi_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mpi", action="store_true", help="rank 0 hands the work to the other MPI ranks")


def run_on_workers(job: Callable[[argparse.Namespace, Workers], None], options: argparse.Namespace) -> None:
    if not options.mpi:
        return job(options, options.workers)
    if options.workers is not None:
        raise ValueError("--workers counts threads, and does not go with --mpi")
    try:
        from mpi4py.futures import MPICommExecutor
    except ModuleNotFoundError:
        raise ValueError("--mpi needs the package mpi4py") from None
    executor: Any  # None on every rank but 0, after it has served.
    with MPICommExecutor() as executor:
        if executor is not None:
            job(options, executor)
