"""The cost of an effective draw: its time over that of one unconstrained NumPy draw with the same alpha."""

from __future__ import annotations

import argparse
import time
from dataclasses import dataclass

import numpy as np
from family_problems import FAMILIES
from hard_problems import HARD
from interfaces import interfaces
from problems import NEARBY, SUITE, Array, Problem, calibration
from timing import best_time, print_header, print_row, time_limit

import polyakit as pk
from polyakit._report.summary import summarize


def numpy_draw_time(alpha: Array) -> float:
    rng, count = np.random.default_rng(0), max(4, 400_000 // len(alpha))
    return best_time(lambda: rng.dirichlet(alpha, count)) / count


def least_ess(draws: Array) -> float:
    """Over up to 100 coordinates and 16 linear functionals. The shape is (chains, draws, n)."""
    rng, n = np.random.default_rng(1), draws.shape[-1]
    ramps = np.linspace(-1, 1, n)[:, None] ** np.arange(1, 5)
    functionals = draws @ np.hstack([rng.normal(size=(n, 12)), ramps])
    values = np.concatenate([draws[..., rng.permutation(n)[:100]], functionals], axis=-1)
    varies = values.std(axis=(0, 1)) > 1e-10  # The constraints fix some of them, but for rounding.
    return float(summarize(values[..., varies], range(varies.sum()))["ess"].min())


@dataclass(frozen=True)
class Timing:
    run: pk.Run
    first_seconds: float  # Reduction, set-up and warm-up.
    ess_per_draw: float
    steady_rate: float  # Effective draws a second.
    rate: float  # The same, with the first seconds included.


def time_polyakit(problem: Problem, method: str = "auto", seconds: float = 2, seed: int = 0) -> Timing:
    """One thread. Draws go in pieces of 3 MB, as NumPy's do."""
    piece = max(16, 400_000 // len(problem.alpha))
    start = time.perf_counter()
    posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
    run = posterior.sample(0, chains=1, method=method, rng=seed, workers=1)
    first_seconds, count, kept = time.perf_counter() - start, 0, []
    step = 16
    while time.perf_counter() - start < first_seconds + seconds or count < 500:
        run = run.resume(step := min(2 * step, max(piece, 128)), workers=1)
        if count < 30_000 and count * len(problem.alpha) < 1e8:
            kept.append(run.draws)
        count += step
    elapsed = time.perf_counter() - start
    draws = np.concatenate(kept, axis=1)
    ess_per_draw = min(1, least_ess(draws) / draws.shape[1])
    effective = ess_per_draw * count
    return Timing(
        run, first_seconds, ess_per_draw, effective / (elapsed - first_seconds), effective / elapsed
    )


def cost(problem: Problem, rate: float) -> float:
    return 1 / (rate * numpy_draw_time(problem.alpha))


def suite(names: list[str]) -> None:
    print_header("problem", "kernel", "set-up, s", "effective draws a second", "cost", "cost nearby")
    for name in names or SUITE:
        timing = time_polyakit(problem := SUITE[name]())
        cells = [
            timing.run.kernel,
            f"{timing.first_seconds:.3f}",
            f"{timing.rate:,.0f}",
            f"{cost(problem, timing.rate):.1f}",
        ]
        other = NEARBY[name]() if name in NEARBY else problem
        print_row(name, *cells, f"{cost(other, time_polyakit(other, seed=1).rate):.1f}")


def family_cells(problem: Problem, seed: int) -> list[str]:
    """The kernel, the set-up, and the cost after it."""
    try:
        with time_limit(30):
            timing = time_polyakit(problem, seconds=1, seed=seed)
    except (TimeoutError, pk.MixingError) as error:
        return [str(error) if isinstance(error, TimeoutError) else "refused", "", ""]
    return [timing.run.kernel, f"{timing.first_seconds:.2f}", f"{cost(problem, timing.steady_rate):,.1f}"]


def families(names: list[str]) -> None:
    print_header("problem", "kernel", "set-up, s", "cost", "target", "set-up nearby, s", "cost nearby")
    for place, (name, (make, size, target)) in enumerate(FAMILIES.items()):
        if not names or name in names:
            cells = family_cells(make(size, 0), 0)
            kernel, seconds, nearby = family_cells(make(round(size * (0.85, 1.15)[place % 2]), 1), 1)
            note = "" if kernel == cells[0] else f" ({kernel})"
            print_row(name, *cells, f"{target:,}", seconds, nearby + note)


def hard(names: list[str]) -> None:
    print_header("problem", "kernel", "set-up, s", "effective draws a second after it", "cost")
    for name in names or HARD:
        timing = time_polyakit(problem := HARD[name](1), seconds=1)
        rate = timing.steady_rate
        print_row(
            name,
            timing.run.kernel,
            f"{timing.first_seconds:.2f}",
            f"{rate:,.0f}",
            f"{cost(problem, rate):.1f}",
        )


def rate_within(seconds: float, problem: Problem, method: str) -> float:
    """Zero if the method does not mix, or takes longer than this for its warm-up and 500 draws."""
    try:
        with time_limit(seconds):
            return time_polyakit(problem, method, seconds=0.3).steady_rate
    except (TimeoutError, pk.MixingError):
        return 0


def methods(names: list[str]) -> None:
    fixed = ["tilt", "hit_and_run", "billiard"]
    print_header("rate over the automatic choice's", *fixed)
    for name in names or [name for name in SUITE if name != "calibration-100000"]:
        automatic = rate_within(60, problem := SUITE[name](), "auto")
        rates = [rate_within(1.5, problem, method) for method in fixed]
        print_row(name, *(f"{rate / automatic:.2f}" if rate else "slow" for rate in rates))


def scaling(_: list[str]) -> None:
    print_header("n, with 10 known means", "set-up, s", "ns for each variable and effective draw")
    for n in (10**3, 10**4, 10**5, 10**6):
        problem, outmat = calibration(n, 10), np.random.default_rng(0).normal(size=(2, n))
        start = time.perf_counter()
        posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
        run = posterior.sample(0, chains=1, outmat=outmat, rng=0, workers=1)
        middle = time.perf_counter()
        run = run.resume(max(400, 4 * 10**7 // n), workers=1)
        seconds = (time.perf_counter() - middle) / min(run.summary()["ess"].mean(), run.draws.shape[1])
        print_row(f"{n:,}", f"{middle - start:.2f}", f"{1e9 * seconds / n:.1f}")


def main() -> None:
    tables = {table.__name__: table for table in (suite, families, methods, scaling, interfaces, hard)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables)
    parser.add_argument("problems", nargs="*")
    options = parser.parse_args()
    for name in [options.table] if options.table else tables:
        tables[name](options.problems)


if __name__ == "__main__":
    main()
