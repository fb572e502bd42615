"""Calls the shards' log density functions for the second round, here or on an executor."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import ArrayLike

from .._arguments import Floats, floats
from .._report.progress import Progress
from .shards import Shards

if TYPE_CHECKING:
    from concurrent.futures import Executor

LogDensity: TypeAlias = Callable[[Floats], ArrayLike]
_Checked: TypeAlias = Callable[[Floats], Floats]
_Levels: TypeAlias = list[tuple[int, Floats]]  # Shards, each with its values.

_MOST_IDLE_WAVES = 8  # After these, a function's worker is taken to be gone.
_MOST_HELD_CALLS = 4  # Several calls of `combine` may share an executor.


def levels_of(function: LogDensity, name: str, points: Floats) -> Floats:
    values = floats(function(points), f"what {name} returns")
    if values.shape not in ((len(points),), (len(points), 1)):
        raise ValueError(
            f"{name} must return a value for each row of an array of shape {points.shape}, "
            f"not an array of shape {values.shape}"
        )
    return values.ravel()


def _shard_levels(function: LogDensity, label: str, points: Floats) -> Floats:
    """Each function gets its own copy of the points, which it may overwrite."""
    try:
        return levels_of(function, "it", points.copy()).copy()
    except Exception as error:
        raise ValueError(f"the log density of {label} failed: {type(error).__name__}: {error}") from error


class SecondRound:
    """Takes an array of points for each shard, or one for them all, and returns each shard's values.

    The functions run on `executor`, on that many threads if it is a number, or else in turn on this one.

    An executor cannot address a worker. So each function goes out with its shard's first points, and stays
    on the worker that got it. Later points are offered to every worker, for the functions that it holds.
    """

    def __init__(
        self,
        functions: Sequence[LogDensity],
        shards: Shards,
        executor: Executor | int | None,
        progress: bool | None,
    ) -> None:
        if len(functions) != len(shards.draws):
            raise ValueError(f"log_density is for {len(functions)} shards, but there are {len(shards.draws)}")
        self._functions = [partial(_shard_levels, f, shards.label(m)) for m, f in enumerate(functions)]
        self._progress, self._done = Progress(None, progress, "evaluations"), 0
        self._key, self._rounds, self._closing = os.urandom(16), itertools.count(), ExitStack()
        if isinstance(executor, int):
            from concurrent.futures import ThreadPoolExecutor

            executor = self._closing.enter_context(ThreadPoolExecutor(executor))
        self._executor = executor
        self._closing.enter_context(self._progress)

    def close(self) -> None:
        self._closing.close()
        _held.pop(self._key, None)  # The workers may be threads of this process.

    def __call__(self, points: list[Floats]) -> list[Floats]:
        found: dict[int, Floats] = {}
        for m, levels in self._evaluate(points):
            found[m] = levels
            self._done += len(levels)
            self._progress.report(self._done)
        return [found[m] for m in range(len(self._functions))]

    def _evaluate(self, points: list[Floats]) -> Iterator[tuple[int, Floats]]:
        own = [points[m % len(points)] for m in range(len(self._functions))]
        if self._executor is None:
            yield from ((m, function(own[m])) for m, function in enumerate(self._functions))
            return
        number, pending, idle = next(self._rounds), set(range(len(own))), 0
        while number > 0 and len(points) == 1 and pending and idle < _MOST_IDLE_WAVES:
            idle += 1
            for m, levels in _run(self._executor, [partial(_offer, self._key, number, points[0])] * len(own)):
                pending.discard(m)
                idle = 0
                yield m, levels
        tasks = [partial(_deliver, self._key, m, self._functions[m], own[m]) for m in sorted(pending)]
        yield from _run(self._executor, tasks)


def _run(executor: Executor, tasks: Iterable[Callable[[bytes], _Levels]]) -> Iterator[tuple[int, Floats]]:
    # Dask would run equal tasks only once, so each gets a token.
    futures = [executor.submit(task, os.urandom(16)) for task in tasks]
    try:
        for future in futures:
            yield from future.result()
    finally:
        for future in futures:
            future.cancel()


# The rest runs on a worker.


@dataclass
class _Held:
    functions: dict[int, _Checked] = field(default_factory=dict)
    claims: dict[tuple[int, int], bytes] = field(default_factory=dict)
    """The task that took each round and shard, for a worker may run several at once."""


_held: dict[bytes, _Held] = {}


def _deliver(key: bytes, m: int, function: _Checked, points: Floats, token: bytes) -> _Levels:
    _held.setdefault(key, _Held()).functions[m] = function
    for old in list(_held)[:-_MOST_HELD_CALLS]:
        _held.pop(old, None)
    return [(m, function(points))]


def _offer(key: bytes, number: int, points: Floats, token: bytes) -> _Levels:
    held = _held.get(key, _Held())
    return [
        (m, function(points))
        for m, function in list(held.functions.items())
        if held.claims.setdefault((number, m), token) == token
    ]
