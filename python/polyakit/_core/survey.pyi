from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats

_Indices: TypeAlias = NDArray[np.intp]
_Link: TypeAlias = tuple[float, float]
_Span: TypeAlias = tuple[int, int, int]

batch_size: int

class Multipliers:
    @staticmethod
    def dirichlet(sizes: list[int], shapes: Floats, seed: int, kept: int, threads: int, /) -> Multipliers: ...
    @staticmethod
    def stored(table: Floats, scales: Floats, unit_scales: Floats, /) -> Multipliers: ...
    @staticmethod
    def counts(table: NDArray[np.int64], scales: Floats, unit_scales: Floats, /) -> Multipliers: ...

class Features:
    def __init__(self, codes: NDArray[np.int32], numbers: Floats, levels: int, /) -> None: ...
    def totals(self, weights: Floats, /) -> Floats: ...
    def predictors(self, coefficients: Floats, /) -> Floats: ...
    def gram(self, weights: Floats, /) -> Floats: ...

class Rows:
    def __init__(self, unit: _Indices, cell: _Indices, weight: Floats, /) -> None: ...

class Draws:
    def __init__(self, multipliers: Multipliers, features: Features, coefficients: Floats, /) -> None: ...
    def totals(self, rows: Rows, group: _Indices, groups: int, values: Floats, span: _Span, /) -> Floats: ...
    def quantile_places(
        self, rows: Rows, ends: list[int], levels: Floats, stretch: Floats, span: _Span, /
    ) -> Floats: ...
    def regress(
        self,
        rows: Rows,
        features: Features,
        link: _Link,
        basis: Floats,
        start: Floats,
        response: Floats,
        span: _Span,
        /,
    ) -> Floats: ...

def fit(
    features: Features, link: _Link, basis: Floats, masses: Floats, slack: Floats, target: Floats, /
) -> tuple[Floats, Floats, bool]: ...
def rake(
    multipliers: Multipliers,
    rows: Rows,
    features: Features,
    basis: Floats,
    targets: Floats,
    unit_sizes: Floats,
    span: _Span,
    report: Callable[[int], object],
    /,
) -> tuple[Floats, Floats]: ...
def truncated_normal(A: Floats, b: Floats, start: Floats, count: int, seed: int, /) -> Floats: ...
