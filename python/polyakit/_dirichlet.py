"""The Dirichlet distribution under linear constraints."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import Floats, Seed, finite_floats, floats, require_memory, seed_from, whole_number
from ._labels import aligned, common_labels, labels_in
from ._native import core
from ._polytope import Polytope
from ._polytope.constraints import variable_labels
from ._run import Run
from ._run.driver import run_chains
from ._run.outputs import Outputs
from ._run.workers import Threads, Workers, read_workers
from ._storage.archive import Arrays, prefixed
from ._storage.files import FilePath

METHODS = core.sample.methods


class MixingError(ValueError):
    """The warm-up found no kernel that gives nearly independent draws within its budget."""


class ConstrainedDirichlet:
    """The density ``prod(p ** (alpha - 1))`` on the `Polytope` that the constraints define.

    Parameters
    ----------
    alpha : array_like
        Each is from 1e-8 to 1e12, or 0, which forces its variable to zero. The index of a Series names the
        variables, and other labelled arguments are matched to it.
    A_ub, b_ub, A_eq, b_eq, bounds : optional
        As for `Polytope`.

    Raises
    ------
    InfeasibleError
        If no probability vector satisfies the constraints.
    ValueError
        If the density has infinite mass.
    """

    def __init__(
        self,
        alpha: ArrayLike,
        *,
        A_ub: Any = None,
        b_ub: Any = None,
        A_eq: Any = None,
        b_eq: Any = None,
        bounds: Any = None,
    ) -> None:
        constraints = {"A_ub": A_ub, "b_ub": b_ub, "A_eq": A_eq, "b_eq": b_eq, "bounds": bounds}
        values, own, others = _read_alpha(alpha), labels_in(alpha), variable_labels(constraints)
        labels = common_labels(own + others)
        is_rearranged = any(other != labels and set(other) == set(labels or ()) for other in others)
        polytope = Polytope._with_zeros(len(values), np.flatnonzero(values == 0), labels, **constraints)
        if is_rearranged and labels not in own and np.ptp(values) > 0:
            raise ValueError(
                "the constraints have their labels in different orders, and alpha has none to say which "
                "it follows; pass it as a Series"
            )
        self.__setstate__((values, polytope))

    def __getstate__(self) -> tuple[Floats, Polytope]:
        return self.alpha, self.polytope

    def __setstate__(self, state: tuple[Floats, Polytope]) -> None:
        self.alpha, self.polytope = state
        self.alpha.flags.writeable = False
        self._native = core.sample.Target(*self._native_arguments())

    def _native_arguments(self) -> tuple[Any, ...]:
        return self.alpha, *self.polytope._rounded

    def _to_arrays(self) -> Arrays:
        return {"alpha": self.alpha} | prefixed("constraints_", self.polytope._to_arrays())

    def __repr__(self) -> str:
        return f"<ConstrainedDirichlet of dimension {self.polytope.dim} in {len(self.alpha)} variables>"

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
        require_memory((chains, 6, len(self.alpha)), "the states of the chains")
        outputs = Outputs.read(outmat, batch_length, len(self.alpha), self.polytope._labels)
        shape = outputs.shape(chains, draws)
        spacing = 0 if thin is None else whole_number(thin, "thin", least=1)
        starts, team = self._read_starts(start, chains), read_workers(workers, self, outputs)
        seed = seed_from(rng)

        def begin() -> Run:
            try:
                sampler = self._native.warm_up(method, spacing, outputs.matrix, seed, team.threads)
                burn_in = sampler.tuning()["burn_in"] if start is None or thin is None else 0
                # A start's burn-in may fail, and an executor could not send the compiled error back.
                starters = team if start is None else Threads(team.threads, outputs)
                return Run(self, sampler, outputs, starters.start(sampler, seed, chains, starts, burn_in))
            except core.sample.MixingError as error:
                raise MixingError(*error.args) from None

        request = {"method": method, "thin": spacing, "start": starts, "rng": None if rng is None else seed}
        return run_chains(Run, self, begin, shape, team, progress, checkpoint, request)

    def _read_starts(self, start: ArrayLike | None, chains: int) -> Floats:
        n = len(self.alpha)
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


def _read_alpha(alpha: ArrayLike) -> Floats:
    array = floats(alpha, "alpha").copy()
    if array.ndim != 1:
        raise ValueError(f"alpha must have one dimension, but its shape is {array.shape}")
    core.sample.check_alpha(array)
    return array
