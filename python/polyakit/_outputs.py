"""What a run records of each draw."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arguments import Floats, finite_floats, require_memory, whole_number


@dataclass(frozen=True, eq=False)
class Outputs:
    """`matrix` has no rows where the outputs are p itself."""

    matrix: Floats
    batch_length: int
    labels: Sequence[Hashable] | None

    @classmethod
    def read(cls, outmat: Any, batch_length: Any, n: int) -> Outputs:
        batch_length = whole_number(batch_length, "batch_length", least=1)
        if outmat is None:
            return cls(np.empty((0, n)), batch_length, None)
        if hasattr(outmat, "toarray"):
            require_memory(outmat.shape, "outmat")
            outmat = outmat.toarray()
        matrix = np.atleast_2d(finite_floats(outmat, "outmat"))
        if matrix.ndim != 2 or matrix.shape[1] != n or len(matrix) == 0:
            raise ValueError(f"outmat must have shape (k, {n}) with k at least 1, not {matrix.shape}")
        labels = list(outmat.index) if hasattr(outmat, "columns") else None
        return cls(np.ascontiguousarray(matrix), batch_length, labels)

    @property
    def outmat(self) -> Floats | None:
        return self.matrix if len(self.matrix) else None

    def shape(self, chains: int, draws: Any) -> tuple[int, int, int]:
        """The shape of a run's draws, if memory can hold them."""
        shape = (chains, whole_number(draws, "draws"), len(self.matrix) or self.matrix.shape[1])
        require_memory(shape, "the draws (record less of each with outmat, or ask for fewer)")
        return shape
