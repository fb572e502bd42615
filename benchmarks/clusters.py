"""Two workers beside two separate processes, and the costs that decide how far a run scales."""

from __future__ import annotations

import argparse
import multiprocessing
import pickle
import tempfile
import time
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

import numpy as np
from problems import SUITE

import polyakit as pk

SPAWN = multiprocessing.get_context("spawn")


def timed(action, *arguments, **options) -> float:
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def alone(run: pk.Run, draws: int, barrier) -> None:
    barrier.wait()
    run.resume(draws, workers=1)
    barrier.wait()


def separate_processes(run: pk.Run, draws: int) -> float:
    """The clock starts when both are set up, and nothing passes between them."""
    barrier = SPAWN.Barrier(3)
    processes = [SPAWN.Process(target=alone, args=(run, draws, barrier)) for _ in range(2)]
    for process in processes:
        process.start()
    barrier.wait()
    seconds = timed(barrier.wait)
    for process in processes:
        process.join()
    return seconds


def threads(run: pk.Run, draws: int) -> float:
    return timed(run.resume, draws, workers=2)


def on_executor(executor, run: pk.Run, draws: int, **options) -> float:
    """The workers have started, but their set-up of the problem counts."""
    run.resume(2, workers=executor)
    return timed(run.resume, draws, workers=executor, **options)


def process_pool(run: pk.Run, draws: int, **options) -> float:
    with ProcessPoolExecutor(2, mp_context=SPAWN) as pool:
        return on_executor(pool, run, draws, **options)


def checkpointed_pool(run: pk.Run, draws: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return process_pool(run, draws, checkpoint=Path(folder, "job.npz"))


def dask(run: pk.Run, draws: int) -> float:
    from distributed import Client

    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        return on_executor(client.get_executor(), run, draws)


def mpi(run: pk.Run, draws: int) -> float:
    """Needs: mpiexec -n 3 python -m mpi4py.futures benchmarks/clusters.py mpi"""
    from mpi4py.futures import MPIPoolExecutor

    with MPIPoolExecutor() as ranks:
        return on_executor(ranks, run, draws)


class Meter:
    """An executor that runs each task here, and notes its sizes and times."""

    def __init__(self) -> None:
        self.tasks = []

    def submit(self, task) -> Future:
        future, message = Future(), pickle.dumps(task, protocol=5)
        seconds = timed(lambda: future.set_result(task()))
        returned = len(pickle.dumps(future.result(), protocol=5))
        self.tasks.append((len(message) / 1e6, returned / 1e6, seconds))
        return future


def print_costs(run: pk.Run) -> None:
    meter = Meter()
    seconds = timed(run.posterior.sample, 1, chains=1, outmat=run.outmat, rng=0, workers=meter)
    print("| step | sent, MB | returned, MB | seconds |\n|---|--:|--:|--:|")
    print(f"| warm-up, on the caller | | | {seconds - sum(task[2] for task in meter.tasks):.2f} |")
    for name, task in zip(["a worker's set-up and burn-in", "a round of one draw"], meter.tasks, strict=True):
        print("| {} | {:.1f} | {:.1f} | {:.2f} |".format(name, *task))


WAYS = {way.__name__: way for way in (threads, process_pool, checkpointed_pool, dask, mpi)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "ways", nargs="*", default=["threads", "process_pool", "checkpointed_pool"], help=", ".join(WAYS)
    )
    parser.add_argument("--problem", default="calibration-100000")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    problem = SUITE[options.problem]()
    posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
    outmat = np.random.default_rng(0).normal(size=(3, len(problem.alpha)))
    one, two = (posterior.sample(0, chains=chains, outmat=outmat, rng=0) for chains in (1, 2))
    draws = int(64 * options.seconds / timed(one.resume, 64))
    print_costs(one)
    print("\n| two workers | draws a second | of two separate processes |\n|---|--:|--:|")
    limit = separate_processes(one, draws)
    print(f"| separate processes | {2 * draws / limit:,.0f} | |")
    for name in options.ways:
        seconds = WAYS[name](two, draws)
        print(
            f"| {name.replace('_', ' ')} | {2 * draws / seconds:,.0f} | {limit / seconds:.0%} |", flush=True
        )


if __name__ == "__main__":
    main()
