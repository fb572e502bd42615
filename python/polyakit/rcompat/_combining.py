"""The functions of R's parallelMCMCcombine. `subchain` has the shape (d, T, M), and the result (d, T)."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from .._arguments import Floats, Seed, floats
from .._combine import combine


def _combine(subchain: ArrayLike, method: str, **options: Any) -> Floats:
    array = floats(subchain, "subchain")
    if array.ndim != 3:
        raise ValueError(f"subchain must have the shape (parameters, draws, subsets), not {array.shape}")
    return combine(array.T, method, **options).draws.T


def sampleAvg(subchain: ArrayLike, shuff: bool = False, *, force: bool = False, rng: Seed = None) -> Floats:
    """The plain mean of the subsets' draws: `polyakit.combine` with the method "average"."""
    return _combine(subchain, "average", shuffle=shuff, force=force, rng=rng)


def consensusMCindep(
    subchain: ArrayLike, shuff: bool = False, *, force: bool = False, rng: Seed = None
) -> Floats:
    """Their mean weighted by inverse variances: `polyakit.combine` with "consensus_diagonal"."""
    return _combine(subchain, "consensus_diagonal", shuffle=shuff, force=force, rng=rng)


def consensusMCcov(
    subchain: ArrayLike, shuff: bool = False, *, force: bool = False, rng: Seed = None
) -> Floats:
    """Their mean weighted by inverse covariance matrices: `polyakit.combine` with "consensus"."""
    return _combine(subchain, "consensus", shuffle=shuff, force=force, rng=rng)


def semiparamDPE(
    subchain: ArrayLike,
    bandw: ArrayLike | None = None,
    anneal: bool = True,
    shuff: bool = False,
    *,
    force: bool = False,
    rng: Seed = None,
) -> Floats:
    """Draws from the product of kernel estimates: `polyakit.combine` with "semiparametric".

    `bandw` holds standard deviations. Its default is Silverman's rule, so that units do not matter.
    """
    return _combine(
        subchain, "semiparametric", bandwidth=bandw, anneal=anneal, shuffle=shuff, force=force, rng=rng
    )
