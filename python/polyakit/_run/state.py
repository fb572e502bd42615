"""All that a run holds, and its passage to and from plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np

from .._arguments import Floats
from .._labels import to_json
from .._native import core, level
from .._storage.archive import Arrays, prefixed, stored, unprefixed
from .chains import Snapshot, chains_from_arrays, chains_to_arrays, tuning_from_arrays
from .outputs import Outputs
from .posterior import Posterior


class RunState:
    def __init__(
        self,
        posterior: Posterior,
        sampler: core.sample.Sampler,
        outputs: Outputs,
        chains: Sequence[Snapshot],
    ) -> None:
        """A run that has no draws yet. Get runs from `ConstrainedDirichlet.sample` or `load`."""
        self.posterior, self.level = posterior, level
        self.draws: Floats = np.empty((len(chains), 0, outputs.width))
        self._sampler, self._outputs, self._first, self._last = sampler, outputs, chains, chains

    def _to_arrays(self) -> Arrays:
        """All but the problem."""
        labels = self.posterior.polytope._labels
        return (
            {"draws": self.draws, "level": np.array(self.level)}
            | self._outputs.to_arrays()
            | ({} if labels is None else {"variable_labels": np.array(to_json(labels))})
            | prefixed("tuning_", self._sampler.tuning())
            | prefixed("first_", chains_to_arrays(self._first))
            | prefixed("last_", chains_to_arrays(self._last))
        )

    @classmethod
    def _from_arrays(cls, posterior: Posterior, arrays: Arrays) -> Self:
        outputs = Outputs.from_arrays(arrays, posterior.polytope.n)
        draws = stored(arrays, "draws", np.float64, (None, None, outputs.width))
        sampler = posterior._native.sampler(tuning_from_arrays(unprefixed("tuning_", arrays)))
        first, last = (
            chains_from_arrays(arrays, end, len(draws), posterior.polytope, sampler)
            for end in ("first_", "last_")
        )
        run = cls(posterior, sampler, outputs, first)
        run.draws, run.level, run._last = draws, stored(arrays, "level", np.str_, ()).item(), last
        return run
