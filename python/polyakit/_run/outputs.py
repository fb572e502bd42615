"""What a run records of each draw."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arguments import Floats, finite_floats, require_memory, whole_number
from .._labels import Labels, aligned, from_json, is_pandas, to_json
from .._report.summary import Quantity
from .._storage.archive import Arrays, require_sound, stored

_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Outputs:
    """`matrix` has no rows where the outputs are p itself."""

    matrix: Floats
    batch_length: int
    labels: Labels

    @classmethod
    def read(cls, outmat: Any, batch_length: Any, n: int, variables: Labels = None) -> Outputs:
        batch_length = whole_number(batch_length, "batch_length", least=1)
        if outmat is None:
            return cls(np.empty((0, n)), batch_length, None)
        is_indexed = is_pandas(outmat) and outmat.ndim == 2
        outmat = aligned(outmat, variables, "outmat")
        if hasattr(outmat, "toarray"):
            require_memory(outmat.shape, "outmat")
            outmat = outmat.toarray()
        matrix = np.atleast_2d(finite_floats(outmat, "outmat"))
        if matrix.ndim != 2 or matrix.shape[1] != n or len(matrix) == 0:
            raise ValueError(f"outmat must have shape (k, {n}) with k at least 1, not {matrix.shape}")
        labels = list(outmat.index) if is_indexed else None
        matrix = matrix.copy()  # The run outlives the call, and must not change with the caller's array.
        matrix.flags.writeable = False
        return cls(matrix, batch_length, labels)

    def to_arrays(self) -> Arrays:
        arrays = {"outmat": self.matrix, "batch_length": np.array(self.batch_length)}
        return arrays | {"labels": np.array(to_json(self.labels))}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n: int) -> Outputs:
        matrix = stored(arrays, "outmat", np.float64, (None, n))
        outputs = cls.read(
            matrix if len(matrix) else None, stored(arrays, "batch_length", np.int64, ())[()], n
        )
        return replace(outputs, labels=stored_labels(arrays, "labels", outputs.width))

    @property
    def width(self) -> int:
        return len(self.matrix) or self.matrix.shape[1]

    @property
    def outmat(self) -> Floats | None:
        return self.matrix if len(self.matrix) else None

    def quantities(self, is_fixed: list[bool], of_variables: Floats | float) -> list[Quantity]:
        """A sum has the rounding error of its terms. A free entry of p is accurate however small it is."""
        sizes = np.abs(self.matrix * of_variables).max(axis=1).tolist() if len(self.matrix) else is_fixed
        return [Quantity(fixed, _ROUNDING * size) for fixed, size in zip(is_fixed, sizes, strict=True)]

    def shape(self, chains: int, draws: Any) -> tuple[int, int, int]:
        """The shape of a run's draws, if memory can hold them."""
        shape = (chains, whole_number(draws, "draws"), self.width)
        require_memory(shape, "the draws (record less of each with outmat, or ask for fewer)")
        return shape


def stored_labels(arrays: Arrays, name: str, count: int) -> Labels:
    labels: Labels = from_json(stored(arrays, name, np.str_, ()).item())
    require_sound(labels is None or (isinstance(labels, list) and len(labels) == count), name)
    return labels
