"""What every distribution that polyakit samples has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import Floats, Seed, finite_floats, require_memory, seed_from, whole_number
from ._chain import public_mixing_errors
from ._labels import aligned
from ._native import core
from ._polytope import Polytope
from ._run import Run
from ._run.driver import run_chains
from ._run.outputs import Outputs
from ._run.workers import Threads, Workers, read_workers
from ._storage.archive import Arrays
from ._storage.files import FilePath

METHODS = core.sample.methods


class Distribution(ABC):
    polytope: Polytope
    _native: core.sample.Distribution

    @abstractmethod
    def _native_arguments(self) -> tuple[Any, ...]: ...

    @abstractmethod
    def _to_arrays(self) -> Arrays: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of dimension {self.polytope.dim} in {self.polytope.n} variables>"

    def sample(
        self,
        draws: int = 1000,
        *,
        chains: int = 4,
        outmat: Any = None,
        batch_length: int = 1,
        method: str = "auto",
        thin: int | None = None,
        start: ArrayLike | None = None,
        rng: Seed = None,
        workers: Workers = None,
        progress: bool | None = None,
        checkpoint: FilePath | None = None,
    ) -> Run:
        """Nearly independent draws. A warm-up chooses the kernel, the burn-in and the thinning.

        Parameters
        ----------
        draws, chains : int
            The draws of each chain, and the number of chains.
        outmat : array_like of shape (k, n), optional
            Record ``outmat @ p``, and never store p.
        batch_length : int
            Each draw returned is the mean of this many.
        method : {"auto", "tilt", "hit_and_run", "billiard", "isotropic"}
            The family of kernels to choose from.
        thin : int, optional
            The sweeps between draws. If it is given, the draws may be far from independent.
        start : array_like of shape (n,) or (chains, n), optional
            Where the burn-in begins. With `thin` given too, there is no burn-in.
        rng : int or numpy.random.Generator, optional
        workers : int or concurrent.futures.Executor, optional
            Threads, by default one for each core; or an executor, which gets a task for each chain.
            The draws do not depend on it.
        progress : bool, optional
            By default, a bar shows on a terminal or in a notebook once the run has lasted a second.
        checkpoint : path, optional
            Keeps the run in this file, and in a folder beside it, as it goes. The same call then goes on
            from there, and may ask for more draws.

        Raises
        ------
        MixingError
            If `thin` is not given and no kernel mixes well enough.
        """
        if not isinstance(method, str) or method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(map(repr, METHODS))}, not {method!r}")
        chains = whole_number(chains, "chains", least=1, most=10**6)
        require_memory((chains, 6, self.polytope.n), "the states of the chains")
        outputs = Outputs.read(outmat, batch_length, self.polytope.n, self.polytope._labels)
        shape = outputs.shape(chains, draws)
        spacing = 0 if thin is None else whole_number(thin, "thin", least=1)
        starts, team = self._read_starts(start, chains), read_workers(workers, self, outputs)
        seed = seed_from(rng)

        def begin() -> Run:
            with public_mixing_errors():
                sampler = self._native.warm_up(method, spacing, outputs.matrix, seed, team.threads)
                burn_in = sampler.tuning()["burn_in"] if start is None or thin is None else 0
                # A start's burn-in may fail, and an executor could not send the compiled error back.
                starters = team if start is None else Threads(team.threads, outputs)
                return Run(self, sampler, outputs, starters.start(sampler, seed, chains, starts, burn_in))

        request = {"method": method, "thin": spacing, "start": starts, "rng": None if rng is None else seed}
        return run_chains(Run, self, begin, shape, team, progress, checkpoint, request)

    def _read_starts(self, start: ArrayLike | None, chains: int) -> Floats:
        n = self.polytope.n
        if start is None:
            return np.empty((0, n))
        points = finite_floats(aligned(start, self.polytope._labels, "start"), "start")
        if points.shape not in ((n,), (chains, n)):
            raise ValueError(f"start must have shape ({n},) or ({chains}, {n}), not {points.shape}")
        is_single = getattr(start, "dtype", None) == np.float32
        if not np.all(inside := self.polytope.contains(points, tol=1e-6 if is_single else None)):
            raise ValueError(
                f"start{f'[{np.argmin(inside)}]' if points.ndim == 2 else ''} lies outside the set"
            )
        return np.ascontiguousarray(np.broadcast_to(points, (chains, n)))
