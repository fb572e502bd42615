"""Chains and their tuning as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arguments import Floats
from .._native import core
from .._polytope import Polytope
from .._storage.archive import Arrays, require_sound, stored


class Snapshot(NamedTuple):
    """A chain between two calls. See `ChainState` in the headers."""

    x: Floats
    memory: Floats
    counters: Sequence[int]
    engine: Sequence[int]
    point: Floats


_DTYPES = (np.float64, np.float64, np.uint64, np.uint64, np.float64)


def chains_to_arrays(chains: Sequence[Snapshot]) -> Arrays:
    """An array for each field, with a row for each chain."""
    fields = zip(Snapshot._fields, zip(*chains, strict=True), _DTYPES, strict=True)
    return {name: np.array(rows, dtype=dtype) for name, rows, dtype in fields}


def chains_from_arrays(
    arrays: Arrays, prefix: str, count: int, polytope: Polytope, sampler: core.sample.Sampler
) -> list[Snapshot]:
    x, memory, counters, engine, point = (
        stored(arrays, prefix + name, dtype, (count, width))
        for name, dtype, width in zip(Snapshot._fields, _DTYPES, (None, None, 4, 4, polytope.n), strict=True)
    )
    require_sound(count > 0 and np.all(polytope.contains(point, tol=1e-8)), f"{prefix}point")
    chains = zip(x, memory, counters.tolist(), engine.tolist(), point, strict=True)
    return [Snapshot(*sampler.adopt(chain)) for chain in chains]


def tuning_from_arrays(arrays: Arrays) -> dict[str, Any]:
    for name in ("kernel", "thin", *arrays):
        require_sound(name in arrays and arrays[name].ndim == 0, f"tuning_{name}")
    return {name: array.item() for name, array in arrays.items()}
