"""polyapost's `hitrun`."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arguments import Floats, Seed, require_memory, seed_from, whole_number
from .._dirichlet import ConstrainedDirichlet
from .._run import Run
from ._errors import renamed


@dataclass(frozen=True, eq=False, repr=False)
class Hitrun:
    """What `hitrun` returns. As in R, a field may also be read as ``out["batch"]``.

    The fields from `state` on are None unless `debug` is set, and then have a row for each step.
    """

    batch: Floats
    initial: Floats
    final: Floats
    initial_seed: NDArray[np.uint64]
    final_seed: NDArray[np.uint64]
    time: float
    alpha: Floats
    nbatch: int
    blen: int
    nspac: int
    outmat: Floats | None
    debug: bool
    _run: Run
    _most_spacing: int | None
    state: Floats | None = None
    direction: Floats | None = None
    chord: Floats | None = None
    proposal: Floats | None = None
    uniforms: Floats | None = None
    log_ratio: Floats | None = None
    accepted: NDArray[np.bool_] | None = None

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __repr__(self) -> str:
        return f"<Hitrun: batch of shape {self.batch.shape}, blen {self.blen}, nspac {self.nspac}>"


def most_spacing(warmed_up: Run) -> int:
    """The sweeps past which states are independent, so that wider spacing can be skipped."""
    return 3 * warmed_up.thin


def _start(
    alpha: ArrayLike,
    a1: Any = None,
    b1: Any = None,
    a2: Any = None,
    b2: Any = None,
    nbatch: int = 1,
    blen: int = 1,
    nspac: int = 1,
    outmat: Any = None,
    debug: bool = False,
    stop_if_implied_equalities: bool = False,
    *,
    rng: Seed = None,
) -> Hitrun:
    """Batch means of a chain on Dirichlet(`alpha`), given ``a1 @ p <= b1`` and ``a2 @ p == b2``.

    Each of the `nbatch` rows of `batch` is the mean of ``outmat @ p``, or of p, over `blen` states that are
    `nspac` iterations apart. An iteration is a sweep of polyakit's sampler, already warmed up; with `debug`
    it is one isotropic Metropolis step, and each is recorded.

    ``hitrun(out, nbatch, blen, nspac, outmat, debug)`` goes on exactly where `out` stopped, with the same
    settings but for those given.
    """
    began = time.perf_counter()
    with renamed(A_ub="a1", b_ub="b1", A_eq="a2", b_eq="b2"):
        posterior = ConstrainedDirichlet(alpha, A_ub=a1, b_ub=b1, A_eq=a2, b_eq=b2)
    if _flag(stop_if_implied_equalities, "stop_if_implied_equalities"):
        rows, zeros = posterior.polytope.implied_rows, posterior.polytope.zero_variables
        implied = [f"a1[{i}] @ p == b1[{i}]" for i in rows] + [f"p[{j}] == 0" for j in zeros]
        if implied:
            raise ValueError(f"the constraints imply equalities: {', '.join(implied)}")
    return _advance(*_warm_up(posterior, _flag(debug, "debug"), rng), nbatch, blen, nspac, outmat, began)


def _restart(
    out: Hitrun,
    nbatch: int | None = None,
    blen: int | None = None,
    nspac: int | None = None,
    outmat: Any = ...,
    debug: bool | None = None,
) -> Hitrun:
    began = time.perf_counter()
    run, spacing = out._run, out._most_spacing
    if debug is not None and _flag(debug, "debug") != out.debug:  # The other kernel, from the same state.
        seed = seed_from(np.random.SeedSequence(out.final_seed.tolist()))
        run, spacing = _warm_up(run.posterior, debug, seed)
        run = run.posterior.sample(0, chains=1, method=run.method, thin=1, start=out.final, rng=seed)
    return _advance(
        run,
        spacing,
        out.nbatch if nbatch is None else nbatch,
        out.blen if blen is None else blen,
        out.nspac if nspac is None else nspac,
        out.outmat if outmat is ... else outmat,
        began,
    )


@wraps(_start, assigned=("__doc__",))
def hitrun(alpha: Any, *arguments: Any, **options: Any) -> Hitrun:
    if isinstance(alpha, Hitrun):
        return _restart(alpha, *arguments, **options)
    return _start(alpha, *arguments, **options)


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def _warm_up(posterior: ConstrainedDirichlet, debug: bool, rng: Seed) -> tuple[Run, int | None]:
    """A chain with no draws yet, and its most spacing: None for debugging, which skips no step."""
    if debug:
        return posterior.sample(0, chains=1, method="isotropic", thin=1, rng=rng), None
    run = posterior.sample(0, chains=1, rng=rng)
    return run, most_spacing(run)


def _advance(
    before: Run, spacing: int | None, nbatch: int, blen: int, nspac: int, outmat: Any, began: float
) -> Hitrun:
    nbatch, blen = whole_number(nbatch, "nbatch", least=1), whole_number(blen, "blen", least=1)
    nspac = whole_number(nspac, "nspac", least=1)
    if spacing is None:
        require_memory((nbatch * blen * nspac, 3, before.initial.size), "the record of the steps")
    run = before.resume(nbatch, outmat=outmat, batch_length=blen, thin=min(nspac, spacing or nspac))
    return Hitrun(
        batch=run.draws[0],
        initial=run.initial[0],
        final=run.final[0],
        initial_seed=run.initial_engines[0],
        final_seed=run.engines[0],
        time=time.perf_counter() - began,
        alpha=run.posterior.alpha,
        nbatch=nbatch,
        blen=blen,
        nspac=nspac,
        outmat=run.outmat,
        debug=spacing is None,
        _run=run,
        _most_spacing=spacing,
        **(run._trace(nbatch * blen * nspac) if spacing is None else {}),
    )
