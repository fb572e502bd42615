"""Checks of the arguments that many public functions share."""

from __future__ import annotations

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._machine import usable_cores, usable_memory

Floats: TypeAlias = NDArray[np.float64]
Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"


def whole_number(value: Any, name: str, *, least: int = 0, most: int = 2**62) -> int:
    """Accepts 1e5 as well as 100000, but not 2.9."""
    if isinstance(value, float | np.floating):
        if not float(value).is_integer():
            raise ValueError(f"{name} must be a whole number, not {value}")
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {type(value).__name__}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    if value > most:
        raise ValueError(f"{name} must be at most {most}")
    return operator.index(value)


def floats(value: ArrayLike, name: str) -> Floats:
    """A float64 array, with no copy of one that already is."""
    if hasattr(value, "recordmask") and np.ma.is_masked(value):  # numpy.ma is slow to import
        raise ValueError(f"{name} has masked entries")
    try:
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its dtype is {array.dtype}")
        require_memory(array.shape, name)  # A broadcast array may be far larger than its memory.
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be an array of real numbers: {error}") from None


def finite_floats(value: ArrayLike, name: str) -> Floats:
    array = floats(value, name)
    if not np.isfinite(array).all():
        position = tuple(np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist())
        raise ValueError(f"{name}{list(position)} is {np.atleast_1d(array)[position]}; it must be finite")
    return array


def seed_from(rng: Seed) -> int:
    """A 64-bit seed for the C++ engine. A Generator advances; global state is never touched."""
    try:
        return int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed or a numpy Generator: {error}") from None


def thread_count(workers: Any) -> int:
    """By default, the cores that this process may use."""
    if workers is not None:
        return whole_number(workers, "workers", least=1)
    return usable_cores()


def require_memory(shape: tuple[int, ...], what: str, *, itemsize: int = 8) -> None:
    """Refuses at once a result that Linux would grant, and later kill the process for filling."""
    needed = math.prod(shape) * itemsize
    if needed > usable_memory():
        sizes = f"{needed / 1e9:.3g} GB, and this job may use {usable_memory() / 1e9:.3g} GB"
        raise MemoryError(f"{what}, of shape {shape}, would take {sizes}")
