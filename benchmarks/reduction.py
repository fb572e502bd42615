"""Times `pk.Polytope` beside one floating-point feasibility solve by SciPy's HiGHS, which proves less.

`python benchmarks/reduction.py [NAME...]` runs the problems whose names contain any NAME.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from reduction_problems import CASES, IN_SPACE, Arguments
from scipy import sparse
from scipy.optimize import linprog
from timing import best_time

import polyakit as pk

PEER_SECONDS = 2


def reduce(arguments: Arguments) -> None:
    with suppress(pk.InfeasibleError):
        (pk.Polytope if "n" in arguments else pk.Polytope.in_space)(**arguments)


def solve_with_highs(arguments: Arguments) -> None:
    def rounded(value: Any) -> Any:
        return value if sparse.issparse(value) else np.asarray(value, dtype=float)

    if "n" not in arguments:
        n = arguments.get("A_ub", arguments.get("A_eq")).shape[1]
        linprog(np.zeros(n), **arguments, options={"time_limit": PEER_SECONDS})
        return
    n, given = arguments["n"], {key: value for key, value in arguments.items() if key[1:2] == "_"}
    given = {"A_eq": np.empty((0, n)), "b_eq": []} | {key: rounded(value) for key, value in given.items()}
    given["A_eq"] = sparse.vstack([sparse.csr_array(given["A_eq"]), np.ones((1, n))])
    given["b_eq"] = np.r_[given["b_eq"], 1]
    bounds = arguments.get("bounds", (0, None))
    bounds = [bound and float(Fraction(bound)) for bound in bounds] if isinstance(bounds, tuple) else bounds
    linprog(np.zeros(n), **given, bounds=bounds, options={"time_limit": PEER_SECONDS})


seconds = partial(best_time, runs=1, budget=0.1)


def main(*names: str) -> None:
    print("| problem | polyakit, ms | HiGHS over polyakit |\n|---|--:|--:|")
    for name, make in (CASES | IN_SPACE).items():
        if any(part in name for part in names or [""]):
            arguments = make()
            ours, theirs = (seconds(partial(job, arguments)) for job in (reduce, solve_with_highs))
            ratio = f"over {PEER_SECONDS / ours:.1f}" if theirs > PEER_SECONDS else f"{theirs / ours:.1f}"
            print(f"| {name} | {1000 * ours:.{2 if ours < 0.01 else 0}f} | {ratio} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
