"""The processor's time for the default 4,000 draws on one thread, set-up included, over random problems."""

from __future__ import annotations

import argparse
import math
import time
from typing import NamedTuple

import numpy as np
from family_problems import random_problem
from timing import print_header, print_row, time_limit

import polyakit as pk

QUICK, PATIENCE = 0.1, 10  # Seconds.
LISTED = 12


class Outcome(NamedTuple):
    seconds: float  # Infinite if there were no draws.
    seed: int
    name: str
    variables: int
    rows: int
    kernel: str  # Or why there were none.


def attempt(seed: int) -> Outcome:
    name, problem = random_problem(seed)
    start = time.process_time()
    try:
        with time_limit(PATIENCE):
            run = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints).sample(rng=seed, workers=1)
        seconds, kernel = time.process_time() - start, run.kernel
    except TimeoutError as error:
        seconds, kernel = math.inf, str(error)
    except (pk.MixingError, pk.InfeasibleError) as error:
        seconds, kernel = math.inf, type(error).__name__
    return Outcome(seconds, seed, name, len(problem.alpha), len(problem.b_ub) + len(problem.b_eq), kernel)


def print_shares(name: str, outcomes: list[Outcome]) -> None:
    seconds = np.array([outcome.seconds for outcome in outcomes])
    shares = (f"{np.mean(seconds <= limit):.1%}" for limit in (QUICK, 1, PATIENCE))
    print_row(name, len(seconds), f"{np.median(seconds):.3f}", *shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=300)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    options = parser.parse_args()
    outcomes = [attempt(options.first_seed + k) for k in range(options.count)]
    kinds: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        kinds.setdefault(outcome.name.partition(",")[0], []).append(outcome)
    print_header("kind", "problems", "median, s", *(f"within {limit} s" for limit in (QUICK, 1, PATIENCE)))
    for name, some in (kinds | {"all": outcomes}).items():
        print_shares(name, some)
    print_header("the slowest", "seed", "variables", "rows", "kernel", "seconds")
    for rank, (seconds, seed, name, *cells) in enumerate(sorted(outcomes, reverse=True)):
        if rank < LISTED or seconds > PATIENCE:
            print_row(name, seed, *cells, f"{seconds:.2f}" if seconds < math.inf else "")


if __name__ == "__main__":
    main()
