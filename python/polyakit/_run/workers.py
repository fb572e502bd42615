"""Where chains run: on this process's threads, or on an executor.

A chain depends only on the problem, the tuning, the seed and its number, so both give the same draws.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeGuard, TypeVar

import numpy as np

from .._arguments import Floats, thread_count
from .._native import core, level
from .chains import Snapshot
from .outputs import Outputs
from .posterior import Posterior

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from .._core.sample import Sampler

Workers: TypeAlias = "int | Executor | None"
Team: TypeAlias = "Threads | Remote"
Report: TypeAlias = Callable[[int], object]
_Result = TypeVar("_Result")
_Task: TypeAlias = Callable[["Sampler", "Threads"], _Result]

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


def is_executor(workers: Any) -> TypeGuard[Executor]:
    return hasattr(workers, "submit") and not isinstance(workers, type)


def read_threads(workers: Any) -> int:
    try:
        return thread_count(workers)
    except TypeError:
        kind = type(workers).__name__
        raise TypeError(f"workers must be a number of threads or an executor, not {kind}") from None


def read_workers(workers: Any, posterior: Posterior, outputs: Outputs) -> Team:
    if is_executor(workers):
        return Remote(workers, posterior, outputs)
    return Threads(read_threads(workers), outputs)


class Threads(NamedTuple):
    threads: int
    outputs: Outputs

    def start(
        self, sampler: Sampler, seed: int, count: int, starts: Floats, burn_in: int, first: int = 0
    ) -> list[Snapshot]:
        """`starts` has a row for each chain, or none to start at the centre."""
        chains = sampler.start(seed, first, count, starts, burn_in, self.threads)
        return [Snapshot(*chain) for chain in chains]

    def advance(
        self, sampler: Sampler, chains: Sequence[Snapshot], out: Floats, span: range, report: Report
    ) -> tuple[list[Snapshot], set[str]]:
        """Fills ``out[:, span]``. Returns the chains, and the instruction sets that they ran on."""
        rows, matrix, length = out.reshape(-1, out.shape[2]), self.outputs.matrix, self.outputs.batch_length
        last = sampler.run(chains, matrix, length, rows, span.start, span.stop, self.threads, report)
        return [Snapshot(*chain) for chain in last], {level}


class Remote:
    """The same as `Threads`, by a task for each chain. It serves one call, so one tuning.

    An executor cannot address a worker. So the problem goes with the first tasks, and after that only
    with a task that came back from a worker that lacked it.
    """

    def __init__(self, executor: Executor, posterior: Posterior, outputs: Outputs) -> None:
        self.threads, self.outputs = thread_count(None), outputs  # The warm-up runs here.
        self._executor, self._posterior = executor, posterior
        self._key, self._is_sent = os.urandom(16), False

    def start(self, sampler: Sampler, seed: int, count: int, starts: Floats, burn_in: int) -> list[Snapshot]:
        tasks = [partial(_start, seed, c, starts[c : c + 1], burn_in) for c in range(count)]
        chains = dict(self._results(sampler, tasks))
        return [chains[c] for c in range(count)]

    def advance(
        self, sampler: Sampler, chains: Sequence[Snapshot], out: Floats, span: range, report: Report
    ) -> tuple[list[Snapshot], set[str]]:
        tasks, last, levels = [partial(_advance, chain, len(span)) for chain in chains], list(chains), set()
        for done, (c, result) in enumerate(self._results(sampler, tasks), start=1):
            out[c, span.start : span.stop], last[c], their_level = result
            levels.add(their_level)
            report(done * len(span) * self.outputs.batch_length)
        return last, levels

    def _results(self, sampler: Sampler, tasks: Sequence[_Task[_Result]]) -> Iterator[tuple[int, _Result]]:
        """Each task's number and result, as they finish."""
        from queue import SimpleQueue

        whole = _Recipe(
            self._posterior._native_arguments(), sampler.tuning(), replace(self.outputs, labels=None)
        )
        pending: dict[int, Future[_Result | None]] = {}
        finished: SimpleQueue[int] = SimpleQueue()

        def submit(number: int, recipe: _Recipe | None) -> None:
            pending[number] = self._executor.submit(partial(_serve, self._key, recipe, tasks[number]))
            pending[number].add_done_callback(lambda _: finished.put(number))

        try:
            for number in range(len(tasks)):
                submit(number, None if self._is_sent else whole)
            self._is_sent = True
            while pending:
                number = finished.get()
                if (result := pending.pop(number).result()) is None:
                    submit(number, whole)
                else:
                    yield number, result
        finally:
            for future in pending.values():
                future.cancel()


# The rest runs on a worker.


class _Recipe(NamedTuple):
    arguments: tuple[Any, ...]
    tuning: dict[str, Any]
    outputs: Outputs


_built: dict[bytes, tuple[Sampler, Threads]] = {}


def _serve(key: bytes, recipe: _Recipe | None, task: _Task[_Result]) -> _Result | None:
    if (tools := _built.get(key)) is None:
        if recipe is None:
            return None
        for old in list(_built)[:-1]:  # One more stays, for two calls may share the executor.
            _built.pop(old, None)
        sampler = core.sample.Distribution(*recipe.arguments).sampler(recipe.tuning)
        tools = _built[key] = sampler, Threads(1, recipe.outputs)
    return task(*tools)


def _start(seed: int, number: int, starts: Floats, burn_in: int, sampler: Sampler, team: Threads) -> Snapshot:
    return team.start(sampler, seed, 1, starts, burn_in, number)[0]


def _advance(chain: Snapshot, count: int, sampler: Sampler, team: Threads) -> tuple[Floats, Snapshot, str]:
    draws = np.empty((1, count, team.outputs.width))
    (last,), _ = team.advance(sampler, [chain], draws, range(count), lambda made: None)
    return draws[0], last, level
