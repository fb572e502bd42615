"""Runs chains in rounds, with a progress bar and a checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._report.progress import Progress
from .._storage.checkpoint import Checkpoint
from .._storage.files import FilePath
from .chains import chains_to_arrays
from .posterior import Posterior
from .state import RunState
from .workers import Team, Threads, rounds

_Run = TypeVar("_Run", bound=RunState)


def run_chains(
    kind: type[_Run],
    posterior: Posterior,
    begin: Callable[[], _Run],
    shape: tuple[int, int, int],
    team: Team,
    progress: bool | None,
    path: FilePath | None,
    request: dict[str, Any],
) -> _Run:
    """Gives the empty run from `begin` its draws. `request` holds the other arguments that fix them."""
    draws, (chains, length, _), outputs = np.empty(shape), shape, team.outputs
    weight = chains * outputs.batch_length
    bar = Progress(weight * length, progress)

    def advance(run: _Run, span: range) -> None:
        def report(made: int) -> None:
            bar.report(weight * span.start + made)

        run._last, levels = team.advance(run._sampler, run._last, draws, span, report)
        run.level = "+".join(sorted(levels.union(run.level.split("+") if span.start else ())))
        run.draws = draws[:, : span.stop]

    if path is None:
        with bar:
            run = begin()
            for span in [range(length)] if isinstance(team, Threads) else rounds(0, shape):
                advance(run, span)
    else:
        problem = posterior._to_arrays()
        recorded = {"outmat": outputs.matrix, "batch_length": outputs.batch_length}
        with Checkpoint(path, {"problem": problem, "chains": chains} | recorded | request) as checkpoint, bar:
            if arrays := checkpoint.read(draws):
                run = kind._from_arrays(posterior, arrays)
                run._outputs = outputs
                bar.skip(weight * run.draws.shape[1])
            else:
                run = begin()
                checkpoint.begin(problem | run._to_arrays())
            for span in rounds(run.draws.shape[1], shape):
                advance(run, span)
                checkpoint.add(draws[:, span.start : span.stop], chains_to_arrays(run._last), run.level)
    run.draws = draws
    return run
