"""The Dirichlet distribution under linear constraints."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import Floats, Seed, floats, seed_from
from ._chain import Chain, MixingError, public_mixing_errors
from ._distribution import Distribution
from ._labels import aligned, as_pandas, common_labels, labels_in
from ._likelihood import CONSTANT, Likelihood, read_factors, take_measured
from ._mass import LogMass, estimate_mass
from ._native import core
from ._polytope import Polytope
from ._polytope.constraints import align_sides, read_constraints, variable_labels
from ._run.workers import Workers
from ._storage.archive import Arrays, prefixed

__all__ = ["ConstrainedDirichlet", "MixingError"]


class ConstrainedDirichlet(Distribution):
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
        self.polytope = state[1]
        self._likelihood = Likelihood.from_arrays(state[2], len(self.alpha)) if state[2:] else CONSTANT
        self.alpha.flags.writeable = False
        self._native = core.sample.Distribution(*self._native_arguments())

    def _native_arguments(self) -> tuple[Any, ...]:
        return self.alpha, *self.polytope._rounded, *self._likelihood

    def _to_arrays(self) -> Arrays:
        constraints = prefixed("constraints_", self.polytope._to_arrays())
        return {"alpha": self.alpha} | constraints | prefixed("likelihood_", self._likelihood.to_arrays())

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


def _read_alpha(alpha: ArrayLike) -> Floats:
    array = floats(alpha, "alpha").copy()
    if array.ndim != 1:
        raise ValueError(f"alpha must have one dimension, but its shape is {array.shape}")
    core.sample.check_alpha(array)
    return array
