"""The mass of the set, simulated on threads or on an executor."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ._arguments import Floats, Seed, floats, seed_from, thread_count
from ._chain import public_mixing_errors
from ._native import core
from ._run.posterior import Posterior
from ._run.workers import Workers, is_executor, read_threads

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ._core.mass import Estimator

_Tasks: TypeAlias = list[tuple[int, int]]
_MOST_SHARES = 64  # Of one round's tasks, on an executor.


@dataclass(frozen=True)
class LogMass:
    """The natural log of a mass, or of a Bayes factor.

    Attributes
    ----------
    value : float
    se : float
        Its standard error, so nearly the relative error of ``exp(value)``. Of a closed form, it is the
        rounding error.
    """

    value: float
    se: float

    def __str__(self) -> str:
        decimals = min(max(1 - math.floor(math.log10(self.se)), 0), 8) if self.se > 0 else 8
        return f"{self.value:.{decimals}f} +- {self.se:.2g}"

    def __repr__(self) -> str:
        return f"<LogMass {self}>"


@public_mixing_errors()
def estimate_mass(
    posterior: Posterior, prior: Posterior | None, se: float, rng: Seed, workers: Workers
) -> LogMass:
    """The log mass of `posterior`, less that of `prior`."""
    error = floats(se, "se")
    if error.ndim:
        raise ValueError(f"se must be one number, but its shape is {error.shape}")
    threads = thread_count(None) if is_executor(workers) else read_threads(workers)
    seed = seed_from(rng)
    estimator = core.mass.plan(
        posterior._native, prior._native if prior else None, seed, float(error), threads
    )
    if not is_executor(workers):
        return LogMass(*estimator.estimate(lambda tasks: estimator.run(tasks, threads)))
    arguments = posterior._native_arguments(), prior._native_arguments() if prior else None
    recipe = _Recipe(os.urandom(16), *arguments, seed, float(error), estimator.fingerprint())
    return LogMass(*estimator.estimate(partial(_run_remotely, workers, estimator, recipe)))


class _Recipe(NamedTuple):
    key: bytes
    posterior: tuple[Any, ...]
    prior: tuple[Any, ...] | None
    seed: int
    se: float
    fingerprint: float


def _run_remotely(executor: Executor, estimator: Estimator, recipe: _Recipe, tasks: _Tasks) -> Floats:
    """Tasks come back to this process from a worker whose processor rounds its way to another plan."""
    count = min(len(tasks), _MOST_SHARES)
    futures = [executor.submit(partial(_serve, recipe, tasks[k::count])) for k in range(count)]
    try:
        shares = [
            estimator.run(tasks[k::count], 1) if (rows := future.result()) is None else rows
            for k, future in enumerate(futures)
        ]
    finally:
        for future in futures:
            future.cancel()
    return np.array([shares[t % count][t // count] for t in range(len(tasks))])


# The rest runs on a worker, which plans once for each call.

_planned: dict[bytes, Estimator | None] = {}


def _plan(recipe: _Recipe) -> Estimator | None:
    prior = core.sample.Distribution(*recipe.prior) if recipe.prior else None
    try:
        estimator = core.mass.plan(
            core.sample.Distribution(*recipe.posterior), prior, recipe.seed, recipe.se, 1
        )
    except core.sample.MixingError:
        return None
    return estimator if estimator.fingerprint() == recipe.fingerprint else None


def _serve(recipe: _Recipe, tasks: _Tasks) -> Floats | None:
    try:
        estimator = _planned[recipe.key]
    except KeyError:
        for old in list(_planned)[:-1]:  # One more stays, for two calls may share the executor.
            _planned.pop(old, None)
        estimator = _planned[recipe.key] = _plan(recipe)
    return estimator.run(tasks, 1) if estimator else None
