"""Times `pk.Uniform` by the processor's clock, on one thread: made-up polytopes, and those of a folder.

There, each flux_*.npz has the sparse rows of S in S v = 0 (`data`, `indices`, `indptr`) and `bounds` on v.
weak_orders.npz has `counts` of trinomials, a row a person, and `A` and `b` in A x <= b, where x is the first
two probabilities of each trinomial. Small networks are also given to hopsy, as in peers.py.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from peers import NoFigure, cell, python_runs, ratio
from problems import Array
from reduction_problems import Arguments, ball, birkhoff
from scipy import sparse
from timing import print_header, print_row, time_limit

import polyakit as pk
from polyakit._report.summary import summarize

PATIENCE = 120  # Seconds for one polytope.
LEAST_DRAWS, MOST_DRAWS = 1000, 50_000
MOST_PEER_REACTIONS = 200  # hopsy's own rounding of a larger network is too slow to wait for.

MADE_UP: dict[str, Callable[[], Arguments]] = {
    "Birkhoff's polytope, side 20": partial(birkhoff, 20),
    "3,000 random planes that touch a ball": partial(ball, 20, 3000),
    "100,000 such planes": partial(ball, 20, 100_000),
}


def network(path: Path) -> Arguments:
    stored = np.load(path)
    shape = len(stored["indptr"]) - 1, len(stored["bounds"])
    rows = sparse.csr_array((stored["data"], stored["indices"], stored["indptr"]), shape)
    return {"A_eq": rows, "b_eq": np.zeros(shape[0]), "bounds": stored["bounds"]}


def slowest_ess(draws: Array, polytope: pk.Polytope) -> float:
    """Over every coordinate that the constraints leave free."""
    free = np.setdiff1d(np.arange(polytope.n), polytope.fixed_variables)
    return float(summarize(draws[..., free], range(len(free)))["ess"].min())


def largest_z(ours: Array, theirs: Array) -> float:
    """Between the means of the coordinates that vary. The shapes are (chains, draws, n)."""
    varies = ours.std(axis=(0, 1)) > 1e-10
    first, second = (summarize(draws[..., varies], range(varies.sum())) for draws in (ours, theirs))
    return float((abs(first["mean"] - second["mean"]) / np.hypot(first["mcse"], second["mcse"])).max())


def steady_run(name: str, arguments: Arguments) -> tuple[pk.Run, float]:
    """Prints a row. Returns the draws of a second or more, and the slowest coordinate's rate."""
    clock = [time.process_time()]

    def lap() -> float:
        clock.append(time.process_time())
        return clock[-1] - clock[-2]

    region, building = pk.Uniform(**arguments), lap()
    run, warming = region.sample(0, chains=1, rng=0, workers=1), lap()
    run, seconds = run.resume(count := LEAST_DRAWS, workers=1), lap()
    if seconds < 1 / 2:
        run, seconds = run.resume(count := min(int(count / seconds), MOST_DRAWS), workers=1), lap()
    polytope = region.polytope
    rate = min(slowest_ess(run.draws, polytope), count) / seconds
    print_row(name, polytope.n, polytope.dim, run.kernel, f"{building:.2f}", f"{warming:.2f}", cell(rate))
    return run, rate


def beside_hopsy(name: str, arguments: Arguments, run: pk.Run, rate: float) -> None:
    polytope, (low, high) = run.posterior.polytope, arguments["bounds"].T
    limits = {"a_ub": np.vstack([np.eye(polytope.n), -np.eye(polytope.n)]), "b_ub": np.r_[high, -low]}
    try:
        runs = python_runs("hopsy", a_eq=arguments["A_eq"].toarray(), b_eq=arguments["b_eq"], **limits)
    except NoFigure as reason:
        print_row(name, cell(rate), reason, "", "")
        return
    rates = [slowest_ess(draws[None], polytope) / seconds for draws, seconds in runs]
    z = largest_z(run.draws, runs[np.argmax(rates)].draws[None])
    print_row(name, cell(rate), cell(max(rates)), ratio(rate, *rates), f"{z:.1f}")


def weak_orders(path: Path) -> None:
    stored = np.load(path)
    rows, sides, counts = stored["A"], stored["b"], stored["counts"][0]
    padded = np.insert(rows, np.arange(2, rows.shape[1] + 1, 2), 0, axis=1)
    models: dict[str, Callable[[], pk.ConstrainedDirichlet | pk.Uniform]] = {
        "the first person's posterior": lambda: pk.ConstrainedDirichlet(
            counts + 1, groups=np.arange(len(counts)) // 3, A_ub=padded, b_ub=sides
        ),
        "uniform": lambda: pk.Uniform(rows, sides),
    }
    print_header("weak orders: 4,000 draws, set-up included", "kernel", "seconds", "least effective draws")
    for name, make in models.items():
        start = time.process_time()
        run = make().sample(rng=0, workers=1)
        seconds, ess = time.process_time() - start, slowest_ess(run.draws, run.posterior.polytope)
        print_row(name, run.kernel, f"{seconds:.2f}", cell(ess))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    if folder and not folder.is_dir():
        parser.error(f"{folder} is not a folder")
    made_up = {name: make() for name, make in MADE_UP.items()}
    networks = {path.stem: network(path) for path in sorted(folder.glob("flux_*.npz") if folder else ())}

    titles = "variables", "dimension", "kernel", "set-up, s", "warm-up, s", "slowest coordinate's rate"
    print_header("polytope", *titles)
    small = []
    for name, arguments in (made_up | networks).items():
        try:
            with time_limit(PATIENCE):
                run, rate = steady_run(name, arguments)
        except (TimeoutError, pk.MixingError) as error:
            print_row(name, "", "", error if isinstance(error, TimeoutError) else "refused", "", "", "")
            continue
        if name in networks and run.posterior.polytope.n <= MOST_PEER_REACTIONS:
            small.append((name, arguments, run, rate))

    if small:
        print_header("slowest flux's rate", "polyakit", "hopsy", "ratio", "largest z between the means")
    for case in small:
        beside_hopsy(*case)

    if folder and (path := folder / "weak_orders.npz").exists():
        weak_orders(path)


if __name__ == "__main__":
    main()
