"""Where chains run: on this process's threads, or on an executor.

A chain depends only on the problem, the tuning, the seed and its number, so both give the same draws.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from ._arguments import Floats, thread_count
from ._chains import Snapshot
from ._native import core, level
from ._outputs import Outputs

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ._dirichlet import ConstrainedDirichlet

Workers: TypeAlias = "int | Executor | None"
Team: TypeAlias = "Threads | Remote"
Report: TypeAlias = Callable[[int], object]
_Result = TypeVar("_Result")

SHORTEST_ROUND, LONGEST_ROUND = 0.5, 300.0  # Seconds.
_MOST_ENTRIES = 2**23  # Of one chain in one round, which bounds a message.


def rounds(done: int, shape: tuple[int, int, int]) -> Iterator[range]:
    """Splits the draws from `done` on into rounds, timing each to size the next.

    A round lasts a quarter of the time so far, so that its fixed costs fade whatever they are.
    """
    _, length, width = shape
    began, size = time.perf_counter(), 1
    while done < length:
        span, before = range(done, min(done + size, length)), time.perf_counter()
        yield span
        now = time.perf_counter()
        seconds = min(max((now - began) / 4, SHORTEST_ROUND), LONGEST_ROUND)
        done, size = span.stop, max(1, min(int(size * seconds / (now - before)), _MOST_ENTRIES // width))


def read_workers(workers: Any, posterior: ConstrainedDirichlet) -> Team:
    if hasattr(workers, "submit") and not isinstance(workers, type):
        return Remote(workers, posterior)
    try:
        return Threads(thread_count(workers))
    except TypeError:
        kind = type(workers).__name__
        raise TypeError(f"workers must be a number of threads or an executor, not {kind}") from None


@dataclass(frozen=True)
class Threads:
    threads: int

    def start(
        self,
        sampler: core.sample.Sampler,
        seed: int,
        count: int,
        starts: Floats,
        burn_in: int,
        first: int = 0,
    ) -> list[Snapshot]:
        """`starts` has a row for each chain, or none to start at the centre."""
        return [
            Snapshot(*chain) for chain in sampler.start(seed, first, count, starts, burn_in, self.threads)
        ]

    def advance(
        self,
        sampler: core.sample.Sampler,
        chains: Sequence[Snapshot],
        outputs: Outputs,
        out: Floats,
        span: range,
        report: Report,
    ) -> tuple[list[Snapshot], set[str]]:
        """Fills ``out[:, span]``. Returns the chains, and the instruction sets that they ran on."""
        rows, (matrix, length) = out.reshape(-1, outputs.width), (outputs.matrix, outputs.batch_length)
        last = sampler.run(chains, matrix, length, rows, span.start, span.stop, self.threads, report)
        return [Snapshot(*chain) for chain in last], {level}


class Remote:
    """The same as `Threads`, by a task for each chain."""

    def __init__(self, executor: Executor, posterior: ConstrainedDirichlet) -> None:
        self.threads = thread_count(None)  # For the warm-up, which runs here.
        self._executor = executor
        self._recipe = partial(_Recipe, os.urandom(16), posterior.alpha, posterior.polytope._reduced)

    def start(
        self, sampler: core.sample.Sampler, seed: int, count: int, starts: Floats, burn_in: int
    ) -> list[Snapshot]:
        task = partial(_start, self._recipe(sampler.tuning()), seed, burn_in)
        return self._gather(partial(task, c, starts[c : c + 1]) for c in range(count))

    def advance(
        self,
        sampler: core.sample.Sampler,
        chains: Sequence[Snapshot],
        outputs: Outputs,
        out: Floats,
        span: range,
        report: Report,
    ) -> tuple[list[Snapshot], set[str]]:
        task = partial(_advance, self._recipe(sampler.tuning()), replace(outputs, labels=None), len(span))
        draws, last, levels = zip(*self._gather(partial(task, chain) for chain in chains), strict=True)
        np.concatenate(draws, out=out[:, span.start : span.stop])
        report(len(chains) * len(span) * outputs.batch_length)
        return list(last), set(levels)

    def _gather(self, tasks: Iterable[Callable[[], _Result]]) -> list[_Result]:
        futures = []
        try:
            for task in tasks:
                futures.append(self._executor.submit(task))
            return [future.result() for future in futures]
        except BaseException:
            for future in futures:
                future.cancel()
            raise


@dataclass(frozen=True)
class _Recipe:
    """What a worker builds the sampler from. It does so once for each `key`."""

    key: bytes
    alpha: Floats = field(compare=False)
    reduced: tuple[Any, ...] = field(compare=False)
    tuning: dict[str, Any] = field(compare=False)


@lru_cache(maxsize=2)
def _build(recipe: _Recipe) -> core.sample.Sampler:
    return core.sample.Target(recipe.alpha, *recipe.reduced).sampler(recipe.tuning)


def _start(recipe: _Recipe, seed: int, burn_in: int, number: int, starts: Floats) -> Snapshot:
    return Threads(1).start(_build(recipe), seed, 1, starts, burn_in, number)[0]


def _advance(recipe: _Recipe, outputs: Outputs, count: int, chain: Snapshot) -> tuple[Floats, Snapshot, str]:
    draws = np.empty((1, count, outputs.width))
    (last,), _ = Threads(1).advance(_build(recipe), [chain], outputs, draws, range(count), lambda made: None)
    return draws, last, level
