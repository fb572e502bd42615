from collections.abc import Sequence

from .._arguments import Floats

def summarize(
    draws: Floats, chains: int, levels: Floats, threads: int, quantities: Sequence[tuple[bool, float]], /
) -> Floats: ...
