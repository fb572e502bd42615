from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._arguments import Floats

_Snapshot: TypeAlias = tuple[Floats, Floats, Sequence[int], Sequence[int], Floats]
_Tuning: TypeAlias = dict[str, Any]

methods: list[str]

class MixingError(Exception): ...

def check_alpha(alpha: Floats, /) -> None: ...

class Sampler:
    def tuning(self) -> _Tuning: ...
    def method(self) -> str: ...
    def thinned(self, thin: int, /) -> Sampler: ...
    def start(
        self, seed: int, first: int, count: int, starts: Floats, burn_in: int, threads: int, /
    ) -> list[_Snapshot]: ...
    def adopt(self, stored: _Snapshot, /) -> _Snapshot: ...
    def run(
        self,
        snapshots: Sequence[_Snapshot],
        outmat: Floats,
        batch_length: int,
        out: Floats,
        begin: int,
        end: int,
        threads: int,
        progress: Callable[[int], object],
        /,
    ) -> list[_Snapshot]: ...
    def trace(self, snapshot: _Snapshot, steps: int, /) -> Floats: ...

class Target:
    def __init__(self, alpha: Floats, /, *reduced: Any) -> None: ...
    def warm_up(self, method: str, thin: int, outmat: Floats, seed: int, threads: int, /) -> Sampler: ...
    def sampler(self, tuning: _Tuning, /) -> Sampler: ...
