"""The uniform distribution on any bounded polytope."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._arguments import Seed
from ._distribution import Distribution
from ._likelihood import CONSTANT
from ._mass import LogMass, estimate_mass
from ._native import core
from ._polytope import Polytope
from ._run.workers import Workers
from ._storage.archive import Arrays, prefixed


class Uniform(Distribution):
    """The uniform distribution on the feasible set of `scipy.optimize.linprog`, within its affine hull.

    No simplex is implied. Its draws are points x, in the units of the arguments.

    Parameters
    ----------
    A_ub, b_ub, A_eq, b_eq : optional
        ``A_ub @ x <= b_ub`` and ``A_eq @ x == b_eq``, as for `Polytope`.
    bounds : optional
        One ``(low, high)`` pair for all variables, or a pair for each. They may be negative, and None is no
        limit.

    Attributes
    ----------
    polytope : Polytope

    Raises
    ------
    InfeasibleError
        If the set is empty.
    ValueError
        If it is unbounded. The message names a variable that has no limit.
    """

    def __init__(
        self, A_ub: Any = None, b_ub: Any = None, A_eq: Any = None, b_eq: Any = None, bounds: Any = (0, None)
    ) -> None:
        self.__setstate__(Polytope.in_space(A_ub, b_ub, A_eq, b_eq, bounds))

    def __getstate__(self) -> Polytope:
        return self.polytope

    def __setstate__(self, state: Polytope) -> None:
        self.polytope = state
        self._native = core.sample.Distribution(*self._native_arguments())

    def _native_arguments(self) -> tuple[Any, ...]:
        return np.empty(0), *self.polytope._rounded, *CONSTANT

    def _to_arrays(self) -> Arrays:
        return prefixed("constraints_", self.polytope._to_arrays())

    def log_volume(self, *, se: float = 0.01, rng: Seed = None, workers: Workers = None) -> LogMass:
        """The log of the set's volume within its affine hull. A single point's is 0.

        The arguments are those of `ConstrainedDirichlet.log_mass`.
        """
        return estimate_mass(self, None, se, rng, workers)
