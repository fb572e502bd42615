"""Replicate weights that come with a file."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import Floats, finite_floats, require_memory
from .._labels import aligned
from .._names import listing
from .._tables import find_column
from ._cells import split_span
from ._columns import complete_numbers, refuse_rows
from ._design import Design
from ._multipliers import Table
from ._small_sample import Uncorrected
from ._spread import ReplicateSpread

ReplicateScale: TypeAlias = Literal["acs", "jackknife", "brr", "bootstrap"] | ArrayLike | None

_MOST_DRIFT = 2.0  # The factor by which a typical replicate's sum may differ from that of the weights.
_LEAST_MULTIPLIER = 0.5  # Of replicates that had to be moved toward the weights.


def read_replicates(
    design: Design, columns: Any, scale: ReplicateScale
) -> tuple[Table, ReplicateSpread, Uncorrected]:
    """Each row is a unit, whose multipliers are its replicate weights over its weight."""
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        raise TypeError(f"replicates must be a list of columns, not {type(columns).__name__}")
    frame, weights = design.frame, design.weights
    columns = list(columns)
    labels: list[Hashable] = [find_column(frame, column) for column in columns]
    if len(labels) < 2:
        raise ValueError(f"replicates must name at least two columns, not {len(labels)}")
    if repeated := [label for j, label in enumerate(labels) if label in labels[:j]]:
        raise ValueError(f"replicates names {listing(dict.fromkeys(repeated))} more than once")
    scales = _read_scale(aligned(scale, columns, "replicate_scale", whose="the replicates"), len(labels))
    labels, scales = [label for label, each in zip(labels, scales, strict=True) if each], scales[scales > 0]
    require_memory((len(labels), len(frame)), "the replicate weights")
    table = np.ones((len(labels), len(frame)))
    for multipliers, label in zip(table, labels, strict=True):
        values = complete_numbers(frame, label)
        refuse_rows(
            frame, (weights == 0) & (values != 0), f"the weight is 0, but its replicate {label!r} is not,"
        )
        np.divide(values, weights, out=multipliers, where=weights > 0)
    drift = np.median(table @ weights) / weights.sum()
    if not 1 / _MOST_DRIFT < drift < _MOST_DRIFT:
        raise ValueError(
            f"the replicates sum to about {drift:.3g} times what the weights do; "
            "each must be a whole weight, not a factor to multiply the weight by"
        )
    rank = split_span(np.eye(len(table)), table @ table.T)[0].shape[1]
    spread = ReplicateSpread(stretch=np.sqrt(scales.size * scales))
    return Table(table, np.ones(len(table))), spread, Uncorrected(max(rank - 1, 1))


def shrinkage(least: float) -> float:
    """The part of their distance from 1 that multipliers may keep, so that the `least` is well above 0."""
    return (1 - _LEAST_MULTIPLIER) / (1 - least) if least <= 0 else 1.0


def _read_scale(scale: ReplicateScale, count: int) -> Floats:
    named = {
        "acs": 4 / count,
        "jackknife": (count - 1) / count,
        "brr": 1 / count,
        "bootstrap": 1 / (count - 1),
    }
    allowed = f"replicate_scale must be a number, a list of {count}, or one of {listing(named)}"
    if scale is None or (isinstance(scale, str) and scale.lower() not in named):
        raise ValueError(f"{allowed}, as the survey's documents say; not {scale!r}")
    scales = finite_floats(named[scale.lower()] if isinstance(scale, str) else scale, "replicate_scale")
    if scales.shape not in ((), (count,)):
        raise ValueError(f"{allowed}, not of shape {scales.shape}")
    scales = np.broadcast_to(scales, count)
    if (scales < 0).any() or np.count_nonzero(scales) < 2:
        raise ValueError("replicate_scale must be positive")
    return scales
