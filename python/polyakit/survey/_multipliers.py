"""The random multipliers of the units' weights: drawn from Dirichlets, or given as a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats
from .._native import core
from ._columns import Rows
from ._design import Design

if TYPE_CHECKING:
    from .._core import survey as native

_LEAST_SHAPE = 0.55  # Below about 1/2, a Dirichlet's draws pile up where some unit has no weight.
_MOST_KEPT = 2**24  # Gamma variates of 4 bytes. The rest are made again for each estimate.


@dataclass(frozen=True)
class Dirichlets:
    """In each stratum, multipliers whose variance is the design's divided by `tightening`."""

    sizes: Rows
    shapes: Floats
    tightening: float
    count: int
    seed: int

    @classmethod
    def matching(cls, design: Design, count: int, seed: int) -> Dirichlets:
        sizes = design.sizes
        precision = (sizes - 1) / (1 - design.fractions)
        is_too_wide = ((precision - 1) / sizes < _LEAST_SHAPE).any()
        tightening = float(((sizes + 1) / precision).max()) if is_too_wide else 1.0
        return cls(sizes, (tightening * precision - 1) / sizes, tightening, count, seed)

    def native(self, threads: int, *, is_reused: bool) -> native.Multipliers:
        batch, units = core.survey.batch_size, max(int(self.sizes.sum()), 1)
        batches = min(-(-self.count // batch), _MOST_KEPT // (units * batch)) if is_reused else 0
        return core.survey.Multipliers.dirichlet(
            self.sizes.tolist(), self.shapes, self.seed, batches, threads
        )


@dataclass(frozen=True)
class Table:
    """A row for each draw and a column for each unit. Each row is multiplied by its scale.

    A table of whole weights, and not of multipliers, comes with the weights to divide its columns by.
    """

    table: NDArray[Any]
    scales: Floats
    weights: Floats | None = None

    @property
    def count(self) -> int:
        return len(self.table)

    def native(self, threads: int, *, is_reused: bool) -> native.Multipliers:
        make = (
            core.survey.Multipliers.counts if self.table.dtype.kind == "i" else core.survey.Multipliers.stored
        )
        weights = np.ones(self.table.shape[1]) if self.weights is None else self.weights
        return make(
            self.table, self.scales, np.divide(1, weights, out=np.zeros(weights.size), where=weights > 0)
        )


Multipliers: TypeAlias = Dirichlets | Table
