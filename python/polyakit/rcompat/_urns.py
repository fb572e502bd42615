"""polyapost's urns."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike, NDArray

from .._arguments import Seed
from .._urn import polya_urn
from ._errors import renamed


def polyap(ysamp: ArrayLike, k: int, *, rng: Seed = None) -> NDArray[Any]:
    """`ysamp`, and then `k` draws from a Polya urn that starts with one of each."""
    with renamed(values="ysamp"):
        return polya_urn(ysamp, k, rng=rng)


def wtpolyap(ysamp: ArrayLike, wts: ArrayLike, k: int, *, rng: Seed = None) -> NDArray[Any]:
    """`ysamp`, and then `k` draws from a Polya urn that starts with the weights `wts`."""
    with renamed(values="ysamp", weights="wts"):
        return polya_urn(ysamp, k, wts, rng=rng)
