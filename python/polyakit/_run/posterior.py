"""What a run needs of the distribution that it samples."""

from __future__ import annotations

from typing import Any, Protocol

from .._native import core
from .._polytope import Polytope
from .._storage.archive import Arrays


class Posterior(Protocol):
    polytope: Polytope
    _native: core.sample.Distribution

    def _native_arguments(self) -> tuple[Any, ...]:
        """Plain arrays, from which a worker builds `_native` with no reduction."""

    def _to_arrays(self) -> Arrays: ...
