"""The cost of an effective draw: its time over that of one unconstrained NumPy draw with the same alpha."""

from __future__ import annotations

import argparse
import time
from dataclasses import dataclass

import numpy as np
from problems import SUITE, Array, Problem

import polyakit as pk
from polyakit._draws import summarize


def best_time(action, repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def numpy_draw_time(alpha: Array) -> float:
    rng, count = np.random.default_rng(0), max(4, 400_000 // len(alpha))
    return best_time(lambda: rng.dirichlet(alpha, count)) / count


def least_ess(draws: Array) -> float:
    """Over up to 100 coordinates and 16 linear functionals. The shape is (chains, draws, n)."""
    rng, n = np.random.default_rng(1), draws.shape[-1]
    ramps = np.linspace(-1, 1, n)[:, None] ** np.arange(1, 5)
    functionals = draws @ np.hstack([rng.normal(size=(n, 12)), ramps])
    values = np.concatenate([draws[..., rng.permutation(n)[:100]], functionals], axis=-1)
    varies = values.std(axis=(0, 1)) > 1e-9 * np.abs(values).max(axis=(0, 1))
    return float(summarize(values[..., varies], range(varies.sum()))["ess"].min())


@dataclass(frozen=True)
class Timing:
    run: pk.Run
    first_seconds: float  # Reduction, set-up and warm-up.
    ess_per_draw: float
    rate: float  # Effective draws a second, the first seconds included.


def time_polyakit(problem: Problem, method: str = "auto", seconds: float = 2, seed: int = 0) -> Timing:
    """One thread. Draws go in pieces of 3 MB, as NumPy's do."""
    piece = max(16, 400_000 // len(problem.alpha))
    start = time.perf_counter()
    posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
    run = posterior.sample(0, chains=1, method=method, rng=seed, workers=1)
    first_seconds, count, kept = time.perf_counter() - start, 0, []
    step = 16
    while time.perf_counter() - start < first_seconds + seconds:
        run = run.resume(step := min(2 * step, max(piece, 128)), workers=1)
        if count < 30_000 and count * len(problem.alpha) < 1e8:
            kept.append(run.draws)
        count += step
    elapsed = time.perf_counter() - start
    draws = np.concatenate(kept, axis=1)
    ess_per_draw = min(1, least_ess(draws) / draws.shape[1])
    return Timing(run, first_seconds, ess_per_draw, ess_per_draw * count / elapsed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(SUITE))
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| problem | kernel | thin | set-up, s | ESS a draw | effective draws a second | cost |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in options.problems:
        problem = SUITE[name]()
        timing = time_polyakit(problem, options.method, options.seconds, options.seed)
        cost = 1 / (timing.rate * numpy_draw_time(problem.alpha))
        print(
            f"| {name} | {timing.run.kernel} | {timing.run.thin} | {timing.first_seconds:.3f} "
            f"| {timing.ess_per_draw:.2f} | {timing.rate:,.0f} | {cost:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
