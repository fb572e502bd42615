from collections.abc import Callable

from .._arguments import Floats

def combine(
    shards: Floats | list[Floats],
    method: str,
    log_density: list[Floats],
    log_prior: Callable[[Floats], Floats] | None,
    shuffle: bool,
    bandwidth: list[float],
    anneal: bool,
    force: bool,
    seed: int,
    threads: int,
    shard_names: list[str],
    column_names: list[str],
    second_round: Callable[[list[Floats]], list[Floats]] | None,
    parameters_first: bool,
    /,
) -> tuple[Floats, float, int, list[str], Floats | None, bool, list[int]]: ...
def likely_error(shards: Floats | list[Floats], draws: Floats, /) -> Floats: ...
def dimension(shards: list[Floats], /) -> int: ...
