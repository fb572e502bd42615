"""The Dirichlet distribution under linear constraints."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import Floats, Seed, finite_floats, floats, require_memory, seed_from, whole_number
from ._chain import Chain, MixingError, public_mixing_errors
from ._labels import aligned, as_pandas, common_labels, labels_in
from ._likelihood import CONSTANT, Likelihood, read_factors, take_measured
from ._mass import LogMass, estimate_mass
from ._native import core
from ._polytope import Polytope
from ._polytope.constraints import align_sides, read_constraints, variable_labels
from ._run import Run
from ._run.driver import run_chains
from ._run.outputs import Outputs
from ._run.workers import Threads, Workers, read_workers
from ._storage.archive import Arrays, prefixed
from ._storage.files import FilePath

__all__ = ["METHODS", "ConstrainedDirichlet", "MixingError"]

METHODS = core.sample.methods


class ConstrainedDirichlet:
    """The density ``prod(p ** (alpha - 1))`` on the `Polytope` that the constraints define.

    Parameters
    ----------
    alpha : array_like
        Each is from 1e-8 to 1e12, or 0, which forces its variable to zero. The index of a Series names the
        variables, and other labelled arguments are matched to it.
    A_ub, b_ub, A_eq, b_eq, bounds, groups : optional
        As for `Polytope`. Each group has its own Dirichlet.
    factors : (M, powers), optional
        Multiplies the density by ``prod((M @ p) ** powers)``, and confines p to ``M @ p >= 0``. M may be
        sparse. The powers, one for each row or one for all, are above -1.
    sd_eq : array_like, optional
        For each row of `A_eq`, the standard deviation of the Gaussian error with which its `b_eq` was
        measured. 0 is exact.
    polytope : Polytope, optional
        A set that is already reduced, in place of the constraints and groups.

    Raises
    ------
    InfeasibleError
        If no probability vector satisfies the constraints.
    ValueError
        If the density has infinite mass, or the likelihood is zero on the whole set.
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
        groups: Any = None,
        factors: tuple[Any, Any] | None = None,
        sd_eq: ArrayLike | None = None,
        polytope: Polytope | None = None,
    ) -> None:
        if not isinstance(polytope, Polytope | None):
            raise TypeError(f"polytope must be a Polytope, not {type(polytope).__name__}")
        given = {"A_ub": A_ub, "b_ub": b_ub, "A_eq": A_eq, "b_eq": b_eq, "bounds": bounds, "groups": groups}
        own, others = labels_in(alpha), variable_labels(given)
        if isinstance(factors, tuple | list) and factors:
            others += labels_in(as_pandas(factors[0]))
        labels = (polytope and polytope._labels) or common_labels(own + others)
        values = _read_alpha(aligned(alpha, labels, "alpha") if polytope else alpha)
        n = len(values)
        constraints = read_constraints(n, np.flatnonzero(values == 0), labels, **given)
        is_rearranged = any(other != labels and set(other) == set(labels or ()) for other in others)
        if is_rearranged and not polytope and labels not in own and np.ptp(values) > 0:
            raise ValueError(
                "the constraints have their labels in different orders, and alpha has none to say which "
                "it follows; pass it as a Series"
            )
        exact, measured, sd = take_measured(constraints.eq, align_sides(A_eq, sd_eq, "A_eq", "sd_eq"), n)
        likelihood = Likelihood(read_factors(factors, n, labels), measured, sd)
        constraints = constraints._replace(eq=exact)
        region = polytope._reused(constraints, labels) if polytope else Polytope._of(constraints, labels)
        self.__setstate__((values, region, likelihood.to_arrays()))

    def __getstate__(self) -> tuple[Any, ...]:
        return self.alpha, self.polytope, self._likelihood.to_arrays()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.alpha: Floats = state[0]
        self.polytope: Polytope = state[1]
        self._likelihood = Likelihood.from_arrays(state[2], len(self.alpha)) if state[2:] else CONSTANT
        self.alpha.flags.writeable = False
        self._native = core.sample.ConstrainedDirichlet(*self._native_arguments())

    def _native_arguments(self) -> tuple[Any, ...]:
        return self.alpha, *self.polytope._rounded[:-2], *self._likelihood

    def _to_arrays(self) -> Arrays:
        constraints = prefixed("constraints_", self.polytope._to_arrays())
        return {"alpha": self.alpha} | constraints | prefixed("likelihood_", self._likelihood.to_arrays())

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
            with public_mixing_errors():
                sampler = self._native.warm_up(method, spacing, outputs.matrix, seed, team.threads)
                burn_in = sampler.tuning()["burn_in"] if start is None or thin is None else 0
                # A start's burn-in may fail, and an executor could not send the compiled error back.
                starters = team if start is None else Threads(team.threads, outputs)
                return Run(self, sampler, outputs, starters.start(sampler, seed, chains, starts, burn_in))

        request = {"method": method, "thin": spacing, "start": starts, "rng": None if rng is None else seed}
        return run_chains(Run, self, begin, shape, team, progress, checkpoint, request)

    def chain(self, start: ArrayLike | None = None, *, rng: Seed = None) -> Chain:
        """One chain to step by hand, as inside a Gibbs sampler.

        It is at `start` if that is given, and otherwise at a draw. It raises `MixingError` as `sample` does.
        """
        starts, seed = self._read_starts(start, 1), seed_from(rng)
        with public_mixing_errors():
            sampler = self._native.warm_up("auto", 0, starts[:0], seed, 1)
        (first,) = sampler.start(seed, 0, 1, starts, 0 if len(starts) else sampler.tuning()["burn_in"], 1)
        return Chain(core.sample.Chain(sampler, first), self.polytope._labels)

    def log_mass(self, *, se: float = 0.01, rng: Seed = None, workers: Workers = None) -> LogMass:
        """The log of the constraints' mass under the Dirichlet distribution with no constraints.

        With inequalities alone it is a log probability. Equalities multiply it by the density of
        ``A_eq @ p`` at `b_eq`, in the units given. Factors and Gaussian errors weigh it.

        Parameters
        ----------
        se : float
            The standard error to reach. The time grows as its inverse square.
        rng : int or numpy.random.Generator, optional
        workers : int or concurrent.futures.Executor, optional
            Threads, by default one for each core; or an executor. The result does not depend on it.

        Raises
        ------
        ValueError
            If inequalities imply an equality, or the constraints force a variable to zero.
        MixingError
            If no honest standard error can be had.
        """
        return estimate_mass(self, None, se, rng, workers)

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
