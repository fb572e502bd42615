"""One draw from a new problem of ten bounded shares, set-up included, and where its time goes."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from problems import Array
from timing import print_header, print_row

import polyakit as pk
from polyakit._native import core

SHARES, PROBLEMS = 10, 300


def timed(job: Callable[[Any], Any], inputs: Sequence[Any]) -> tuple[float, list[Any]]:
    """The median microseconds of the processor that the job takes, and its results."""
    times, results = [], []
    for item in inputs:
        start = time.process_time()
        results.append(job(item))
        times.append(time.process_time() - start)
    return 1e6 * float(np.median(times)), results


def microseconds(limits: list[Array], rng: np.random.Generator) -> dict[str, float]:
    alpha, none = np.ones(SHARES), np.empty((0, SHARES))

    def make(bounds: Array) -> pk.ConstrainedDirichlet:
        return pk.ConstrainedDirichlet(alpha, bounds=bounds)

    by_sample, _ = timed(lambda bounds: make(bounds).sample(1, chains=1, rng=rng), limits)
    by_chain, _ = timed(lambda bounds: make(bounds).chain(rng=rng).step(), limits)
    building, models = timed(make, limits)
    reducing, _ = timed(lambda model: model.polytope._constraints.to_native().reduce(), models)
    centring, _ = timed(lambda model: core.sample.Distribution(*model._native_arguments()), models)
    warming, samplers = timed(lambda model: model._native.warm_up("auto", 0, none, 0, 1), models)
    burning, _ = timed(lambda sampler: sampler.start(0, 0, 1, none, sampler.tuning()["burn_in"], 1), samplers)
    return {
        "`sample(1, chains=1)`": by_sample,
        "`chain().step()`": by_chain,
        "reading the arguments": building - reducing - centring,
        "reduction": reducing,
        "centre": centring,
        "warm-up": warming,
        "burn-in": burning,
    }


def main() -> None:
    """The bounds are random, in multiples of the average share."""
    rng = np.random.default_rng(0)
    kinds = {"loose": ((0, 1.5), (0.5, 4)), "tight": ((0.3, 1.1), (0.9, 1.7))}
    columns = [
        microseconds(list(rng.uniform(*ends, (PROBLEMS, SHARES, 2)) / SHARES), rng) for ends in kinds.values()
    ]
    print_header("median microseconds", *(f"{kind} bounds" for kind in kinds))
    for name in columns[0]:
        print_row(name, *(f"{column[name]:,.0f}" for column in columns))


if __name__ == "__main__":
    main()
