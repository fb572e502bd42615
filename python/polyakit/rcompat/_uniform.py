"""polyapost's functions of the set ``A1 @ p == b1``, ``A2 @ p <= b2``, ``A3 @ p >= b3``."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import Floats, Seed, finite_floats, floats, whole_number
from .._dirichlet import ConstrainedDirichlet
from .._labels import Labels, aligned, as_pandas, common_labels, labels_in
from .._polytope import InfeasibleError, Polytope
from .._polytope.constraints import align_sides
from .._run import Run
from ._hitrun import most_spacing


class Means(NamedTuple):
    """What `constrppmn` returns."""

    chain: Floats
    mean: float
    quantiles: Floats
    """The chain's 2.5% and 97.5% quantiles."""


def feasible(A1: Any, A2: Any, A3: Any, b1: Any, b2: Any, b3: Any, eps: float) -> Floats:
    """A point of the set with every entry at least `eps` or, if there is none, a vector of -1."""
    least = finite_floats(eps, "eps")
    if least.ndim or least < 0:
        raise ValueError(f"eps must be a number that is not negative, not {eps}")
    n, constraints, _ = _read_set((A1, A2, A3), (b1, b2, b3))
    try:
        return np.maximum(Polytope(n, bounds=(float(least), None), **constraints).interior_point(), least)
    except InfeasibleError:
        return np.full(n, -1.0)


def constrppmn(
    A1: Any,
    A2: Any,
    A3: Any,
    b1: Any,
    b2: Any,
    b3: Any,
    initsol: ArrayLike | None,
    reps: int,
    ysamp: ArrayLike,
    burnin: int,
    *,
    rng: Seed = None,
) -> Means:
    """``reps - burnin + 1`` values of ``ysamp @ p`` for p uniform on the set, their mean and quantiles."""
    reps = whole_number(reps, "reps", least=1)
    length = reps - whole_number(burnin, "burnin", most=reps) + 1
    values = finite_floats(aligned(ysamp, _labels((A1, A2, A3)), "ysamp"), "ysamp")
    before = _warm_up((A1, A2, A3), (b1, b2, b3), initsol, rng)
    if values.shape != before.posterior.alpha.shape:
        raise ValueError(f"ysamp must have shape {before.posterior.alpha.shape}, not {values.shape}")
    chain = before.resume(length, outmat=values, thin=1).draws.reshape(-1)
    return Means(chain, float(chain.mean()), np.quantile(chain, [0.025, 0.975]))


def constrppprob(
    A1: Any,
    A2: Any,
    A3: Any,
    b1: Any,
    b2: Any,
    b3: Any,
    initsol: ArrayLike | None,
    step: int,
    k: int,
    *,
    rng: Seed = None,
) -> Floats:
    """`k` rows of p uniform on the set, `step` iterations apart."""
    step, k = whole_number(step, "step", least=1), whole_number(k, "k")
    before = _warm_up((A1, A2, A3), (b1, b2, b3), initsol, rng)
    draws: Floats = before.resume(k, thin=min(step, most_spacing(before))).draws[0]
    return draws


def _warm_up(matrices: tuple[Any, ...], sides: tuple[Any, ...], initsol: ArrayLike | None, rng: Seed) -> Run:
    """`initsol` is only checked: the warm-up's own start leaves nothing to burn in."""
    n, constraints, names = _read_set(matrices, sides)
    try:
        posterior = ConstrainedDirichlet(np.ones(n), **constraints)
    except InfeasibleError as error:
        rows = [f"A1[{i}]" for i in error.eq_rows] + [names[i] for i in error.ub_rows]
        error.args = (f"no probability vector satisfies the rows {', '.join(rows)}",)
        raise
    if initsol is not None:
        point = finite_floats(aligned(initsol, _labels(matrices), "initsol"), "initsol")
        if point.shape != (n,):
            raise ValueError(f"initsol must have shape ({n},), not {point.shape}")
        if not posterior.polytope.contains(point, tol=1e-7):
            raise ValueError("initsol does not satisfy the constraints; pass None, since no start is needed")
    return posterior.sample(0, chains=1, rng=rng)


def _labels(matrices: tuple[Any, ...]) -> Labels:
    return common_labels(labels for M in matrices for labels in labels_in(as_pandas(M)) if labels)


def _read_set(matrices: tuple[Any, ...], sides: tuple[Any, ...]) -> tuple[int, dict[str, Any], list[str]]:
    """The number of variables, polyakit's constraints, and R's name for each row of their `A_ub`."""
    labels = _labels(matrices)
    sides = tuple(align_sides(matrices[i], side, f"A{i + 1}", f"b{i + 1}") for i, side in enumerate(sides))
    matrices = tuple(aligned(M, labels, f"A{i}") for i, M in enumerate(matrices, 1))
    A = [np.atleast_2d(finite_floats(() if M is None else M, f"A{i}")) for i, M in enumerate(matrices, 1)]
    b = [floats(() if side is None else side, f"b{i}").reshape(-1) for i, side in enumerate(sides, 1)]
    n = next((matrix.shape[-1] for matrix in A if matrix.size), None)
    if n is None:
        raise ValueError("A1 is missing: it needs at least the row of ones that sums p")
    A = [matrix if matrix.size else np.empty((0, n)) for matrix in A]
    for i, (matrix, side) in enumerate(zip(A, b, strict=True), 1):
        if matrix.shape != (side.size, n):
            raise ValueError(f"A{i} has shape {matrix.shape}, but b{i} has {side.size} entries and p has {n}")
        if (wrong := ~np.isfinite(side) & (side != (np.nan, np.inf, -np.inf)[i - 1])).any():
            raise ValueError(
                f"b{i}[{wrong.argmax()}] is {side[wrong][0]}; it must be finite, or bound nothing"
            )
    constraints = {
        "A_eq": A[0],
        "b_eq": b[0],
        "A_ub": np.vstack([A[1], -A[2]]),
        "b_ub": np.append(b[1], -b[2]),
    }
    return n, constraints, [f"A{i + 1}[{row}]" for i in (1, 2) for row in range(b[i].size)]
